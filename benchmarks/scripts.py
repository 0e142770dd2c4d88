"""Make the tables in docs/scripts.md: python benchmarks/scripts.py CORPORA

The script is made from Earnings-21's reference, and is then made to differ from the speech as a real one
does: three stories in ten are missing, others are never read, the order is shuffled, there are no fillers,
and one word in 25 is dropped, added or changed. Virgule hears a recogniser's words live, with partials.
"""

from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from random import Random
from statistics import fmean

import click
from live_run import LiveRun

from virgule import RestoredWord, Restorer, Script, Settings, Word
from virgule.cli.failure import reporting_errors
from virgule.replay.files import read_system_output
from virgule.scoring.alignment import align
from virgule.scoring.metrics import detection
from virgule.scoring.slots import Slot, slots_of
from virgule.text.labels import Mark
from virgule.text.languages import conventions
from virgule.text.words import split_token, spoken_form

STORY_WORDS, SCRIPTED_SHARE, DEPARTURES = 80, 0.7, 0.05
LARGE_SCRIPT_WORDS = 100_000

Story = list[Slot]


@dataclass(frozen=True)
class Excerpt:
    heard: list[Word]
    reference: list[Slot]


def read_calls(corpora: Path, name: str) -> dict[str, list[Slot]]:
    streams = read_system_output(corpora / "en" / f"earnings21.{name}.jsonl.xz").streams
    return {call: slots_of(stream.words, "en") for call, stream in streams.items()}


def cut_excerpt(heard: list[Slot], reference: list[Slot], size: int) -> Excerpt:
    """About `size` words from the middle of a call, cut where the recogniser and the transcriber agree."""
    first = max(0, len(heard) - size) // 2
    pairs = align([slot.key for slot in heard], [slot.key for slot in reference])
    pairs = [(h, r) for h, r in pairs if heard[h].key == reference[r].key and 0 <= h - first <= size]
    (start, written_start), (end, written_end) = pairs[0], pairs[-1]
    words = [Word(slot.key, slot.source.start, slot.source.end) for slot in heard[start:end]]
    return Excerpt(words, reference[written_start:written_end])


def stories_of(slots: Sequence[Slot]) -> Iterator[Story]:
    start = 0
    for end, slot in enumerate(slots, 1):
        if end == len(slots) or (end - start >= STORY_WORDS and slot.mark >= Mark.PERIOD):
            yield list(slots[start:end])
            start = end


def unsaid_stories(calls: Iterable[list[Slot]], excerpts: Sequence[Excerpt]) -> list[Story]:
    """Enough stories for a large script, from the parts of the calls that are not heard."""
    said = {id(slot) for excerpt in excerpts for slot in excerpt.reference}
    stories = [story for slots in calls for story in stories_of(slots) if said.isdisjoint(map(id, story))]
    return stories[: bisect(list(accumulate(map(len, stories))), LARGE_SCRIPT_WORDS)]


def as_typed(stories: Sequence[Story], random: Random) -> Script:
    texts = []
    for story in random.sample(stories, len(stories)):
        words, plain = [], [slot.word for slot in story if slot.word.islower()]
        for slot in story:
            if slot.key in conventions("en").fillers:
                continue
            if slot.word.islower() and not slot.marks.strip() and random.random() < DEPARTURES:
                words += random.choice([[], [slot.word, random.choice(plain)], [random.choice(plain)]])
            else:
                words.append(slot.word + slot.written_marks.strip())
        texts.append(" ".join(words))
    return Script("\n\n".join(texts))


def shown_near(words: Sequence[RestoredWord], at: int) -> set[str]:
    texts = (word.text if word.display is None else word.display for word in words[max(0, at - 3) : at + 4])
    return {spoken_form(split_token(token, "en").word) for text in texts for token in text.split()}


