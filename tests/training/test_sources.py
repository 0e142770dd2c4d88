"""Reading text, subtitles and the corpus format, and timing them from saved hypotheses."""

import gzip
import re
import unicodedata

import pytest

from support.messages import timed
from support.training import write_lines
from virgule.errors import InputError
from virgule_training.data.archive import Archive
from virgule_training.data.corpus import read_documents
from virgule_training.data.document import Document
from virgule_training.data.recognised import align_with_recording, as_recognised, heard_times
from virgule_training.recipe import Source

SRT = """1
00:00:01,000 --> 00:00:03,000
<i>Good evening.</i> The minister
[papers rustle]

2
00:00:03,000 --> 00:00:05,000
has resigned.
- Why?

3
00:00:05,000 --> 00:00:07,000
>> ANNA: Nobody knows. (LAUGHTER) ♪
"""
VTT = """WEBVTT

NOTE checked

00:01.000 --> 00:03.000 align:start
<v Tom>Good evening. The minister

00:03.000 --> 00:05.000
<v Tom>has resigned.</v> <v Jo>Why?

00:05.000 --> 00:07.000
<v Anna>Nobody knows.
"""
TEXT = "Good evening. The minister has resigned.\nWhy?\n\nNobody knows.\n"
TOKENS = TEXT.split()
HEARD = "good evening / the minister has resigned / why nobody knows"


def hypotheses(text, **fields):
    """Each word as a wrong partial and then a final, and the last final twice."""
    messages = []
    for word in timed(text):
        times = {"start": word.start, "end": word.end}
        messages.append({"final": False, "words": [{"word": "um", **times}], **fields})
        messages.append({"words": [{"word": word.word, **times}], **fields})
    return [*messages, messages[-1]]


