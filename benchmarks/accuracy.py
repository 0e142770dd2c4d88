"""Make the table in docs/accuracy.md: python benchmarks/accuracy.py CORPORA...

docs/accuracy.md builds CORPORA. Each file is taken from the first folder that has it, and a test set
whose files are missing is skipped with a note. Virgule gets the words one at a time, without marks or case.
"""

import multiprocessing
import platform
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import islice, product
from pathlib import Path
from typing import get_args

import click

from virgule.cli.failure import reporting_errors
from virgule.cli.options import RestoreOptions
from virgule.config import Profile, Profiles
from virgule.errors import InputError
from virgule.messages import RestoredWord
from virgule.model.device import Device
from virgule.replay.files import read_system_output
from virgule.replay.replay import as_fed, as_heard, rerun
from virgule.replay.sweep import middle
from virgule.scoring.evaluation import SystemScores, evaluate
from virgule.scoring.slots import Slot, slots_of
from virgule.scoring.tables import interval, number
from virgule.scoring.transcripts import StreamText, SystemOutput
from virgule.settings import PresetName, Settings

HEAD = "Test set,Punctuated by,Words,F1,95% interval,Comma,Period,Question,With `¿`,Case,Delay".split(",")
LANGUAGES = {
    "en": "English",
    "es": "Spanish",
    "de": "German",
    "pt": "Portuguese",
    "it": "Italian",
    "nl": "Dutch",
    "pl": "Polish",
    "fr": "French",
    "ca": "Catalan",
    "gl": "Galician",
}


@dataclass(frozen=True)
class TestSet:
    """A reference, and the words that Virgule is to punctuate like it."""

    title: str
    language: str
    reference: str
    heard: str = ""
    """The file whose words Virgule is given, if they are not the reference's own."""
    punctuated_by: str = ""
    """Who punctuated that file, if its own marks are worth scoring."""
    excerpt_words: int | None = None
    """How many words are taken from the middle of each document, if not all."""

    def excerpt_of(self, document: StreamText) -> Sequence[Slot]:
        slots = slots_of(document.words, self.language)
        return middle(slots, self.excerpt_words or len(slots))


def _earnings(engine: str, title: str, punctuated_by: str = "", words: int = 500) -> TestSet:
    heard = f"earnings21.test.asr-{engine}"
    return TestSet(f"Earnings-21, {title} words", "en", "earnings21.test", heard, punctuated_by, words)


def _news(split: str) -> list[TestSet]:
    return [TestSet(f"{name} news (NTREX)", code, f"ntrex.{split}") for code, name in LANGUAGES.items()]


_SPANISH_QUESTIONS = TestSet("Spanish press conferences (dev)", "es", "mananeras.dev")
SPLITS = {
    "test": [
        _earnings("speechmatics", "Speechmatics'", "Speechmatics"),
        _earnings("amazon", "Amazon's", "Amazon"),
        _earnings("google", "Google's", "Google"),
        _earnings("rev-kaldi", "Rev Kaldi's", words=250),
        _earnings("kaldi-librispeech", "LibriSpeech Kaldi's", words=250),
        TestSet(
            "CORAAL, a second transcriber's words",
            "en",
            "coraal-nc.test",
            "coraal-nc.test.ref2",
            "That transcriber",
            500,
        ),
        TestSet("IWSLT2011, reference transcript", "en", "iwslt2011.test"),
        TestSet("IWSLT2011, recogniser's output", "en", "iwslt2011-asr.test"),
        *_news("test"),
        _SPANISH_QUESTIONS,
    ],
    "dev": [
        TestSet("Earnings-22", "en", "earnings22.dev", excerpt_words=1500),
        *_news("dev"),
        _SPANISH_QUESTIONS,
    ],
}


@dataclass(frozen=True)
class Row:
    """One row of the table, to be run in a process of its own."""

    test_set: TestSet
    reference: Path
    heard: Path
    documents: int | None
    options: RestoreOptions | None
    """How Virgule is run, or None to score the marks that the words came with."""


@dataclass
class RowResult:
    cells: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    models: set[str] = field(default_factory=set)
    cpu_s: float = 0.0


