"""Reading the files that training learns from: the corpus format, plain text, subtitles and recordings."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

from virgule.errors import InputError
from virgule.formats.files import Line, check_text, open_input, read_blocks, split_lines, uncompressed_name
from virgule.formats.json_records import json_records, parse_record
from virgule.formats.recordings import detect_format, read_file, usable
from virgule.limits import DOCUMENT_BYTES
from virgule.messages import Word
from virgule.scoring.transcripts import SystemOutput
from virgule_training.data.document import Document
from virgule_training.data.subtitles import speech_of

_SNIFFED_LINES = 20
_Read = TypeVar("_Read")


def read_documents(path: Path, encoding: str | None = None) -> list[Document]:
    """Read one file. Plain text and subtitles are one document, and the corpus format has one a line."""
    with _naming(path), open_input(path) as file:
        blocks = read_blocks(file, encoding, longest=DOCUMENT_BYTES)
        first = list(islice(blocks, _SNIFFED_LINES))
        starts = (line.strip()[:10_000] for block in first for line in block.raw.split("\n"))
        head = list(islice(filter(None, starts), _SNIFFED_LINES))
        check_text(head)
        format, lines = detect_format(head, uncompressed_name(path).suffix), chain(first, blocks)
        if format == "json":
            records = json_records(lines, DOCUMENT_BYTES)
            documents = _each(lambda line: Document.from_json(parse_record(line)), records)
        elif format == "text":
            documents = [Document.from_text("\n".join(_each(lambda line: line.text, split_lines(lines))))]
        else:
            cues = usable(read_file(path, format=format, encoding=encoding))
            turns = speech_of(word for cue in cues for word in cue.words)
            documents = [Document.from_text("\n".join(turns))]
    return [document for document in documents if document.tokens]


def _each(read: Callable[[Line], _Read], lines: Iterable[Line]) -> list[_Read]:
    found = []
    for line in lines:
        try:
            found.append(read(line))
        except InputError as error:
            raise InputError(f"line {line.number}: {error}") from None
    return found


def read_timed_words(path: Path, encoding: str | None = None) -> dict[str, list[Word]]:
    """Read the final words of each stream that has times, from a recogniser's output in any format."""
    output = SystemOutput(str(path))
    with _naming(path):
        output.add_hypotheses(usable(read_file(path, encoding=encoding)))
    streams = {name: [word.source for word in own.words] for name, own in output.streams.items()}
    timed = {name: words for name, words in streams.items() if any(word.start is not None for word in words)}
    if not timed:
        raise InputError(
            f"{path} has no final words with times; save the recogniser's output with word times"
        )
    return timed


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except InputError as error:
        raise InputError(f"{path}{' ' if str(error).startswith('line ') else ': '}{error}") from None