def spans(text):
    return [(word.start, word.end) for word in timed(text)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", TEXT.encode()),
        ("a.txt", TEXT.replace("\n", "\r\n").encode("utf-16")),
        ("a.srt", SRT.encode()),
        ("a.srt.gz", gzip.compress(SRT.replace("\n", "\r\n").encode("utf-8-sig"), mtime=0)),
        ("subtitles", SRT.encode()),
        ("a.vtt", VTT.encode()),
        ("a.jsonl", b'\n{"text": "Good evening. The minister has resigned.\\nWhy?\\nNobody knows."}\n'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_format_gives_the_same_words_and_turns(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    [document] = read_documents(tmp_path / name)
    assert (document.tokens, document.line_starts) == (TOKENS, {0, 6, 7})
    assert (document.times, document.cased) == (None, True)


@pytest.mark.parametrize("text", ["GOOD EVENING, MR McDONALD.", "good evening."])
def test_text_in_one_case_teaches_no_capitals(text, tmp_path):
    (tmp_path / "a.txt").write_text(text)
    assert not read_documents(tmp_path / "a.txt")[0].cased


def test_one_encoding_covers_a_folder_of_old_and_new_files(tmp_path):
    text = "Późny pociąg już czeka."
    (tmp_path / "1.txt").write_bytes(text.encode("cp1250"))
    (tmp_path / "2.txt").write_bytes(text.encode("utf-16"))
    (tmp_path / "3.txt").write_bytes(unicodedata.normalize("NFD", text).encode("utf-8-sig"))
    (tmp_path / "4.txt").write_bytes(b"")
    documents = Archive(tmp_path, "cp1250").read(Source(path="*.txt", language="pl"))
    assert [document.tokens for document in documents] == [text.split()] * 3


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", b'{"text": "Hi."}\n\n{"text": "Hi', "a.jsonl line 3: not valid JSON"),
        ("a.jsonl", b'{"text": "Hi."}\n{"txt": "Hi."}', 'a.jsonl line 2: a document needs a list of "words"'),
        ("a.jsonl", b'{"words": ["Hi."]}', "a.jsonl line 1: word 1: must be an object"),
        (
            "a.jsonl",
            b'{"words": [{"word": "Hi.", "start": "0:01"}]}',
            "a.jsonl line 1: '0:01' is not a number",
        ),
        ("a.jsonl", b'{"text": "Hi.", "cased": "no"}', 'a.jsonl line 1: "cased" must be true or false'),
        ("a.txt", b"Fine.\nCaf\xe9.", "a.txt line 2: not valid UTF-8"),
        (
            "a.srt",
            SRT.replace("00:00:03,000 -->", "00:0x:03 -->").encode(),
            "a.srt line 7: not a cue's times",
        ),
        ("a.txt.gz", gzip.compress(TEXT.encode(), mtime=0)[:-12], "a.txt.gz: damaged or cut short"),
        ("a.wav", b"RIFF\x24\0\0\0WAVEfmt \x10\0\0\0", "a.wav: not a text file"),
        ("a.txt", b" \n", "a.txt has no words"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_line(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError) as raised:
        Archive(tmp_path).read(Source(path=name, language="en"))
    assert str(raised.value).startswith(f"{tmp_path}/{message}")


def test_subtitles_take_their_times_from_the_recording_of_the_same_name(tmp_path, capsys):
    (tmp_path / "asr").mkdir()
    (tmp_path / "monday.srt").write_text(SRT, encoding="utf-8")
    (tmp_path / "tuesday.srt").write_text(SRT, encoding="utf-8")
    write_lines(tmp_path / "asr/monday.jsonl", hypotheses(HEARD))
    source = Source(path="*.srt", language="en", hypotheses="asr")
    assert [document.times for document in Archive(tmp_path).read(source)] == [spans(HEARD), None]
    assert re.search(r"has no hypotheses for 1 of 2 files, such as .*tuesday\.srt", capsys.readouterr().err)
    write_lines(tmp_path / "asr/tuesday.jsonl", hypotheses(f"/ / {HEARD}"))
    assert [document.times for document in Archive(tmp_path).read(source)] == [
        spans(HEARD),
        spans(f"/ / {HEARD}"),
    ]


def test_documents_are_matched_to_streams_by_id(tmp_path):
    write_lines(tmp_path / "a.jsonl", [{"id": "x", "text": "Yes, please."}, {"id": "y", "text": "No."}])
    write_lines(
        tmp_path / "asr.jsonl", hypotheses("/ no", stream="y") + hypotheses("yes / please", stream="x")
    )
    documents = Archive(tmp_path).read(Source(path="a.jsonl", language="en", hypotheses="asr.jsonl"))
    assert [document.times for document in documents] == [spans("yes / please"), spans("/ no")]


@pytest.mark.parametrize(
    ("messages", "problem"),
    [
        (hypotheses("and now the weather for the north and the west"), "is it the same programme"),
        ([{"words": [{"word": "good"}]}], "has no final words with times"),
        ([*hypotheses("good"), {"words": "evening"}], r"asr\.jsonl line 4: "),
    ],
)
def test_hypotheses_that_cannot_time_the_text_are_refused(messages, problem, tmp_path):
    (tmp_path / "a.txt").write_text(TEXT)
    write_lines(tmp_path / "asr.jsonl", messages)
    with pytest.raises(InputError, match=problem):
        Archive(tmp_path).read(Source(path="a.txt", language="en", hypotheses="asr.jsonl"))


@pytest.mark.parametrize(
    ("written", "heard", "starts"),
    [
        ("Où est-il ? Ici.", "où est-il / ici", [0.0, 0.3, None, 1.1]),
        ("Ask Mr. Smyth now.", "ask mr smith now", [0.0, 0.3, 0.6, 0.9]),
        ("It is over now.", "it is you know over now", [0.0, None, 1.2, 1.5]),
        ("It is all over.", "it is over", [0.0, 0.3, None, 0.6]),
    ],
    ids=["a lone mark", "a misheard word", "words left out are no pause", "a word not heard"],
)
def test_alignment(written, heard, starts):
    transcript = Document.from_text(written)
    times = heard_times(transcript, align_with_recording(transcript, timed(heard), "en"))
    assert [start for start, _ in times] == starts


@pytest.mark.parametrize(
    ("written", "heard", "expected"),
    [
        ("Ask Anna Smyth. Then go.", "ask anna smith then go", "Ask Anna *Smith. Then go."),
        ("We won it. They lost.", "we won they lost", "We won. They lost."),
        ("So we, uh, won today.", "so we won today", "So we won today."),
        ("We won. They lost.", "we won um [noise] they lost", "We won. *um They lost."),
        ("Dijo : « ¿ Qué hay ? »", "dijo que hay", "Dijo: *«¿Que hay?»"),
    ],
    ids=["misheard", "a sentence's last word unheard", "a filler unheard", "a word added", "lone marks"],
)
def test_a_recognisers_words_take_the_transcripts_marks(written, heard, expected):
    transcript = Document.from_text(written)
    [document] = as_recognised(transcript, align_with_recording(transcript, timed(heard), "en"), "en")
    assert [
        "*" * (at in document.misheard) + token for at, token in enumerate(document.tokens)
    ] == expected.split()
    assert document.times == [(word.start, word.end) for word in timed(heard) if word.word != "[noise]"]


def test_speech_that_the_transcript_leaves_out_is_not_learnt_from():
    advert = " ".join(f"buy{at}" for at in range(20))
    transcript = Document.from_text("The minister has resigned.\nNobody knows why.")
    heard = timed(f"the minster has resigned {advert} nobody knows why")

    first, second = as_recognised(transcript, align_with_recording(transcript, heard, "en"), "en")

    assert (first.tokens, second.tokens) == (
        ["The", "minster", "has", "resigned."],
        ["Nobody", "knows", "why."],
    )
    assert [edit for edit in first.edits if edit.said != edit.heard] == [("minister", "minster")]
