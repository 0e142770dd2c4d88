"""Build the test sets from clones of their public sources: python benchmarks/test_sets.py CLONES CORPORA

CLONES holds the clones under their own names: NTREX, speech-datasets and punctuation-restoration.
docs/accuracy.md has the commands that make them. A source that is not there is skipped with a note.
CORPORA gets a folder for each language, with files in the corpus format.
"""

import hashlib
import json
import lzma
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import click

from virgule.cli.failure import reporting_errors
from virgule.errors import InputError
from virgule.formats.recordings import read_file
from virgule.scoring.transcripts import usable
from virgule.wire import Json, word_to_json

Corpus = tuple[str, Iterable[Json]]
"""A file's name under CORPORA, without its suffixes, and its documents."""

NTREX_FILES = {
    "en": "src.eng",
    "es": "ref.spa",
    "de": "ref.deu",
    "pt": "ref.por",
    "it": "ref.ita",
    "nl": "ref.nld",
    "pl": "ref.pol",
    "fr": "ref.fra",
    "ca": "ref.cat",
    "gl": "ref.glg",
}
INVISIBLE = re.compile("[\u200b\x80-\x9f]")
WHOLE_SENTENCE = re.compile(r"""[.?!…][\s"”“»‘’')]*$""")

EARNINGS21_FOLDERS = {
    "": "transcripts/nlp_references",
    ".asr-amazon": "output/amazon",
    ".asr-google": "output/google",
    ".asr-speechmatics": "output/speechmatics",
    ".asr-rev-kaldi": "output/rev/kaldi/ctm",
    ".asr-kaldi-librispeech": "output/kaldi_org/librispeech/ctm",
}
EARNINGS21_TRAINING_CALLS = 14
EARNINGS22_DEV_CALLS = "4466399 4469528 4470253 4473837 4482110 4483506 4483668 4483937".split()
"""These were chosen among the calls in which nearly every word has times."""

TAG_OR_SIGN = re.compile(r"(?:<.*>|['*/+-])(?P<marks>\W*)")

IWSLT_MARKS = {"O": "", "COMMA": ",", "PERIOD": ".", "QUESTION": "?"}


def ntrex(clone: Path) -> Iterator[Corpus]:
    """News articles, without their headlines and other lines that end in no mark."""
    article_of_line = read_lines(clone / "DOCUMENT_IDS.tsv")
    for language, name in NTREX_FILES.items():
        path, articles = clone / "NTREX-128" / f"newstest2019-{name}.txt", defaultdict(list)
        if len(lines := read_lines(path)) != len(article_of_line):
            raise InputError(f"{path} does not have a line for each line of DOCUMENT_IDS.tsv; clone it again")
        for article, line in zip(article_of_line, lines, strict=True):
            articles[article].append(" ".join(unicodedata.normalize("NFC", INVISIBLE.sub("", line)).split()))
        texts = {name: " ".join(filter(WHOLE_SENTENCE.search, own[1:])) for name, own in articles.items()}
        for split, names in ntrex_splits(list(texts), language).items():
            yield f"{language}/ntrex.{split}", [{"id": name, "text": texts[name]} for name in sorted(names)]


def ntrex_splits(articles: Sequence[str], language: str) -> dict[str, list[str]]:
    """A third each for test and dev, by a hash of the name. Catalan and Galician have their own thirds."""
    hashes = {name: int(hashlib.sha1(name.encode()).hexdigest(), 16) for name in articles}
    if language in ("ca", "gl"):
        thirds = {"dev": 0, "test": 1}
        return {split: [name for name in articles if hashes[name] % 3 == at] for split, at in thirds.items()}
    shuffled = sorted(articles, key=hashes.__getitem__)
    return {"test": shuffled[::3], "dev": shuffled[1::3]}


def speech_datasets(clone: Path) -> Iterator[Corpus]:
    """Every other call of Earnings-21, every fourth interview of CORAAL, and the dev calls of Earnings-22."""
    calls = names_in(clone / "earnings21" / EARNINGS21_FOLDERS[""])
    for split, names in (("test", calls[::2]), ("train", calls[1::2][:EARNINGS21_TRAINING_CALLS])):
        for suffix, folder in EARNINGS21_FOLDERS.items():
            yield f"en/earnings21.{split}{suffix}", transcripts(clone / "earnings21" / folder, names)
    for suffix, transcriber in (("", "rev"), (".ref2", "rev_aa")):
        folder = clone / "coraal-multi" / f"{transcriber}_transcripts" / "nlp"
        yield f"en/coraal-nc.test{suffix}", transcripts(folder, names_in(folder)[::4])
    folder = clone / "earnings22" / "transcripts" / "force_aligned_nlp_references"
    yield "en/earnings22.dev", transcripts(folder, EARNINGS22_DEV_CALLS)


def transcripts(folder: Path, names: Sequence[str]) -> Iterator[Json]:
    """Rev's `.nlp` or CTM files as documents, without tags such as `<inaudible>`."""
    for name in names:
        if not (paths := sorted(folder.glob(f"{name}.*"))):
            raise InputError(
                f"{folder} has no file for {name}; docs/accuracy.md lists the folders to check out"
            )
        words = []
        for word in (word for hypothesis in usable(read_file(paths[0])) for word in hypothesis.words):
            if not (no_word := TAG_OR_SIGN.fullmatch(word.word)):
                words.append(word)
            elif words and words[-1].word[-1].isalnum():  # its marks close the word before it
                words[-1] = replace(words[-1], word=words[-1].word + no_word["marks"])
        if len({word.speaker for word in words}) == 1:  # a placeholder, from a recogniser with no diariser
            words = [replace(word, speaker=None) for word in words]
        yield {"id": name, "words": [word_to_json(word) for word in words]}


def iwslt(clone: Path) -> Iterator[Corpus]:
    """TED talks, a token and its label on each line. Clitics such as `'s` go back on their words."""
    for name, file in (("iwslt2011", "test2011"), ("iwslt2011-asr", "test2011asr")):
        words: list[tuple[str, str]] = []
        for line in read_lines(clone / "data" / "en" / file):
            token, _, label = line.partition("\t")
            if words and (token.startswith("'") or token == "n't"):
                token = words.pop()[0] + token
            words.append((token, IWSLT_MARKS[label]))
        yield f"en/{name}.test", [{"id": name, "text": " ".join(map("".join, words))}]


def names_in(folder: Path) -> list[str]:
    return sorted(path.stem for path in folder.iterdir())


def read_lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8-sig").removesuffix("\n").split("\n")


SOURCES = {"NTREX": ntrex, "speech-datasets": speech_datasets, "punctuation-restoration": iwslt}


@click.command(help=__doc__)
@click.argument("clones", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("corpora", type=click.Path(file_okay=False, path_type=Path))
@reporting_errors
def main(clones: Path, corpora: Path) -> None:
    if not any((clones / source).is_dir() for source in SOURCES):
        raise InputError(f"{clones} holds none of {', '.join(SOURCES)}; see docs/accuracy.md")
    for source, build in SOURCES.items():
        if not (clones / source).is_dir():
            click.echo(f"Skipped: there is no {clones / source}", err=True)
            continue
        for name, documents in build(clones / source):
            lines = [json.dumps(document, ensure_ascii=False) + "\n" for document in documents]
            path = corpora / f"{name}.jsonl.xz"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(lzma.compress("".join(lines).encode(), preset=1))
            click.echo(f"{path}: {len(lines)} document{'s' * (len(lines) != 1)}")


if __name__ == "__main__":
    main()