def accuracy_cells(
    excerpts: Sequence[Excerpt], covered: set[int], runs: tuple[LiveRun, LiveRun]
) -> Iterator[str]:
    """Each score without the script and with it, then the names mended and the words spoiled."""
    marks = {(inside, number): Counter[tuple[Mark, Mark]]() for inside in (False, True) for number in (0, 1)}
    cases, counts = [Counter[tuple[str, str]]() for _ in runs], Counter[str]()
    for number, run in enumerate(runs):
        for excerpt, words in zip(excerpts, run.streams, strict=True):
            slots, reference = (
                slots_of([RestoredWord(w.source, w.text, 1) for w in words], "en"),
                excerpt.reference,
            )
            for h, r in align([slot.key for slot in slots], [slot.key for slot in reference]):
                wanted, inside = reference[r], id(reference[r]) in covered
                marks[inside, number][wanted.mark, slots[h].mark] += 1
                is_right, is_shown = wanted.key == slots[h].key, wanted.key in shown_near(words, h)
                cases[number][wanted.cased, slots[h].cased] += inside and is_right
                is_name = inside and wanted.cased and r and reference[r - 1].mark < Mark.PERIOD
                if number and is_right:
                    counts.update(words=1, spoiled=not is_shown)
                elif number and is_name:
                    counts.update(misheard=1, mended=is_shown)
    for scores in (
        [detection(marks[True, number]) for number in (0, 1)],
        [detection(marks[True, number], Mark.PERIOD.__eq__) for number in (0, 1)],
        [detection(each) for each in cases],
        [detection(marks[False, number]) for number in (0, 1)],
    ):
        yield " → ".join(f"{score.f1:.1f}" for score in scores)
    yield f"{counts['mended']} of {counts['misheard']}"
    yield f"{counts['spoiled']} of {counts['words']:,}"


def run_all(
    restorer: Restorer, excerpts: Sequence[Excerpt], scripts: Sequence[Script | None]
) -> list[LiveRun]:
    """The runs take turns to go first, since a later one finds the caches warm."""
    runs = [LiveRun(Settings(script=script)) for script in scripts]
    for number, excerpt in enumerate(excerpts):
        for run in runs[number % len(runs) :] + runs[: number % len(runs)]:
            run.add(restorer, excerpt.heard)
    return runs


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("corpora", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--split", type=click.Choice(["test", "train"]), default="test", help="Tune on train only.")
@click.option("--excerpt", type=click.IntRange(min=100), default=500, help="Words from each call.")
@click.option("--asr", multiple=True, default=("speechmatics", "kaldi-librispeech"), help="Recognisers.")
@reporting_errors
def main(corpora: Path, split: str, excerpt: int, asr: tuple[str, ...]) -> None:
    references, restorer = read_calls(corpora, split), Restorer(device="cpu", threads=1)
    restorer.restore("it cost two point five billion pounds")  # loading is not measured
    unread = [story for slots in references.values() for story in stories_of(slots[: len(slots) // 3])]
    costs: list[LiveRun] = []
    click.echo("| Recogniser | F1 | Period | Case | F1 elsewhere | Names mended | Words spoiled |")
    click.echo("| --- | --- | --- | --- | --- | ---: | ---: |")
    for name in asr:
        random, calls = Random(0), read_calls(corpora, f"{split}.asr-{name}")
        excerpts = [cut_excerpt(heard, references[call], excerpt) for call, heard in calls.items()]
        said = [story for each in excerpts for story in stories_of(each.reference)]
        read = [story for story in said if random.random() < SCRIPTED_SHARE]
        script = as_typed(read + random.sample(unread, len(read) * 3 // 7), random)
        plain, scripted = run_all(restorer, excerpts, [None, script])
        cells = accuracy_cells(excerpts, {id(slot) for story in read for slot in story}, (plain, scripted))
        click.echo(f"| {name} | {' | '.join(cells)} |")
        if not costs:
            padding = unsaid_stories(references.values(), excerpts)
            costs = run_all(
                restorer, excerpts, [None, as_typed(read + padding, random), as_typed(padding, random)]
            )

    click.echo("\n| Script | Its words | Words scripted | CPU time | Mean delay, words |")
    click.echo("| --- | ---: | ---: | ---: | ---: |")
    for title, run in zip(("None", "Read in part", "Never read"), costs, strict=True):
        share = fmean(word.scripted for word in run.words)
        sizes = f"{len(run.settings.script or ()):,} | {share:.0%} | {run.cpu_s / costs[0].cpu_s:.2f}"
        click.echo(f"| {title} | {sizes} | {fmean(run.delays):.2f} |")


if __name__ == "__main__":
    main()
