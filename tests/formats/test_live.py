"""What holds for the messages of every recogniser: headers, memory, errors and added formats."""

import copy
import json
import os
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from formats import dialects
from formats.dialects import LIVE, PHRASES, WORDS
from formats.listening import decoded, played, said
from support.commands import SAMPLES, error_line, virgule
from support.messages import final, partial, timed
from virgule import Word
from virgule.errors import InputError, SettingsError
from virgule.formats.live import decode
from virgule.formats.registry import check_format
from virgule.formats.trimming import trimmed
from virgule.wire import dump_json, hypothesis_to_json

HELLO, CAFE, BUSY = PHRASES
STARTED = {"type": "Metadata"}


def on_channel(words, index):
    return dialects.deepgram(words, True, channel_index=[index, 2])


def test_language_and_origin_headers_hold_for_channels_that_open_later():
    headers = {"Language": "pl", "origin": "2026-03-01T18:00:00Z"}
    [hypothesis] = decoded((STARTED, headers), on_channel(HELLO, 1))

    assert (hypothesis.stream, hypothesis.language, hypothesis.origin.hour) == ("news/2", "pl", 18)


def test_a_new_origin_starts_a_new_clock():
    first, second = ({"origin": f"2026-03-01T18:00:{seconds}Z"} for seconds in ("00", "30"))
    beat = {"message": "EndOfUtterance", "metadata": {"end_time": 12}}
    hypotheses = decoded((beat, first), (dialects.speechmatics(HELLO, True), second))

    assert [hypothesis.time for hypothesis in hypotheses] == [12, 1.1]


@pytest.mark.parametrize("ending", [(STARTED, {"close": ""}), {"close": True}], ids=["header", "hypothesis"])
def test_a_close_ends_every_channel_and_empties_the_memory(ending):
    memory = {}
    hypotheses = decoded(on_channel(HELLO, 0), on_channel(CAFE, 1), ending, format="deepgram", memory=memory)

    assert [hypothesis.stream for hypothesis in hypotheses if hypothesis.close] == ["news", "news/2"]
    assert memory == {}


def test_a_break_header_commits_the_partial_that_it_comes_with():
    stream = played(decoded((dialects.vosk(HELLO, False), {"break": "true"}), dialects.vosk(BUSY, True)))
    assert stream.text == "Good evening. Is it busy."


def test_a_bad_header_is_refused():
    with pytest.raises(InputError, match='the header "close" must be true or false'):
        decoded((STARTED, {"close": "soon"}))


def test_hypotheses_and_messages_that_say_nothing_need_no_memory():
    memory = {}
    decoded(*dialects.session("hypotheses"), STARTED, memory=memory)
    assert memory == {}


def test_a_hypothesis_is_understood_whatever_the_format_and_its_other_fields():
    message = dialects.hypotheses(HELLO, True) | {"text": "other words", "start": 0, "end": 1}
    assert said(decoded(message)) == said(decoded(message, format="vosk")) == "good evening"


def test_a_message_in_another_format_than_the_one_named_is_refused():
    with pytest.raises(InputError, match="looks like azure's, not vosk's"):
        decoded(dialects.azure(HELLO, True), format="vosk")


def test_a_new_kind_of_message_is_let_pass_if_the_format_is_named():
    assert decoded({"message": "SomethingNew"}, format="speechmatics") == []


def test_a_source_cannot_open_channels_without_end():
    with pytest.raises(InputError, match="more than 64 channels"):
        decoded(*(on_channel(HELLO, index) for index in range(65)))


@pytest.mark.parametrize("format", LIVE)
def test_a_shallow_copy_of_the_memory_keeps_its_old_state(format):
    memory = {}
    for message in dialects.session(format):
        shallow, deep = dict(memory), copy.deepcopy(memory)
        decode(message, "news", memory, headers={"language": "en"})
        assert shallow == deep


def test_a_recogniser_cannot_leave_text_unfinished_without_end():
    delta = {"type": "conversation.item.input_audio_transcription.delta", "delta": "so " * 40_000}
    segment = delta | {"type": delta["type"].replace("delta", "segment"), "start": 0, "end": 1}
    messages = [delta | {"item_id": "a"}, *[segment | {"item_id": "a", "text": delta["delta"]}] * 4]
    with pytest.raises(InputError, match="bytes are left unfinished; send a final"):
        decoded(*messages)


