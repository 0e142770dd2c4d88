"""The CPU time of `Restorer.restore_many` on 1,000 short texts, against a loop over `Restorer.restore`.

    python benchmarks/many_texts.py [--model NAME] [--threads N]

The texts are runs of 4 to 15 words from the demo's bulletin. Each side's best of three rounds counts.
"""

import random
import time
from collections.abc import Callable

import click

from virgule import Restorer
from virgule.demo.bulletin import bulletin

TEXTS = 1000
ROUNDS = 3


def timed(work: Callable[[], list[str]]) -> tuple[float, list[str]]:
    started = time.process_time()
    results = work()
    return time.process_time() - started, results


@click.command()
@click.option("--model", default="fast", show_default=True)
@click.option("--threads", default=1, show_default=True)
def main(model: str, threads: int) -> None:
    words = [word.word for hypothesis in bulletin("news") if hypothesis.final for word in hypothesis.words]
    chance = random.Random(0)
    starts = (chance.randrange(len(words) - 15) for _ in range(TEXTS))
    texts = [" ".join(words[start : start + chance.randint(4, 15)]) for start in starts]
    restorer = Restorer(model, device="cpu", threads=threads)
    loop_s, together_s = [], []
    for _ in range(ROUNDS):
        spent_s, expected = timed(lambda: [restorer.restore(text) for text in texts])
        loop_s.append(spent_s)
        spent_s, restored = timed(lambda: restorer.restore_many(texts))
        together_s.append(spent_s)
        if restored != expected:
            raise click.ClickException("restore_many and restore gave different texts")
    click.echo(
        f"loop {min(loop_s):.2f} CPU-s, restore_many {min(together_s):.2f} CPU-s, "
        f"ratio {min(together_s) / min(loop_s):.2f}"
    )


if __name__ == "__main__":
    main()
