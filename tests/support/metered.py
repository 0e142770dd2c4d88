"""`python -m support.metered FILE...` restores each file, and prints its words, tokens read and peak bytes.

It is a program because tracemalloc counts all that a process allocates. Under pytest that includes other
tests' threads.
"""

import gc
import json
import sys
import tracemalloc
from pathlib import Path

from support.messages import config_of
from support.models import Script
from virgule.archive import gathering, restoring
from virgule.archive.reading import FileReader
from virgule.config import Profiles


class Counting(Script):
    tokens_read = 0

    def score(self, windows):
        gc.collect()  # empties CPython's lists of spare tuples, which creep up to a megabyte
        self.tokens_read += sum(len(window.tokens) for window in windows)
        scores, self.windows = super().score(windows), []
        return scores


def cost(path):
    model = Counting()
    setup = config_of(model, preset="offline")
    gc.freeze()  # so that collecting is quick
    tracemalloc.start()
    recordings = restoring.restore(path, FileReader(Profiles()).read(path), lambda _: setup)
    words = sum(len(update.committed) for recording in recordings for update in recording.updates)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return words, model.tokens_read, peak


if __name__ == "__main__":
    # Buffers a tenth of their size, so that a short file fills them.
    gathering._WORDS, restoring._BATCH_WORDS, restoring._SPOOLED_BYTES = 200, 200, 25_000
    paths = [Path(name) for name in sys.argv[1:]]
    cost(paths[0])  # what is imported or compiled on first use is no cost of the file's
    print(json.dumps([cost(path) for path in paths]))
