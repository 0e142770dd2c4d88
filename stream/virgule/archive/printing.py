"""Restoring files one after another into one output, as `virgule punctuate` prints them."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from virgule.archive.reading import FileReader, reported
from virgule.archive.restoring import OnWords, restore
from virgule.archive.writing import Output
from virgule.captions.profiles import PROFILES
from virgule.config import Profiles
from virgule.core.config import StreamConfig
from virgule.errors import SettingsError
from virgule.formats.files import STDIN
from virgule.records import Rejection

ConfigFor = Callable[[str], StreamConfig]


def restore_bytes(
    content: bytes,
    profiles: Profiles,
    configs: ConfigFor,
    to: str = "text",
    on_words: OnWords = lambda count: None,
) -> tuple[bytes, list[Rejection]]:
    """Return what `virgule punctuate --to TO` prints for this standard input, and what it cannot read.

    `on_words` is told of each batch of words that is done, and may raise to stop the work.
    """
    reader, rejections = FileReader(profiles, content=content), list[Rejection]()
    pieces = printed([STDIN], reader, Output(to, PROFILES["bbc"]), configs, rejections.append, on_words)
    return b"".join(piece for recording in pieces for piece in recording), rejections


def printed(
    paths: Sequence[Path],
    reader: FileReader,
    output: Output,
    configs: ConfigFor,
    reject: Callable[[Rejection], object],
    on_words: OnWords = lambda count: None,
) -> Iterator[Iterator[bytes]]:
    """Yield the pieces of each recording, which must be read before the next is asked for."""
    too_many = SettingsError(f"a {output.format} file holds one recording; pass --out-dir to write several")
    if output.holds_one_recording and len(paths) > 1:
        raise too_many
    has_printed = has_rejected = False
    for path in paths:
        results = restore(path, reader.read(path), configs, with_pending=output.is_updates, on_words=on_words)
        for result in reported(path, results):
            if isinstance(result, Rejection):
                reject(result)
                has_rejected = True
            elif has_printed and output.holds_one_recording:
                raise too_many
            else:
                yield output.pieces(result.recording.stream, result.updates)
                has_printed = True
    if output.holds_one_recording and not (has_printed or has_rejected):
        yield output.pieces("", ())
