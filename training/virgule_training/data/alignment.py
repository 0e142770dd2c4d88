"""Word times for an edited transcript, from what a recogniser heard in the same programme."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from virgule.errors import InputError
from virgule.messages import Word
from virgule.text.words import split_token, spoken_form
from virgule_training.data.corpus import Document, Span, read_hypotheses
from virgule_training.data.recognised import as_recognised
from virgule_training.recipe import Source

_LEAST_MATCHED = 0.3


def join_recording(
    documents: Sequence[Document], path: Path, source: Source, encoding: str | None
) -> list[Document]:
    """Each document with the times, or the very words, of the recording at `path`.

    Where the recording has several streams, a document's id names its own. One with no stream stays untimed.
    """
    streams = _final_words(path, encoding)
    if len(streams) == len(documents) == 1:
        streams = {documents[0].id: next(iter(streams.values()))}
    if not any(document.id in streams for document in documents):
        raise InputError(f"{path} has no timed words in a stream named {documents[0].id!r}, as the text is")
    joined = []
    for document in documents:
        if (heard := streams.get(document.id)) is None:
            joined.append(document)
            continue
        times, matched = align(document.tokens, heard, source.language)
        if matched < _LEAST_MATCHED:
            raise InputError(f"{path} has only {matched:.0%} of the text's words; is it the same programme?")
        if source.words == "recognised":
            joined += as_recognised(document, heard, source.language)
        else:
            joined.append(replace(document, times=times))
    return joined


def align(tokens: Sequence[str], heard: Sequence[Word], language: str) -> tuple[list[Span], float]:
    """Each token's times, and the share of words that were heard as they are written.

    Subtitles leave words out. The time that those took is no pause, so the word before them gets no times.
    """
    places, written = _spoken(tokens, language)
    heard_places, spoken = _spoken([word.word for word in heard], language)
    times: list[Span] = [(None, None)] * len(tokens)
    matched = 0
    for block in Levenshtein.opcodes(written, spoken):
        mine = places[block.src_start : block.src_end]
        theirs = heard_places[block.dest_start : block.dest_end]
        if block.tag == "equal":
            matched += len(mine)
        if block.tag == "equal" or (block.tag == "replace" and len(mine) == 1):
            for at, other in zip(mine, theirs, strict=True):
                times[at] = heard[other].start, heard[other].end
        elif block.tag == "insert" and 0 < block.src_start < len(places):
            times[places[block.src_start - 1]] = None, None
    return times, matched / max(1, len(places))


def _spoken(tokens: Sequence[str], language: str) -> tuple[list[int], list[str]]:
    """The tokens that are words: their places, and their spoken forms."""
    words = {at: word for at, token in enumerate(tokens) if (word := split_token(token, language).word)}
    return list(words), [spoken_form(word) for word in words.values()]


def _final_words(path: Path, encoding: str | None) -> dict[str, list[Word]]:
    streams: defaultdict[str, list[Word]] = defaultdict(list)
    last: dict[str, Sequence[Word]] = {}
    for hypothesis in read_hypotheses(path, encoding):
        if hypothesis.final and hypothesis.words and hypothesis.words != last.get(hypothesis.stream):
            streams[hypothesis.stream] += hypothesis.words
            last[hypothesis.stream] = hypothesis.words
    timed = {name: words for name, words in streams.items() if any(it.start is not None for it in words)}
    if not timed:
        raise InputError(
            f"{path} has no final words with times; save the recogniser's output with word times"
        )
    return timed
