"""Files as people save them."""

import bz2
import gzip
import io
import json
import lzma
import os
import re
import unicodedata

import pytest
from xopen import xopen

from formats import dialects
from formats.dialects import FILES, WORDS
from formats.listening import entries, heard, problems, read, said, spans
from support.commands import error_line, virgule
from virgule.errors import InputError
from virgule.formats.files import Line, read_blocks
from virgule.formats.json_records import json_records, parse_record
from virgule.formats.recordings import read_file, read_pipe

SAMPLES = FILES | {"text": dialects.text(WORDS[:4]) + "\n" + dialects.text(WORDS[4:]) + "\n"}

WAYS = {
    "utf-8 with a mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 big-endian": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "utf-16 with no mark": lambda text: text.encode("utf-16-le"),
    "utf-32": lambda text: text.encode("utf-32"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "blank lines": lambda text: ("\n\n" + text.replace("\n", "\n\n")).encode(),
    "trailing spaces": lambda text: text.replace("\n", " \t \n").encode(),
    "no last line end": lambda text: text.rstrip("\n").encode(),
    "decomposed": lambda text: unicodedata.normalize("NFD", text).encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode("utf-16")),
    "bzip2": lambda text: bz2.compress(text.encode()),
}
TABLE_WAYS = {
    "tabs": lambda text: text.replace(" ", "\t").encode(),
    "comments": lambda text: f";; made today\n# by a recogniser\n{text};; the end\n".encode(),
    "upper case": lambda text: text.upper().encode(),
}


def _messages(text):
    return [json.loads(line) for line in text.splitlines()]


JSON_WAYS = {
    "array": lambda text: json.dumps(_messages(text)).encode(),
    "indented array": lambda text: json.dumps(_messages(text), indent="\t").encode(),
    "unindented array": lambda text: json.dumps(_messages(text), indent=0).encode(),
    "array of lines": lambda text: ("[\n" + ",\n".join(text.splitlines()) + "\n]\n").encode(),
    "indented objects": lambda text: "\n".join(
        json.dumps(message, indent=2) for message in _messages(text)
    ).encode(),
    "numbers as strings": lambda text: re.sub(r"(?<=[ \[])(\d[\d.]*)(?=[,}\]])", r'"\1"', text).encode(),
    "escaped accents": lambda text: text.replace("é", "e\\u0301").encode(),
    "json comments": lambda text: f"# made today\n{text}// the end\n".encode(),
}


def finals(content, encoding=None):
    return spans(heard(hypothesis for hypothesis in read(content, encoding=encoding) if hypothesis.final))


@pytest.mark.parametrize("way", WAYS)
def test_every_format_can_be_saved_in_any_way(way):
    for name, content in SAMPLES.items():
        assert finals(WAYS[way](content)) == finals(content), name


@pytest.mark.parametrize("way", JSON_WAYS)
def test_every_recognisers_json_can_be_written_in_any_way(way):
    for name in (*dialects.LIVE, "corpus"):
        assert finals(JSON_WAYS[way](FILES[name])) == finals(FILES[name]), name


def test_one_sample_saved_in_every_way_gives_the_same_text(tmp_path):
    saved = [FILES["ctm"].encode(), FILES["nlp"].upper().encode()]
    saved += [save(FILES["ctm"]) for save in (WAYS | TABLE_WAYS).values()]
    saved += [save(FILES["hypotheses"]) for save in JSON_WAYS.values()]
    for number, data in enumerate(saved):
        (tmp_path / f"{number:02}").write_bytes(data)

    done = virgule("punctuate", tmp_path, "--language", "en-GB", "--threads", 1)

    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.splitlines() == [done.stdout.splitlines()[0]] * len(saved)
    assert "café reopens" in done.stdout.lower()


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("le député a déjà répondu", "windows-1252"),
        ("le député a déjà répondu", "mac-roman"),
        ("le député a déjà répondu", "cp850"),
        ("we won’t go", "windows-1252"),
        ("mañá choverá na coruña", "windows-1252"),
        ("el col·legi té una instal·lació", "windows-1252"),
        ("żółty\npociąg\nze świnoujścia", "windows-1250"),
        ("żółty\npociąg\nze świnoujścia", "iso-8859-2"),
        ("今晩は 皆さん", "shift-jis"),
        ("KÓŁKO\nI KRZYŻYK", "windows-1250"),
    ],
)
def test_a_legacy_encoding_is_refused_until_it_is_named(text, encoding):
    with pytest.raises(InputError, match=r"not valid UTF-8.* pass --encoding"):
        read(text.encode(encoding))
    assert said(read(text.encode(encoding), encoding=encoding)) == " ".join(text.split())


def test_an_unknown_encoding_is_refused():
    assert "no encoding 'hex'" in error_line(virgule("punctuate", "--encoding", "hex"))


