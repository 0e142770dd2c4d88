import json
import re
from dataclasses import replace

import jsonschema
import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.commands import ROOT, SAMPLES, json_lines, virgule
from support.messages import Live, committed_text
from support.models import Chaos, Script
from virgule import Hypothesis, InputError, Reader, RestoredWord, Word, text_of
from virgule.pipeline.intake import read_message
from virgule.wire import (
    PlainHypothesis,
    hypothesis_from_json,
    hypothesis_to_json,
    load_json,
    restored_from_json,
    restored_to_json,
    update_from_json,
    update_to_json,
)

SCHEMAS = {
    name: json.loads((ROOT / f"docs/schema/{name}.json").read_bytes()) for name in ("hypothesis", "update")
}


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (b'{"words": [', "not valid JSON"),
        (b'{"words": [{"word": "\xe9t\xe9"}]}', "not valid UTF-8"),
        (b'{"time": NaN}', "not valid JSON"),
        (b"[" * 5000, "not valid JSON"),
        (b"[1]", "must be a JSON object"),
        (b'{"text": "hello"}', 'needs "words"'),
        (b'{"words": "hello"}', '"words" must be a list'),
        (b'{"words": ["hello"]}', "word 1: must be an object"),
        (b'{"words": [{"word": "a"}, {"word": 7}]}', 'word 2: "word" must be a string, not 7'),
        (b'{"words": [{"word": "a", "start": -1}]}', '"start" must be seconds'),
        (b'{"words": [{"word": "a", "end": "NaN"}]}', '"end" must be seconds'),
        (b'{"words": [{"word": "a", "end": true}]}', '"end" must be seconds'),
        (b'{"words": [{"word": "a", "confidence": "high"}]}', '"confidence" must be a finite number'),
        (b'{"words": [{"word": "a", "speaker": []}]}', '"speaker" must be a string'),
        (b'{"words": [{"word": "a", "stable": 1}]}', '"stable" must be true or false'),
        (b'{"words": [{"word": "%s"}]}' % (b"a" * 1001), "the limit is 1000"),
        (b'{"words": [{"word": "a", "note": "%s"}]}' % (b"a" * 1000), "the limit is 1000"),
        (b'{"words": [{"word": "a", "x": %s}]}' % (b"[" * 17 + b"]" * 17), "nested too deeply"),
        (b'{"time": 1772388000000}', '"time" must be seconds'),
        (b'{"final": "yes"}', '"final" must be true or false'),
        (b'{"close": 1}', '"close" must be true or false'),
        (b'{"time": 1, "stream": 4}', '"stream" must be a string'),
        (b'{"time": 1, "stream": ""}', '"stream" is empty'),
        (b'{"language": "en\\nfr"}', '"language" must be a tag'),
        (b'{"origin": "teatime"}', 'is no "origin"'),
        (b'{"origin": "2026-03-01T18:00:00"}', "with its zone"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_a_bad_hypothesis_gets_one_line_that_names_the_cause(record, message):
    with pytest.raises(InputError, match=re.escape(message)) as raised:
        hypothesis_from_json(load_json(record))
    assert len(str(raised.value).splitlines()) == 1


anything = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 2**63 - 1) | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=3,
)
seconds = st.floats(0, 1e10) | st.integers(0, 9)
odd_word = st.fixed_dictionaries(
    {"word": st.text("ab?[(. ", max_size=3)},
    optional={
        "start": seconds | st.none(),
        "end": seconds,
        "speaker": st.integers(0, 1),
        "join": anything,
        "x": anything,
    },
)
odd_hypothesis = st.fixed_dictionaries(
    {"words": st.lists(odd_word, max_size=5)},
    optional={
        "time": seconds,
        "final": st.booleans(),
        "break": st.booleans(),
        "language": st.sampled_from(["en", "fr", "de"]),
        "origin": st.datetimes().map(lambda it: f"{it.isoformat()}Z"),
    },
)


