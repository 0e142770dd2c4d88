"""The commands behind docs/accuracy.md, on small stand-ins for the public sources."""

import json
import lzma
import subprocess
import sys
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


def benchmark(script, *arguments):
    command = [sys.executable, BENCHMARKS / script, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True)


@pytest.mark.slow
def test_the_table_is_made_from_the_test_sets_and_skips_what_is_missing(tmp_path):
    ((corpora := tmp_path / "corpora") / "en").mkdir(parents=True)
    lines = (json.dumps({"id": at, "text": "Good evening, all. Is it snowing?"}) + "\n" for at in "abc")
    (corpora / "en" / "ntrex.test.jsonl.xz").write_bytes(lzma.compress("".join(lines).encode()))
    options = ["--only", "english", "--only", "amazon", "--model", "fast", "--preset", "live"]
    table = benchmark("accuracy.py", corpora, *options)

    assert "Skipped: Earnings-21, Amazon's words" in table.stderr
    head, _, row = (line.split("|")[1:-1] for line in table.stdout.splitlines()[:3])
    cells = {name.strip(): cell.strip() for name, cell in zip(head, row, strict=True)}
    assert (cells["Test set"], cells["Words"]) == ("English news (NTREX)", "18")
    assert float(cells["F1"]) > 0
    assert "|".join(head) in (BENCHMARKS.parent / "docs" / "accuracy.md").read_text("utf-8")
