"""Single files of one commit of a repository on GitHub, fetched by git as they are needed."""

import io
import os
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from virgule.errors import InputError

_FETCH = ("fetch", "--quiet", "--no-tags", "--filter=blob:none")
_SETTINGS = ("gc.auto=0", "fetch.negotiationAlgorithm=noop", "http.lowSpeedLimit=1", "http.lowSpeedTime=120")
_FIRST_BATCH_FILES, _LARGEST_BATCH_FILES = 16, 512


class Repository:
    """Nothing is checked out, and git checks all that arrives against the commit's hash."""

    def __init__(self, name: str, commit: str, folder: Path) -> None:
        self._url, self._folder = f"https://github.com/{name}", folder
        self._git("init", "--quiet", "--bare")
        self._git("remote", "add", "origin", self._url)
        self._git(*_FETCH, "--depth=1", "origin", commit)
        entries = self._git("ls-tree", "-r", "-z", commit).decode(errors="replace").split("\0")[:-1]
        self.blobs = {path: head.split()[2] for head, path in (entry.split("\t", 1) for entry in entries)}

    def read(self, paths: Sequence[str]) -> Iterator[bytes]:
        """Yield each file's content. Batches grow, so that a reader who stops early has fetched little."""
        size = _FIRST_BATCH_FILES
        while batch := paths[:size]:
            blobs = "".join(f"{self.blobs[path]}\n" for path in batch)
            self._git(*_FETCH, "--stdin", "origin", stdin=blobs)
            contents = io.BytesIO(self._git("cat-file", "--batch", stdin=blobs))
            for _ in batch:
                yield contents.read(int(contents.readline().split()[2]) + 1)[:-1]
            paths, size = paths[size:], min(2 * size, _LARGEST_BATCH_FILES)

    def _git(self, *arguments: str, stdin: str = "") -> bytes:
        settings = (part for setting in _SETTINGS for part in ("-c", setting))
        command = ["git", f"--git-dir={self._folder}", *settings, *arguments]
        environment = os.environ | {"GIT_TERMINAL_PROMPT": "0"}  # a repository that is gone asks for a login
        try:
            done = subprocess.run(command, input=stdin.encode(), capture_output=True, env=environment)
        except FileNotFoundError:
            raise InputError("downloading needs git; install it") from None
        if done.returncode:
            lines = done.stderr.decode(errors="replace").strip().splitlines()
            cause = next((line.strip() for line in lines if not line.startswith("warning:")), "")
            raise InputError(f"cannot fetch {self._url} ({cause}); try again, or leave its sources out")
        return done.stdout