def run(row: Row) -> RowResult:
    started, test_set, language = time.process_time(), row.test_set, row.test_set.language
    documents = islice(read_system_output(row.heard).streams.items(), row.documents)
    excerpts = {name: test_set.excerpt_of(document) for name, document in documents}
    result = RowResult()
    if row.options:
        configs = row.options.load()
        model, preset = configs("").model_for(language), configs("").settings.preset
        if language not in model.language_ids:
            return RowResult(notes=[f"Skipped: {model.name} does not know {LANGUAGES[language]}"])
        heard = [word for name, slots in excerpts.items() for word in as_heard(name, slots, language)]
        output = rerun(as_fed(heard), configs)
        output.name = f"`{model.name}`, {preset}"
        result.models.add(f"`{model.name}` (digest `{model.digest[:12]}`) on {model.device}")
    else:
        output, preset = SystemOutput(test_set.punctuated_by), None
        for name, slots in excerpts.items():
            output.streams[name] = StreamText([RestoredWord(slot.source, slot.text, 0.0) for slot in slots])
    reference = read_system_output(row.reference).only(excerpts.__contains__)
    evaluation = evaluate(output, [reference], Profiles(Profile(Settings(language=language))))
    result.cells = cells(evaluation.system, has_delay=preset != "offline")
    result.notes = [
        f"{test_set.title}: {left.stream} is left out: {left.reason}" for left in evaluation.unscored
    ]
    result.cpu_s = time.process_time() - started
    return result


def cells(system: SystemScores, *, has_delay: bool) -> list[str]:
    accuracy, delay = system.accuracy, ""
    if system.live and has_delay:
        delay = f"{system.live.delay_words.mean:.1f} words"
        delay += f", {system.live.delay_s.mean:.2f} s" if system.live.delay_s else ""
    return [
        system.output.name,
        number(accuracy.words, 0),
        number(accuracy.f1),
        interval(system.intervals["f1"]),
        *(number(mark.f1) for mark in accuracy.marks.values()),
        "" if system.opened_questions is None else f"{system.opened_questions:.0f}%",
        number(accuracy.case_f1),
        delay,
    ]


def find_files(test_set: TestSet, corpora: Sequence[Path]) -> Iterator[Path]:
    """The reference and the heard words, or fewer files and a note if one is missing."""
    for name in (test_set.reference, test_set.heard or test_set.reference):
        file = Path(test_set.language, f"{name}.jsonl.xz")
        if not (paths := [folder / file for folder in corpora if (folder / file).is_file()]):
            click.echo(f"Skipped: {test_set.title}, since there is no {file}", err=True)
            return
        yield paths[0]


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument(
    "corpora", nargs=-1, required=True, type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option("--model", "models", multiple=True, help="Repeat it to compare.  [default: Virgule's own]")
@click.option(
    "--preset", "presets", multiple=True, type=click.Choice(get_args(PresetName)), default=["live", "offline"]
)
@click.option("--split", type=click.Choice(list(SPLITS)), default="test", help="Choose settings on dev only.")
@click.option("--only", multiple=True, metavar="TEXT", help="Only the test sets whose title holds this.")
@click.option("--documents", type=click.IntRange(min=1), help="Only the first so many of each test set.")
@click.option("--excerpt", type=click.IntRange(min=1), help="Only so many words of each document.")
@click.option("--device", type=click.Choice(get_args(Device)), default="cpu")
@click.option("--threads", type=click.IntRange(min=1), default=1, help="Cores for each row.")
@click.option("--jobs", type=click.IntRange(min=1), default=1, help="Rows to run side by side.")
@reporting_errors
def main(
    corpora: Sequence[Path],
    models: Sequence[str],
    presets: Sequence[PresetName],
    split: str,
    only: Sequence[str],
    documents: int | None,
    excerpt: int | None,
    device: Device,
    threads: int,
    jobs: int,
) -> None:
    rows = []
    for whole in SPLITS[split]:
        test_set = replace(whole, excerpt_words=excerpt or whole.excerpt_words)
        is_chosen = not only or any(text.lower() in test_set.title.lower() for text in only)
        if not is_chosen or len(files := list(find_files(test_set, corpora))) < 2:
            continue
        for model, preset in product(models or [None], presets):
            profiles = Profiles(Profile(Settings(language=test_set.language, preset=preset), model))
            rows.append(Row(test_set, *files, documents, RestoreOptions(profiles, device, threads)))
        rows += [Row(test_set, *files, documents, None)] if test_set.punctuated_by else []
    if not rows:
        raise InputError("no test set is left to run; check --only, and that CORPORA has been built")

    click.echo(f"| {' | '.join(HEAD)} |\n| --- | --- |{' ---: |' * (len(HEAD) - 2)}")
    told, used, cpu_s, last_title = set[str](), set[str](), 0.0, ""
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn")) as pool:
        for row, result in zip(rows, pool.map(run, rows), strict=True):
            for note in sorted(set(result.notes) - told):
                click.echo(note, err=True)
            told, used, cpu_s = told | set(result.notes), used | result.models, cpu_s + result.cpu_s
            if result.cells:
                title = row.test_set.title
                click.echo(f"| {' | '.join([title * (title != last_title), *result.cells])} |")
                last_title = title
    click.echo(f"\n{', '.join(sorted(used))}; {platform.machine()}, {cpu_s:,.0f} CPU-seconds in all.")


if __name__ == "__main__":
    main()
