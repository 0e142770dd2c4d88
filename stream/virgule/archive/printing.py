"""Restoring files one after another into one output, as `virgule punctuate` prints them."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from virgule.archive.reading import FileReader, reported
from virgule.archive.restoring import OnWords, restore
from virgule.archive.writing import Output
from virgule.core.config import StreamConfig
from virgule.errors import SettingsError
from virgule.records import Rejection


def printed(
    paths: Sequence[Path],
    reader: FileReader,
    output: Output,
    configs: Callable[[str], StreamConfig],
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
