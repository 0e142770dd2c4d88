"""Figures on real speech: python benchmarks/figures.py CORPORA [--nemo PYTHON] [--text2num]

The words are those of Rev's Kaldi recogniser for Earnings-21, which writes its numbers in words. A figure is
a token with a digit in it, and it counts only if it is exactly the transcriber's. Virgule hears the words
live, with partials and heartbeats. Its peers are given whole phrases.
"""

import subprocess
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from statistics import fmean

import click
from live_run import LiveRun
from workload import ENDPOINT_S

from virgule import Restorer, Settings, Word, text_of
from virgule.cli.failure import reporting_errors
from virgule.replay.files import read_system_output
from virgule.scoring.alignment import align
from virgule.scoring.slots import slots_of
from virgule.text.words import split_token, spoken_form

_NEMO = """
import sys
from nemo_text_processing.inverse_text_normalization.inverse_normalize import InverseNormalizer
normaliser = InverseNormalizer(lang="en")
for phrase in sys.stdin:
    print(normaliser.inverse_normalize(phrase.strip(), verbose=False))
"""


@dataclass(frozen=True)
class Excerpt:
    heard: list[Word]
    reference: list[str]

    def phrases(self) -> Iterator[str]:
        """The heard words, cut where a recogniser would end its segments."""
        pauses = [(right.start or 0.0) - (left.end or 0.0) for left, right in pairwise(self.heard)]
        cuts = [at for at, pause_s in enumerate(pauses, 1) if pause_s >= ENDPOINT_S]
        for start, end in pairwise([0, *cuts, len(self.heard)]):
            yield " ".join(word.word for word in self.heard[start:end])


def read_excerpts(corpora: Path, split: str, size: int) -> list[Excerpt]:
    """About `size` words from the middle of each call, cut where the recogniser and the transcriber agree."""
    references = read_system_output(corpora / "en" / f"earnings21.{split}.jsonl.xz").streams
    calls = read_system_output(corpora / "en" / f"earnings21.{split}.asr-rev-kaldi.jsonl.xz").streams
    excerpts = []
    for name, call in calls.items():
        heard = [slot.source for slot in slots_of(call.words, "en")]
        said, written = [spoken_form(word.word) for word in heard], tokens_of(text_of(references[name].words))
        first = max(0, len(heard) - size) // 2
        pairs = [(h, r) for h, r in align(said, written) if said[h] == written[r] and 0 <= h - first <= size]
        (start, written_start), (end, written_end) = pairs[0], pairs[-1]
        zero = heard[start].start or 0.0
        words = [
            Word(word.word, *(max(0.0, round((at or 0.0) - zero, 2)) for at in (word.start, word.end)))
            for word in heard[start:end]
        ]
        excerpts.append(Excerpt(words, written[written_start:written_end]))
    return excerpts


def tokens_of(text: str) -> list[str]:
    return [spoken_form(word) for token in text.split() if (word := split_token(token, "en").word)]


def figures_row(name: str, texts: Sequence[str], excerpts: Sequence[Excerpt]) -> str:
    def is_figure(token: str) -> bool:
        return any(map(str.isdigit, token))

    right = wanted = given = 0
    for text, excerpt in zip(texts, excerpts, strict=True):
        tokens, reference = tokens_of(text), excerpt.reference
        right += sum(tokens[t] == reference[r] and is_figure(tokens[t]) for t, r in align(tokens, reference))
        wanted += sum(map(is_figure, reference))
        given += sum(map(is_figure, tokens))
    scores = (100 * right / max(1, given), 100 * right / max(1, wanted), 200 * right / max(1, given + wanted))
    return f"| {name} | {wanted} | {' | '.join(f'{score:.1f}' for score in scores)} |"


def by_phrase(normalise: Callable[[list[str]], list[str]], excerpts: Sequence[Excerpt]) -> list[str]:
    """Give a peer all the phrases at once, and join its answers into a text for each excerpt."""
    phrases = [list(excerpt.phrases()) for excerpt in excerpts]
    written = iter(normalise([phrase for own in phrases for phrase in own]))
    return [" ".join(next(written) for _ in own) for own in phrases]


def nemo(python: str, phrases: list[str]) -> list[str]:
    lines = "".join(f"{phrase}\n" for phrase in phrases)
    done = subprocess.run([python, "-c", _NEMO], input=lines, capture_output=True, encoding="utf-8")
    if done.returncode or len(written := done.stdout.splitlines()) != len(phrases):
        raise click.ClickException(f"NeMo did not answer every phrase:\n{done.stderr[-2000:]}")
    return written


def cost_rows(plain: LiveRun, styled: LiveRun) -> Iterator[str]:
    outside = [at for at, word in enumerate(styled.words) if word.display is None]
    for name, run in (("No house style", plain), ("`--display news`", styled)):
        delays = f"{fmean(run.delays[at] for at in outside):.2f} | {fmean(run.delays):.2f}"
        yield f"| {name} | {len(run.words) / run.cpu_s:,.0f} | {run.cpu_s / plain.cpu_s:.2f} | {delays} |"


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("corpora", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--split", type=click.Choice(["test", "train"]), default="test", help="Tune on train only.")
@click.option("--excerpt", type=click.IntRange(min=20), default=500, help="Words from each call.")
@click.option("--model", help="[default: Virgule's own]")
@click.option("--nemo", "nemo_python", metavar="PYTHON", help="An interpreter with nemo_text_processing.")
@click.option("--text2num", is_flag=True, help="Score text2num too, from the `bench` extra.")
@reporting_errors
def main(
    corpora: Path, split: str, excerpt: int, model: str | None, nemo_python: str | None, text2num: bool
) -> None:
    excerpts, restorer = read_excerpts(corpora, split, excerpt), Restorer(model, device="cpu", threads=1)
    plain, styled = LiveRun(Settings()), LiveRun(Settings(display="news"))
    restorer.restore("it cost two point five billion pounds", styled.settings)  # loading is not measured
    for number, each in enumerate(excerpts):
        for run in (plain, styled) if number % 2 else (styled, plain):  # the second finds the caches warm
            run.add(restorer, each.heard)

    click.echo("| System | Figures | Precision | Recall | F1 |\n| --- | ---: | ---: | ---: | ---: |")
    click.echo(figures_row("Virgule, `--display news`, live", [*map(text_of, styled.streams)], excerpts))
    if nemo_python:
        texts = by_phrase(lambda phrases: nemo(nemo_python, phrases), excerpts)
        click.echo(figures_row("NeMo, whole phrases", texts, excerpts))
    if text2num:
        from text_to_num import alpha2digit

        texts = by_phrase(lambda phrases: [alpha2digit(phrase, "en") for phrase in phrases], excerpts)
        click.echo(figures_row("text2num, whole phrases", texts, excerpts))
    click.echo("\n| | Words per CPU-second | CPU | Delay outside spans, words | Delay of all words |")
    click.echo("| --- | ---: | ---: | ---: | ---: |")
    click.echo("\n".join(cost_rows(plain, styled)))


if __name__ == "__main__":
    main()
