"""What a bundle's gate saves and costs: python benchmarks/gate.py CORPORA... [--model NAME]

Each test set of benchmarks/accuracy.py is restored live, word by word, without the gate and then with it.
"""

import multiprocessing
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import click
from accuracy import SPLITS, TestSet, find_files

from virgule.config import Profile, Profiles
from virgule.core.config import StreamConfig
from virgule.core.model import Scores
from virgule.features.windows import Window, padded_length
from virgule.formats.pacing import WORD_S, schedule
from virgule.model.encoder import Encoder
from virgule.pipeline.processor import Job, Processor
from virgule.replay.files import read_system_output
from virgule.replay.replay import as_heard
from virgule.scoring.evaluation import evaluate
from virgule.scoring.transcripts import SystemOutput
from virgule.settings import Settings

HEAD = ("Test set", "Words", "Tokens a word", "F1", "Case F1", "Delay", "Sentence end", "Rewrites a word")
FORMATS = (".1f", ".1f", ".1f", ".1f", ".2f", ".3f")


class Figures(NamedTuple):
    tokens_a_word: float
    f1: float
    case_f1: float
    delay_words: float
    sentence_end_delay_s: float
    """From a sentence's last word being heard to its commit."""
    rewrites_a_word: float


class CountingEncoder(Encoder):
    tokens_read = 0

    def score(self, windows: Sequence[Window], /) -> list[Scores]:
        self.tokens_read += sum(padded_length(len(window.tokens)) for window in windows)
        return super().score(windows)


@dataclass(frozen=True)
class Trial:
    """One test set's row, to be run in a process of its own."""

    test_set: TestSet
    reference: Path
    heard: Path
    model: str
    words: int | None


def measure(trial: Trial, gate_settings: Sequence[bool] = (False, True)) -> tuple[int, list[Figures]]:
    """Return the number of words, and the figures without the gate and with it."""
    language, hypotheses, names = trial.test_set.language, [], set()
    for name, transcript in read_system_output(trial.heard).streams.items():
        if trial.words is None or len(hypotheses) < trial.words:
            hypotheses += as_heard(name, trial.test_set.excerpt_of(transcript), language)
            names.add(name)
    paced = [hypothesis for _, hypothesis in schedule(hypotheses, heartbeats=True)]
    reference, encoder = read_system_output(trial.reference).only(names.__contains__), _load(trial.model)

    def run(settings: Settings) -> Figures:
        config, output, encoder.tokens_read = (
            StreamConfig(lambda _: encoder, settings),
            SystemOutput("Virgule"),
            0,
        )
        jobs = [Job(hypothesis.stream, hypothesis, offset) for offset, hypothesis in enumerate(paced)]
        Processor(lambda _: config).run(jobs)
        heard_at, end_delays_s = {name: list[float]() for name in names}, []
        for update in (update for job in jobs for update in job.updates):
            output.add_update(update)
            times, heard = heard_at[update.stream], update.index + len(update.committed) + len(update.pending)
            # Text with no times has no clock, so its words are counted at speaking pace.
            now = update.time or heard * WORD_S
            times += [now] * (heard - len(times))
            words = enumerate([] if update.closed else update.committed, update.index)
            end_delays_s += [now - times[at] for at, word in words if word.sentence_end]
        system = evaluate(output, [reference], Profiles(Profile(settings))).system
        assert system.live
        return Figures(
            encoder.tokens_read / len(hypotheses),
            system.accuracy.f1,
            system.accuracy.case_f1,
            system.live.delay_words.mean,
            fmean(end_delays_s),
            system.live.rewrites_per_word,
        )

    return len(hypotheses), [run(Settings(language=language, gate=gate)) for gate in gate_settings]


def _load(model: str) -> CountingEncoder:
    return CountingEncoder(model, "cpu", threads=1)


def row(title: str, words: int, figures: Sequence[Sequence[float]]) -> str:
    pairs = zip(FORMATS, *figures, strict=True)
    cells = [" → ".join(format(figure, how) for figure in own) for how, *own in pairs]
    return f"| {' | '.join([title, f'{words:,}', *cells])} |"


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument(
    "corpora", nargs=-1, required=True, type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option("--model", default="fast")
@click.option("--split", type=click.Choice(list(SPLITS)), default="dev", help="Choose settings on dev only.")
@click.option("--only", multiple=True, metavar="TEXT", help="Only the test sets whose title holds this.")
@click.option("--words", type=int, help="Stop at the document that reaches so many words.  [default: all]")
@click.option("--jobs", default=1, help="Test sets to run side by side.")
def main(
    corpora: Sequence[Path], model: str, split: str, only: Sequence[str], words: int | None, jobs: int
) -> None:
    encoder = _load(model)
    if not encoder.gate:
        raise click.UsageError(f"{encoder.name} has no gate")
    trials = [
        Trial(test_set, *files, model, words)
        for test_set in SPLITS[split]
        if test_set.language in encoder.language_ids
        and (not only or any(text.lower() in test_set.title.lower() for text in only))
        and len(files := list(find_files(test_set, corpora))) == 2
    ]
    click.echo(f"| {' | '.join(HEAD)} |\n| --- |{' ---: |' * (len(HEAD) - 1)}")
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn")) as pool:
        for trial, result in zip(trials, pool.map(measure, trials), strict=True):
            click.echo(row(trial.test_set.title, *result))


if __name__ == "__main__":
    main()
