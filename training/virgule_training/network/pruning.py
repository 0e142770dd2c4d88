"""Cutting a multilingual vocabulary down to the pieces that our languages use."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import orjson
from tokenizers import Tokenizer

from virgule.errors import ModelError
from virgule_training.network.encoders import WORDS, Pretrained

_LAST_LATIN = "\u024f"


def prune_vocabulary(
    encoder: Pretrained, words: Mapping[str, float], size: int, keep: Collection[str] = ()
) -> None:
    """Keep the `size` most used pieces, among them `keep`, and every Latin letter so as to spell any name."""
    spec = orjson.loads(encoder.tokenizer_json)
    model = spec["model"]
    if model["type"] not in ("Unigram", "WordPiece", "BPE"):
        raise ModelError(f"a {model['type']} vocabulary cannot be pruned; leave vocabulary_size out")
    tokenizer = Tokenizer.from_str(encoder.tokenizer_json)
    tokenizer.no_padding()
    use: Counter[int] = Counter()
    for word, frequency in words.items():
        for piece in tokenizer.encode(f" {word}", add_special_tokens=False).ids:
            use[piece] += frequency  # type: ignore[assignment]

    numbers = tokenizer.get_vocab()
    pieces = {number: piece for piece, number in numbers.items()}
    is_basic = _is_byte if model["type"] == "BPE" else _is_letter
    chosen = {encoder.start_id, encoder.unknown_id}
    chosen |= {number for piece, number in numbers.items() if is_basic(piece) or piece in keep}
    halves = _halves(model)
    for number, _ in use.most_common():
        wanted = {numbers[piece] for piece in _with_parts(pieces[number], halves)} - chosen
        if len(chosen) + len(wanted) <= size:
            chosen |= wanted
    kept = sorted(chosen)

    encoder.start_id, encoder.unknown_id = kept.index(encoder.start_id), kept.index(encoder.unknown_id)
    if model["type"] == "Unigram":
        model.update(vocab=[model["vocab"][number] for number in kept], unk_id=encoder.unknown_id)
    else:
        model["vocab"] = {pieces[number]: at for at, number in enumerate(kept)}
    if model["type"] == "BPE":
        model["merges"] = [
            pair for pair in model["merges"] if {*pair, "".join(pair)} <= model["vocab"].keys()
        ]
    spec.update(added_tokens=[], post_processor=None, padding=None)
    encoder.tokenizer_json = orjson.dumps(spec).decode()
    encoder.weights[WORDS] = encoder.weights[WORDS][kept]


def _halves(model: Mapping[str, Any]) -> dict[str, list[str]]:
    """For each piece of a BPE vocabulary, those that it can be merged from."""
    halves: dict[str, list[str]] = {}
    for pair in model.get("merges", []):
        halves.setdefault("".join(pair), []).extend(pair)
    return halves


def _with_parts(piece: str, halves: Mapping[str, list[str]]) -> Iterator[str]:
    yield piece
    for half in halves.get(piece, []):
        yield from _with_parts(half, halves)


def _is_byte(piece: str) -> bool:
    """A byte-level vocabulary writes each byte as one character, and those spell any text."""
    return len(piece) == 1


def _is_letter(piece: str) -> bool:
    letter = piece.removeprefix("##").removeprefix("▁")
    return len(letter) <= 1 and letter <= _LAST_LATIN and not letter.isupper()
