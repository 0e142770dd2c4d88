"""Files read as documents."""

import json

import pytest

from virgule.errors import InputError
from virgule_training.data.corpus import read_documents
from virgule_training.data.document import Document


def test_each_document_of_a_corpus_is_read_as_columns(tmp_path):
    words = [
        {"word": "Cafe\u0301?", "start": 1, "end": "1.5", "speaker": "A"},
        {"word": "Yes,", "speaker": "B"},
        {"word": "please.", "speaker": "B"},
    ]
    records = [{"id": 7, "words": words}, {"text": "NO--NEVER.\nWHY?", "cased": False}]
    (tmp_path / "a").write_text("\n".join(map(json.dumps, records)), "utf-16")
    times = [(1, 1.5), (None, None), (None, None)]

    assert read_documents(tmp_path / "a") == [
        Document(["Café?", "Yes,", "please."], {0, 1}, times, True, "7", ["A", "B", "B"]),
        Document(["NO--", "NEVER.", "WHY?"], {0, 2}, cased=False),
    ]


@pytest.mark.parametrize(("text", "cased"), [("Hi there.", True), ("hi there.", False), ("HI McCOY.", False)])
def test_plain_text_is_one_document_whose_capitals_count_if_it_has_both_cases(tmp_path, text, cased):
    (tmp_path / "a").write_text(f"{text}\n\n42\n")
    assert read_documents(tmp_path / "a") == [Document([*text.split(), "42"], {0, 2}, cased=cased)]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ('{"text": "Hi', "not valid JSON"),
        ('{"txt": "Hi."}', "a document needs"),
        ('{"words": ["Hi."]}', "word 1: must be an object"),
        ('{"words": [{"word": "Hi.", "start": "0:01"}]}', "'0:01' is not a number"),
        ('{"text": "Hi.", "cased": "no"}', '"cased" must be true or false'),
    ],
)
def test_a_bad_document_is_named_by_its_line(tmp_path, line, reason):
    (tmp_path / "a").write_text('{"text": "Hi."}\n\n' + line)
    with pytest.raises(InputError, match=f"/a line 3: {reason}"):
        read_documents(tmp_path / "a")


@pytest.mark.parametrize(
    "content",
    [
        "0:00:01.000,0:00:02.000\nGood evening.\n\n0:00:02.000,0:00:03.000\nIt snows.\n",
        "[00:01.00]Good evening.\n[00:02.00]It snows.\n",
        "start\tend\ttext\n1000\t2000\tGood evening.\n2000\t3000\tIt snows.\n",
    ],
    ids=["sbv", "lrc", "tsv"],
)
def test_the_times_of_timed_text_are_not_learnt_as_words(content, tmp_path):
    (tmp_path / "a").write_text(content)
    [document] = read_documents(tmp_path / "a")
    assert document.tokens == ["Good", "evening.", "It", "snows."]