@pytest.mark.parametrize("encoding", ["ascii", "utf-16"])
def test_bytes_that_the_named_encoding_lacks_are_refused(encoding):
    with pytest.raises(InputError, match="--encoding"):
        read(b"caf\xe9s", encoding=encoding)


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (gzip.compress(FILES["ctm"].encode())[:-20], "cut short"),
        (lzma.compress(FILES["ctm"].encode())[:-20], "cut short"),
        (FILES["ctm"].encode("utf-16")[:-1], "cut short"),
        (b"RIFF\x24\x08\x00\x00WAVEfmt \x10\x00\x00\x00\x01\x00", "not a text file"),
    ],
    ids=["gzip", "xz", "utf-16", "audio"],
)
def test_a_damaged_or_binary_file_is_refused(data, reason):
    with pytest.raises(InputError, match=reason):
        entries(data)


@pytest.mark.parametrize(
    "broken",
    [
        b'{"words": [',
        b'{"words": [{"word": "cut',
        b'{"words": [{"word": "a"},',
        b"{",
        b"}",
        b"Done!",
        b'{"a": "\xff"}',
    ],
)
@pytest.mark.parametrize("indent", [None, 2])
def test_a_broken_record_takes_no_other_along(broken, indent):
    first, second = (
        json.dumps(dialects.vosk(phrase, True), indent=indent).encode() for phrase in dialects.PHRASES[:2]
    )
    content = b"\n".join([first, broken, second])

    assert [line for line, _ in problems(content)] == [first.count(b"\n") + 2]
    found = [record.content for record in entries(content)]
    assert [len(final.words) for final in found if not isinstance(final, InputError)] == [2, 4]


def test_an_error_in_indented_json_names_its_own_line():
    [(line, reason)] = problems('\n{\n  "text": "hi",\n\n  "result": [oops]\n}\n')
    assert line == 2
    assert "at line 5, column 14" in reason


@pytest.mark.parametrize("text", ["żółty pociąg", "♪♪ la ♪", "Лиго said so", "1\n2", "so 😀" * 99])
@pytest.mark.parametrize("form", ["utf-8-sig", "utf-16", "utf-32"])
def test_a_byte_order_mark_beats_the_encoding_named_for_other_files(text, form):
    for encoding in (None, "windows-1250"):
        assert said(read(f"{text}\n".encode(form), encoding=encoding)) == " ".join(text.split())


def test_json_is_unicode_whatever_encoding_is_named():
    assert finals(FILES["vosk"], "windows-1250") == spans(WORDS)
    assert problems(FILES["vosk"].encode("cp1250"))[0][1] == "not valid UTF-8; save JSON in that encoding"


@pytest.mark.parametrize("name", ["news.ctm", "news.ctm.zst"], ids=["unpacked", "zstandard"])
def test_a_files_content_tells_its_compression_and_its_suffix_does_not(tmp_path, name):
    with xopen(tmp_path / name, "w", threads=0) as file:
        file.write(FILES["ctm"])
    (tmp_path / name).rename(tmp_path / "news.ctm.gz")
    assert spans(heard(entry.content for entry in read_file(tmp_path / "news.ctm.gz"))) == spans(WORDS)


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("words", [1, 500])
def test_a_record_in_a_pipe_is_read_before_any_more_arrives(indent, words):
    message = dialects.vosk(WORDS[:1] * words, True)
    outlet, inlet = os.pipe()
    os.set_blocking(outlet, False)  # so that to wait for more is to find the end of the input
    with os.fdopen(outlet, "rb") as source, os.fdopen(inlet, "w") as sink:
        records = json_records(read_blocks(source))
        for _ in range(3):
            print(json.dumps(message, indent=indent), file=sink, flush=True)
            assert parse_record(next(records)) == message


@pytest.mark.parametrize("indent", [None, 0, 2])
@pytest.mark.parametrize("in_array", [False, True])
@pytest.mark.parametrize("step", [3, 5000])
def test_records_and_their_line_numbers_do_not_depend_on_how_the_lines_arrive(indent, in_array, step):
    messages = [{"text": '}\n{"', "result": [{"word": "é"}] * count} for count in (0, 3000, 1, 2)]
    texts = [json.dumps(message, indent=indent, ensure_ascii=False) for message in messages]
    lines = ("[" + ",\n".join(texts) + "]" if in_array else "\n".join(texts)).split("\n")
    blocks = [Line(at + 1, "\n".join(lines[at : at + step])) for at in range(0, len(lines), step)]

    records = list(json_records(blocks))

    assert [parse_record(record) for record in records] == messages
    assert [record.number for record in records] == [
        1 + sum(text.count("\n") + 1 for text in texts[:count]) for count in range(4)
    ]


def test_a_pipes_records_come_in_the_batches_in_which_they_arrived():
    blocks = [Line(1, '{"a": 1}\n{"a": 2}'), Line(3, '{"a":'), Line(4, '3}\n{"a": 4}')]
    batches = [[(line.number, parse_record(line)["a"]) for line in batch] for batch in read_pipe(blocks, "")]
    assert batches == [[(1, 1), (2, 2)], [(3, 3), (5, 4)]]


def test_a_stray_zero_in_a_pipe_spoils_only_its_own_line():
    source = io.BytesIO(b'{"\0text": "a"}\n{"text": "b"}\n')
    assert [record.raw for record in json_records(read_blocks(source))] == [
        '{"\0text": "a"}',
        '{"text": "b"}',
    ]
