"""The commands behind docs/accuracy.md, on small stand-ins for the public sources."""

import lzma
import subprocess
import sys
from pathlib import Path

import pytest

from support.commands import json_lines

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
ARTICLE = ["Snow closes roads.", "Good evening, all.", "A caption with no mark", "Is it snowing?"]
NTREX_FILES = ["src.eng", *(f"ref.{code}" for code in "spa deu por ita nld pol fra cat glg".split())]


def benchmark(script, *arguments):
    command = [sys.executable, BENCHMARKS / script, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True)


def documents(path):
    return {line["id"]: line["text"] for line in json_lines(lzma.decompress(path.read_bytes()).decode())}


@pytest.mark.slow
def test_the_table_is_made_from_clones_and_skips_what_is_missing(tmp_path):
    ntrex, iwslt = tmp_path / "NTREX" / "NTREX-128", tmp_path / "punctuation-restoration" / "data" / "en"
    ntrex.mkdir(parents=True)
    iwslt.mkdir(parents=True)
    (ntrex.parent / "DOCUMENT_IDS.tsv").write_text("".join(f"news.{at}\n" * len(ARTICLE) for at in range(9)))
    for name in NTREX_FILES:
        (ntrex / f"newstest2019-{name}.txt").write_text("\r\n".join(ARTICLE * 9) + "\r\n")
    for name in ("test2011", "test2011asr"):
        (iwslt / name).write_text("it\tO\n's\tO\nlate\tCOMMA\nis\tO\nn't\tO\nit\tQUESTION\n")

    built = benchmark("test_sets.py", tmp_path, corpora := tmp_path / "corpora")
    options = ["--only", "english", "--only", "amazon", "--model", "fast", "--preset", "live"]
    table = benchmark("accuracy.py", corpora, *options)

    test, dev = (documents(corpora / "de" / f"ntrex.{split}.jsonl.xz") for split in ("test", "dev"))
    assert (len(test), len(dev), test.keys() & dev.keys()) == (3, 3, set())
    assert set(test.values()) == {"Good evening, all. Is it snowing?"}
    assert documents(corpora / "en" / "iwslt2011.test.jsonl.xz") == {"iwslt2011": "it's late, isn't it?"}
    assert "speech-datasets" in built.stderr
    assert "Skipped: Earnings-21, Amazon's words" in table.stderr
    head, _, row = (line.split("|")[1:-1] for line in table.stdout.splitlines()[:3])
    cells = {name.strip(): cell.strip() for name, cell in zip(head, row, strict=True)}
    assert (cells["Test set"], cells["Words"]) == ("English news (NTREX)", "18")
    assert float(cells["F1"]) > 0
    assert "|".join(head) in (BENCHMARKS.parent / "docs" / "accuracy.md").read_text("utf-8")
