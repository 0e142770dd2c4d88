"""Make the table in docs/accuracy.md: python benchmarks/accuracy.py CORPORA [--model NAME]

CORPORA has a folder for each language, with files in the corpus format. Only test splits are read. Each
row is an excerpt from the middle of each document, aligned with the document's whole reference.
"""

import platform
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import click

from virgule.cli.failure import reporting_errors
from virgule.config import Profile, Profiles
from virgule.messages import RestoredWord
from virgule.model.encoder import Encoder
from virgule.pipeline.stream_configs import StreamConfigs
from virgule.replay.rerun import as_fed, as_heard, rerun, with_settings
from virgule.replay.sweep import middle
from virgule.scoring.evaluation import evaluate
from virgule.scoring.slots import Slot, slots_of
from virgule.scoring.tables import interval, number
from virgule.scoring.transcripts import SystemOutput, Transcript, read_system_output
from virgule.settings import Settings

HEAD = (
    "Test set",
    "Punctuated by",
    "Words",
    "F1",
    "95% interval",
    "Comma",
    "Period",
    "Question",
    "Case",
    "Kappa",
    "Delay",
)


@dataclass(frozen=True)
class Trial:
    title: str
    language: str
    reference: str
    words: str
    """The file whose words Virgule is given, without their marks and case."""
    own_marks: str | None = None
    """Who punctuated that file, if it is worth scoring."""
    excerpt_words: int = 500
    every: int = 1
    """Take every so many documents."""


def _earnings(engine: str, title: str, own_marks: str | None = None, excerpt_words: int = 500) -> Trial:
    words = f"earnings21.test.asr-{engine}"
    return Trial(f"Earnings-21, {title} words", "en", "earnings21.test", words, own_marks, excerpt_words)


TRIALS = (
    _earnings("speechmatics", "Speechmatics'", "Speechmatics"),
    _earnings("amazon", "Amazon's", "Amazon"),
    _earnings("google", "Google's", "Google"),
    _earnings("rev-kaldi", "Rev Kaldi's", excerpt_words=250),
    _earnings("kaldi-librispeech", "LibriSpeech Kaldi's", excerpt_words=250),
    Trial(
        "CORAAL, a second transcriber's words",
        "en",
        "coraal-nc.test",
        "coraal-nc.test.ref2",
        "That transcriber",
    ),
    Trial("English news and interviews", "en", "bnews.test", "bnews.test", every=6),
    *(
        Trial(f"{name} news (NTREX)", language, "ntrex.test", "ntrex.test", every=3)
        for name, language in (("Polish", "pl"), ("French", "fr"), ("Catalan", "ca"), ("Galician", "gl"))
    ),
)


def rows(trial: Trial, corpora: Path, setups: StreamConfigs) -> Iterator[list[str]]:
    model = setups("").model_for("en")
    if trial.language not in model.language_ids:
        yield [f"Not measured: `{model.name}` has no model for this language", *[""] * (len(HEAD) - 2)]
        return
    reference, source = (
        read_system_output(corpora / trial.language / f"{it}.jsonl.xz")
        for it in (trial.reference, trial.words)
    )
    excerpts = {
        name: middle(slots_of(transcript.words, trial.language), trial.excerpt_words)
        for name, transcript in list(source.streams.items())[:: trial.every]
    }
    reference.only(excerpts.__contains__)
    profiles = Profiles(Profile(Settings(language=trial.language)))
    heard = [it for name, slots in excerpts.items() for it in as_heard(name, slots, trial.language)]
    for preset in ("live", "offline"):
        restored = rerun(as_fed(heard), with_settings(setups, profiles, preset=preset))
        yield _row(f"Virgule `{preset}`", restored, reference, profiles, has_delay=preset == "live")
    if trial.own_marks:
        own = SystemOutput(
            trial.words, streams={name: _transcript(slots) for name, slots in excerpts.items()}
        )
        yield _row(trial.own_marks, own, reference, profiles, has_delay=False)


def _transcript(slots: list[Slot]) -> Transcript:
    return Transcript([RestoredWord(it.source, it.text, 0.0) for it in slots])


def _row(
    name: str, system: SystemOutput, reference: SystemOutput, profiles: Profiles, *, has_delay: bool
) -> list[str]:
    figures = evaluate(system, [reference], profiles).figures
    for it in figures["unscored"]:
        click.echo(f"Warning: {name}: {it['stream']} is left out: {it['reason']}", err=True)
    delay = ""
    if has_delay:
        words, seconds = (figures["live"][it] for it in ("delay_words", "delay_s"))
        delay = f"{words['mean']:.1f} words" + (f", {seconds['mean']:.2f} s" if seconds else "")
    return [
        name,
        number(figures["words"], 0),
        number(figures["f1"]),
        interval(figures["intervals"]["f1"]),
        *(number(it["f1"]) for it in figures["marks"].values()),
        number(figures["case_f1"]),
        number(figures["kappa"], 3),
        delay,
    ]


@click.command(help=__doc__)
@click.argument("corpora", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--model", help="[default: accurate]")
@click.option("--threads", default=1, show_default=True)
@click.option("--only", default="", metavar="TEXT", help="Only the test sets whose title holds this.")
@reporting_errors
def main(corpora: Path, model: str | None, threads: int, only: str) -> None:
    encoder = Encoder(model, "cpu", threads)
    setups = StreamConfigs(Profiles(), lambda _: encoder)
    click.echo(f"| {' | '.join(HEAD)} |\n| --- | --- |{' ---: |' * (len(HEAD) - 2)}")
    for trial in TRIALS:
        for at, row in enumerate(rows(trial, corpora, setups) if only in trial.title else ()):
            click.echo(f"| {' | '.join([trial.title * (at == 0), *row])} |")
            sys.stdout.flush()
    made = f"{platform.machine()}, {time.process_time():.0f} CPU-seconds"
    click.echo(f"\nModel `{encoder.name}` (digest `{encoder.digest[:12]}`), int8, {made}.")


if __name__ == "__main__":
    main()
