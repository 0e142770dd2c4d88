"""One stream of a million words through the core, with a scripted model: its memory and its checkpoint.

python benchmarks/long_stream.py
"""

import itertools
import json
import sys

import click
from harness import machine, resident_mib, rigged, studio

from support.messages import config_of, run_alone
from virgule.core.snapshot import save_state
from virgule.core.stream import Stream
from virgule.wire import hypothesis_from_json


@click.command(help=__doc__)
@click.option("--words", default=1_000_000, show_default=True)
def main(words: int) -> None:
    model = rigged.Rigged()
    stream = Stream.open("long", "0", config_of(model, preset="live"))
    committed = out_of_place = largest = 0
    for offset, message in enumerate(itertools.islice(studio.speech("long"), words), 1):
        hypothesis = hypothesis_from_json(message | {"close": offset == words})
        for update in run_alone(stream.apply(hypothesis, offset)):
            for word in update.committed:
                out_of_place += word.source.extra["n"] != committed
                committed += 1
        if offset % 100 == 0:
            largest = max(largest, len(save_state(stream)))
        if offset % max(1, words // 10) == 0:
            sample = {"words": offset, "resident_mib": round(resident_mib(), 1), "checkpoint_bytes": largest}
            print(json.dumps(sample), flush=True)
            largest = 0
    print(json.dumps({"machine": machine(), "committed": committed, "out_of_place": out_of_place}))
    sys.exit(committed != words or out_of_place > 0)


if __name__ == "__main__":
    main()
