"""Promise 1 under a recogniser that revises in every way: python benchmarks/revisions.py [--words N]

Its partials insert, drop and replace words, and its input stops inside numbers. It counts the gated streams
whose committed text, with its corrections made, is not the finals' words, and shows where each first differs.
It also counts the numbers that went on air with another value, and were not corrected there.
"""

import sys
from itertools import count

import click
import harness  # noqa: F401 (it puts the tests' tools on the path)

from support.corrections import corrected_stream, first_difference, wrong_figures
from support.revising import Habits


@click.command(help=__doc__)
@click.option("--words", default=1_000_000, show_default=True)
def main(words: int) -> None:
    spoken = made = wrong = figures = 0
    for seed in count(100):
        habits = Habits(timed_partials=seed % 2 == 0, mishears=0.05, cuts_numbers=0.15)
        updates, corrected, finals = corrected_stream(seed, habits)
        spoken, made = spoken + len(finals), made + sum(len(update.corrections) for update in updates)
        if difference := first_difference(corrected, finals):
            wrong += 1
            click.echo(f"seed {seed}: {' '.join(difference[0])!r} for {' '.join(difference[1])!r}", err=True)
        for aired, said in wrong_figures(updates):
            figures += 1
            click.echo(f"seed {seed}: {' '.join(aired)!r} aired for {' '.join(said)!r}", err=True)
        if spoken >= words:
            break
    click.echo(f"{spoken:,} words, {made:,} corrections, {figures} wrong figures")
    click.echo(f"{wrong} of {seed - 99:,} streams differ")
    sys.exit(wrong + figures > 0)


if __name__ == "__main__":
    main()
