"""A script on disk: a text or subtitle file, or a folder of them that changes all through a programme."""

import re
import time
from contextlib import suppress
from pathlib import Path
from threading import Thread

from virgule import limits
from virgule.errors import InputError, describe_os_error
from virgule.formats.files import check_text, open_input, read_blocks
from virgule.formats.foreign import check_signature
from virgule.formats.recordings import read_recording, usable
from virgule.formats.registry import detect_lines
from virgule.script import Script
from virgule.text.labels import Label

_SUFFIXES = (".txt", ".text", ".srt", ".vtt")
_SUBTITLES = ("srt", "vtt")
_CUE_MARKS = re.compile(r"(?:\.\.\.|…) (?:\.\.\.|…|(?=[a-z]))| (?:\.\.\.|…)(?=\w)|(?<=[.?!…]) [-–](?!\d)")
"""The dots that carry a sentence into the next cue, and the dashes of a dialogue."""
_LONGEST_FILE_CHARACTERS = 40 * limits.SCRIPT_WORDS
_LISTING_S, _LONGEST_HOLD_S = 0.25, 0.03

Stamps = dict[Path, tuple[int, int, int]]


class ScriptFiles:
    """The script at a path. A fault in it raises `InputError` at first, and is only reported later on."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.script = Script()
        self._stamps: Stamps = {}
        self._texts: dict[Path, str] = {}
        self._is_missing = False
        self._reading: Thread | None = None
        self._faults: list[str] = []
        self._listed_s = time.monotonic()
        if faults := self.refresh():
            raise InputError(faults[0])

    def poll(self) -> list[str]:
        """Like `refresh`, but a long reading goes on in the background, and a later call has its result."""
        if not self._reading and self._may_have_changed():
            self._reading = Thread(target=lambda: self._faults.extend(self.refresh()), daemon=True)
            self._reading.start()
            self._reading.join(_LONGEST_HOLD_S)
        if not self._reading or self._reading.is_alive():
            return []
        faults, self._faults, self._reading = self._faults, [], None
        return faults

    def _may_have_changed(self) -> bool:
        """A file is looked at every time. A folder takes longer, and so is listed a few times a second."""
        with suppress(OSError):
            if self.path in self._stamps and not self._is_missing:
                return _stamp(self.path) != self._stamps[self.path]
        is_due = time.monotonic() >= self._listed_s + _LISTING_S
        self._listed_s = time.monotonic() if is_due else self._listed_s
        return is_due

    def refresh(self) -> list[str]:
        """Read what has changed, and return each new fault. A file at fault keeps its last good text."""
        try:
            stamps = _stamps_under(self.path)
        except OSError as error:
            was_missing, self._is_missing = self._is_missing, True
            return [] if was_missing else [f"cannot read the script {describe_os_error(error)}"]
        faults, self._is_missing = [], False
        texts = {path: self._texts.get(path, "") for path in stamps}
        for path in (path for path, stamp in stamps.items() if stamp != self._stamps.get(path)):
            try:
                text = _read_text(path)
                if _is_half_saved(text, texts[path]):
                    raise InputError("it stops in the middle of what it held before, and so seems half saved")
                texts[path] = text
            except InputError as error:
                faults.append(f"{path}: {error}")
            except OSError as error:
                faults.append(describe_os_error(error))
        self._stamps = stamps
        if texts != self._texts:
            self._texts = texts
            try:
                self.script = Script("\n\n".join(texts.values()))
            except InputError as error:
                faults.append(f"{self.path}: {error}")
        return faults


def _stamps_under(root: Path) -> Stamps:
    """Editors' hidden and temporary files are passed over, and so is one that goes while it is listed."""
    if not root.is_dir():
        return {root: _stamp(root)}
    stamps = {}
    for path in sorted(root.rglob("*")):
        is_hidden = any(part.startswith((".", "~")) for part in path.relative_to(root).parts)
        if path.suffix.lower() in _SUFFIXES and not is_hidden and path.is_file():
            with suppress(FileNotFoundError):
                stamps[path] = _stamp(path)
    return stamps


def _stamp(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_ino, status.st_mtime_ns, status.st_size


def _read_text(path: Path) -> str:
    """A file's text. The cues of a subtitle file are one story."""
    blocks, size = [], 0
    with open_input(path.absolute()) as file:
        for block in read_blocks(file):
            check_text([block.raw])
            if block.is_undecoded:
                raise InputError("not valid UTF-8; save the script as UTF-8")
            if (size := size + len(block.text)) > _LONGEST_FILE_CHARACTERS:
                raise InputError(f"too long for a script, which has up to {limits.SCRIPT_WORDS:,} words")
            blocks.append(block)
    text = "\n".join(block.text for block in blocks)
    head = [line.strip() for line in text[:10_000].split("\n") if line.strip()]
    check_signature(head, "save the script as plain text or SRT")
    formats = [name for name in (detect_lines(head), path.suffix.lower()[1:]) if name in _SUBTITLES]
    if not formats:
        return text
    cues = usable(read_recording(blocks, "script", formats[0]))
    return _CUE_MARKS.sub(" ", " ".join(word.word for cue in cues for word in cue.words))


def _is_half_saved(text: str, earlier: str) -> bool:
    """Whether a text is the start of an earlier one, and stops short of a sentence's or story's end."""
    text = text.rstrip()
    ends_story = text and re.match(r"\s*\Z|[^\S\n]*\n\s*\n", earlier[len(text) :])
    is_cut = earlier.startswith(text) and bool(earlier.strip())
    return is_cut and not (ends_story or Label(text[-2:]).ends_sentence)