@given(st.lists(odd_hypothesis | anything, max_size=15))
def test_any_messages_are_either_refused_or_give_valid_updates(records):
    live = Live(Chaos())
    for record in records:
        saved = live.session.save()
        try:
            live.push(json.dumps(record))
        except InputError:
            assert live.session.save() == saved
        live.reload()
    for update in live.close().updates:
        assert update_from_json(update_to_json(update)) == update


def test_a_words_own_fields_pass_through_untouched():
    word = {
        "word": " Hello,",
        "start": 1,
        "end": None,
        "confidence": -0.4,
        "speaker": 2,
        "alts": [{"a": None}],
    }
    [update] = Live(Chaos()).push({"words": [word | {"join": True}], "close": True, "unknown": 1}).updates
    [restored] = update_to_json(update)["committed"]
    assert {name: restored[name] for name in word} == word
    assert "join" not in restored


def test_real_output_fits_the_schema_and_has_no_field_that_it_lacks():
    hypotheses = (SAMPLES / "messages" / "hypotheses-v1.jsonl").read_text(encoding="utf-8")
    done = virgule("stream", stdin=hypotheses)
    updates = json_lines(done.stdout)

    assert done.returncode == 0
    for hypothesis in json_lines(hypotheses):
        jsonschema.validate(hypothesis, SCHEMAS["hypothesis"])
        jsonschema.validate(hypothesis_to_json(hypothesis_from_json(hypothesis)), SCHEMAS["hypothesis"])
    for update in updates:
        jsonschema.validate(update, SCHEMAS["update"])
    assert {name for update in updates for name in update} == set(SCHEMAS["update"]["properties"])
    words = [word["word"] for update in updates for word in update["committed"]]
    assert words == "good evening here is the news heavy snow".split()


def test_the_manuals_examples_fit_the_schemas():
    page = (ROOT / "docs" / "messages.md").read_text(encoding="utf-8")
    for example, schema in zip(
        re.findall(r"```json\n(.*?)```", page, re.DOTALL), SCHEMAS.values(), strict=True
    ):
        jsonschema.validate(json.loads(example), schema)


def test_updates_of_version_1_read_back_whole():
    for record in json_lines((SAMPLES / "messages" / "updates-v1.jsonl").read_text(encoding="utf-8")):
        assert update_to_json(update_from_json(record)) == record


def test_display_text_and_a_speakers_name_read_back_and_are_absent_unless_set():
    word = RestoredWord(Word("two", speaker=1), "two", 0.5)
    styled = replace(word, display="", speaker_name="Ana")
    assert restored_to_json(word) == {"word": "two", "speaker": 1, "text": "two", "score": 0.5}
    assert restored_to_json(styled) == restored_to_json(word) | {"display": "", "speaker_name": "Ana"}
    assert restored_from_json(restored_to_json(styled)) == styled


def test_running_text_shows_display_and_leaves_no_gap_for_a_hidden_word():
    words = [("Um", "", False), ("twenty", "21", True), ("one", "", False), ("ex-", None, True)]
    words += [("pats", None, False), ("uh", "", False)]
    restored = [RestoredWord(Word(text), text, 1, join=join, display=shown) for text, shown, join in words]
    assert text_of(restored) == "21 ex-pats"


def test_a_reader_tells_a_second_piped_programme_from_a_repeat_of_the_first():
    first, second = (
        Live(Script()).speak(f"good evening {rest}").close().updates for rest in ("all", "to you")
    )
    reader = Reader()
    read = filter(None, map(reader.read, [*first, *first, *second]))
    assert committed_text(read) == "Good evening all. Good evening to you."


@pytest.mark.parametrize(
    "message",
    [
        '{"words": [{"word": "a", "start": 1, "end": 1.5, "id": [1], "speaker": 2}], "final": false}',
        '{"time": 2.5, "language": "en-GB", "origin": "2026-03-01T18:00:00Z"}',
        '{"words": [], "break": true, "stream": "other"}',
    ],
)
def test_the_short_way_in_reads_a_hypothesis_as_the_long_way_does(message):
    plain = read_message(0, message, b"news").content
    assert isinstance(plain, PlainHypothesis)
    assert Hypothesis(**msgspec.structs.asdict(plain)) == hypothesis_from_json(json.loads(message), "news")
