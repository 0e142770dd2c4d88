"""How `virgule punctuate` scales: CPU time and peak memory for a file, and for one ten times its size.

    python benchmarks/file_scaling.py [--words 10000] [--model fast]

Start-up, measured on an empty file, is taken off the times. The speech is the demo's bulletin, repeated.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from importlib.resources import files
from itertools import cycle, islice
from pathlib import Path

Row = tuple[str, float, float]


def speech(count: int) -> Iterator[Row]:
    tokens = files("virgule.demo").joinpath("bulletin.txt").read_text("utf-8").lower().split()
    words = [word for token in tokens if (word := token.strip(".,?!:;")).isalpha()]
    for at, word in enumerate(islice(cycle(words), count)):
        yield word, round(0.35 * at, 2), round(0.35 * at + 0.3, 2)


def phrases(count: int) -> Iterator[list[Row]]:
    rows = speech(count)
    while phrase := list(islice(rows, 10)):
        yield phrase


def ctm(count: int) -> Iterator[str]:
    return (f"news A {start} 0.3 {word}\n" for word, start, _ in speech(count))


def text(count: int) -> Iterator[str]:
    return (" ".join(word for word, _, _ in phrase) + "\n" for phrase in phrases(count))


def vosk(count: int) -> Iterator[str]:
    for phrase in phrases(count):
        result = [{"word": word, "start": start, "end": end} for word, start, end in phrase]
        yield json.dumps({"result": result, "text": " ".join(entry["word"] for entry in result)}) + "\n"


def whisper(count: int) -> Iterator[str]:
    yield '{"segments": ['
    for number, phrase in enumerate(phrases(count)):
        words = [{"word": f" {word}", "start": start, "end": end} for word, start, end in phrase]
        yield "," * bool(number) + json.dumps({"words": words})
    yield "]}\n"


def measure(content: Iterator[str], model: str, words: int) -> tuple[float, float]:
    """CPU seconds, and peak resident megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "in"), Path(folder, "out")
        with source.open("w", encoding="utf-8") as file:
            file.writelines(content)
        with output.open("wb") as file:
            command = [
                sys.executable,
                "-m",
                "virgule",
                "punctuate",
                source,
                "--model",
                model,
                "--threads",
                "1",
            ]
            _, status, usage = os.wait4(subprocess.Popen(command, stdout=file).pid, 0)
        if status or len(output.read_text("utf-8").replace("-", " ").split()) != words:
            sys.exit("the run failed, or did not give every word")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def main() -> None:
    formats = {writer.__name__: writer for writer in (ctm, text, vosk, whisper)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--words", type=int, default=10_000, help="in the smaller file: about an hour")
    parser.add_argument("--model", default="fast")
    parser.add_argument("--formats", nargs="+", choices=formats, default=list(formats))
    options = parser.parse_args()

    start_up_s, _ = measure(iter(()), options.model, 0)
    sizes = options.words, 10 * options.words
    print(f"Start-up: {start_up_s:.1f} s\n")
    print(f"| Format | {sizes[0]:,} words | {sizes[1]:,} words | Time ratio |\n| --- | --- | --- | --- |")
    for name in options.formats:
        runs = [measure(formats[name](size), options.model, size) for size in sizes]
        cells = " | ".join(f"{seconds - start_up_s:.1f} s, {memory:.0f} MB" for seconds, memory in runs)
        print(
            f"| {name} | {cells} | {(runs[1][0] - start_up_s) / (runs[0][0] - start_up_s):.1f} |", flush=True
        )


if __name__ == "__main__":
    main()