def test_the_first_version_of_the_memory_is_still_read():
    memory = json.loads((SAMPLES / "formats" / "memory-v1.json").read_text())
    hypotheses = decoded(dialects.sherpa_onnx(CAFE, False, 1), memory=memory)

    assert [(hypothesis.final, said([hypothesis]), hypothesis.language) for hypothesis in hypotheses] == [
        (True, "good evening", "en"),
        (False, "the café reopens today", "en"),
    ]


def test_a_later_version_of_the_memory_is_refused():
    with pytest.raises(InputError, match="upgrade"):
        decoded(STARTED, memory={"version": 2})


def _places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _places(value[key])


@pytest.mark.parametrize("format", LIVE)
@given(st.data(), st.sampled_from([None, -1, 1e300, True, "", "x", "nan", "é" * 999, [], [[]], {}, {"a": 1}]))
def test_a_message_with_any_field_spoiled_is_read_or_refused_with_the_memory_intact(format, data, junk):
    memory, message = {}, LIVE[format](CAFE, data.draw(st.booleans()), 1)
    decoded(LIVE[format](HELLO, False), memory=memory)
    before, places = copy.deepcopy(memory), list(_places(message))
    holder, key = places[data.draw(st.integers(0, len(places) - 1))]
    holder[key] = junk

    try:
        hypotheses = decode(message, "news", memory, data.draw(st.sampled_from([None, format])))
    except InputError:
        assert memory == before
    else:
        assert json.loads(dump_json(memory)) == memory
        assert played(hypotheses).session.close() == []


def test_an_unknown_format_is_refused_with_the_choices():
    with pytest.raises(SettingsError, match=r"no format 'vosc'; choose from: amazon, .*ctm.*vosk"):
        check_format("vosc", live=False)
    with pytest.raises(SettingsError, match="send them with `virgule feed`"):
        check_format("ctm", live=True)


ADDED = """
from virgule import Hypothesis, Word

def detect(message):
    return "heard" in message

def decode(message, stream, memory):
    yield Hypothesis([Word(word) for word in message["heard"]], stream=stream)

class Log:
    def __init__(self, stream):
        self.stream = stream

    @staticmethod
    def detect(head):
        return head[0].startswith("HEARD ")

    def read(self, line):
        yield Hypothesis([Word(word) for word in line.split()[1:]], stream=self.stream)

    def finish(self):
        return ()
"""


def test_another_package_can_add_formats_and_a_broken_one_does_no_harm(tmp_path):
    (tmp_path / "acme.py").write_text(ADDED)
    (about := tmp_path / "acme-1.0.dist-info").mkdir()
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: acme\nVersion: 1.0\n")
    (about / "entry_points.txt").write_text("[virgule.formats]\nacme = acme\nlog = acme:Log\nlost = gone\n")
    (tmp_path / "a").write_text('{"heard": ["good", "evening"]}\n')
    (tmp_path / "b").write_text("HEARD good evening\n")
    run = {"env": {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}, "cwd": tmp_path}

    done = virgule("punctuate", "a", "b", "--threads", 1, **run)

    assert (done.returncode, done.stdout) == (0, "Good evening.\n" * 2), done.stderr
    assert error_line(virgule("punctuate", "--from", "acme-2")).startswith("Error: there is no format")
    assert done.stderr == "Warning: the format lost (gone) is left out: No module named 'gone'\n"


@pytest.mark.parametrize("step", [8, 300])
@pytest.mark.parametrize("has_times", [True, False])
def test_an_endless_partial_is_trimmed_and_still_comes_out_once(has_times, step):
    words = timed(" ".join(f"w{number}" for number in range(1200)))
    words = words if has_times else [Word(word.word) for word in words]
    sent = list(trimmed([*(partial(words[:count]) for count in range(step, 1100, step)), final(words)]))

    assert max(len(hypothesis.words) for hypothesis in sent) <= 900
    assert played(sent).spoken == dialects.text(words)


def test_a_huge_final_is_cut_to_fit_a_record_and_short_ones_are_left_alone():
    words = [Word(f"w{number}", extra={"note": "x" * 950}) for number in range(2000)]
    sent = list(trimmed([partial(WORDS), final(WORDS), final(words, close=True)]))

    assert sent[:2] == [partial(WORDS), final(WORDS)]
    assert [word for hypothesis in sent[2:] for word in hypothesis.words] == words
    assert [hypothesis.close for hypothesis in sent[2:]] == [False, False, True]
    assert all(len(dump_json(hypothesis_to_json(hypothesis))) < 1_000_000 for hypothesis in sent)
