"""Input that is past a limit is refused early, however well it compresses."""

import bz2
import gzip
import io
import lzma
import subprocess
import sys

import pytest

from formats.listening import decoded
from support.commands import PATIENCE_S
from virgule import limits
from virgule.errors import InputError
from virgule.formats.files import read_blocks
from virgule.formats.json_records import json_records

CUE = b"1\n00:00:01,000 --> 00:00:02,000\n"
BOMBS = {
    "line": (b"", b"a ", gzip, "the line is longer than the limit of 67108864 bytes"),
    "wide line": (b"", "😀 and so on ".encode(), lzma, "the line is longer"),
    "json line": (b'{"words": [', b'{"word": "a"},', bz2, "the line is longer"),
    "document": (
        b'{\n  "segments": [\n',
        b'    {\n      "text": "a"\n    },\n',
        gzip,
        "the record is longer",
    ),
    "unindented": (b'{"segments": [\n', b'{"start": 0.5},\n', gzip, "the record is longer"),
    "nesting": (b'{"a":\n', b"[\n", gzip, "the record is longer"),
    "cue": (CUE, b"a\n", gzip, "the cue is longer than the limit of 262144 bytes"),
}

READ_UNDER_A_CAP = """
import resource, sys
from pathlib import Path
import psutil
from virgule.errors import InputError
from virgule.formats.recordings import read_file

cap = psutil.Process().memory_info().vms + 300_000_000
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for name in sys.argv[1:]:
    try:
        print(*(record.content for record in read_file(Path(name))))
    except InputError as error:
        print(error)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_files_that_unpack_to_gigabytes_are_refused_under_a_memory_cap(tmp_path):
    for name, (head, unit, codec, _) in BOMBS.items():
        megabyte = codec.compress(unit * (1_000_000 // len(unit)))
        (tmp_path / name).write_bytes(codec.compress(head) + megabyte * 2000)

    command = [sys.executable, "-c", READ_UNDER_A_CAP, *BOMBS]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=PATIENCE_S)

    assert (done.returncode, done.stderr) == (0, "")
    for message, (*_, reason) in zip(done.stdout.splitlines(), BOMBS.values(), strict=True):
        assert reason in message


@pytest.mark.parametrize(("letters", "is_refused"), [(50_000, False), (50_001, True)])
def test_a_lines_limit_counts_bytes_and_a_live_input_goes_on_after_it(letters, is_refused):
    source = io.BytesIO(f"{'é' * letters}\nnext\n".encode())
    records = list(json_records(read_blocks(source, longest=100_000)))

    assert [(record.number, bool(record.fault)) for record in records] == [(1, is_refused), (2, False)]
    assert records[1].text == "next"


def test_a_live_input_goes_on_after_an_indented_record_that_is_too_long():
    source = io.BytesIO(b'{\n "a": [\n' + b"  1,\n" * 100_000 + b' 1]\n}\n{"b": 2}\n')
    refused, following = json_records(read_blocks(source), longest=100_000)

    assert (refused.number, following.number, following.text) == (1, 100_005, '{"b": 2}')
    assert "the record is longer than the limit of 100000 bytes" in str(refused.fault)


def test_a_recognisers_text_is_refused_before_it_is_split():
    with pytest.raises(InputError, match="vosk: a result's text is longer than the limit"):
        decoded({"text": "é " * (limits.TEXT_BYTES // 3 + 1)})
