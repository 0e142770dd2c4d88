import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import virgule
from support.commands import ROOT, SAMPLES
from support.messages import committed_text, final, timed
from virgule import Hypothesis, InputError, Reader, Settings, SettingsError, Word, text_of

NEWS = "good evening heavy snow has closed roads across scotland thank you for watching"


def test_the_public_names_are_these():
    assert sorted(virgule.__all__) == (
        "Correction Glossary Hypothesis InputError ModelError Reader RestoredWord Restorer RunningText "
        "Script Session Settings SettingsError Update VirguleError Word text_of".split()
    )


def test_the_manuals_examples_run():
    page = (ROOT / "docs" / "library.md").read_text(encoding="utf-8")
    program = "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    program += "\nimport sys; assert not {'torch', 'transformers', 'faust'} & set(sys.modules)"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert done.stdout.startswith("Good evening")
    assert "0.1 Met " in done.stdout


def test_a_text_is_restored_in_one_call(restorer):
    text = restorer.restore(NEWS)
    assert text.startswith("Good evening")
    assert "Scotland. Thank you" in text


@pytest.mark.parametrize("text", ["", " \t\n", "? !"])
def test_no_words_are_no_error(restorer, text):
    assert restorer.restore(text) == ""


@pytest.mark.parametrize(
    "variant", [NEWS.upper(), f"\ufeff  {NEWS} \r\n", NEWS.replace(" ", "\t\N{NO-BREAK SPACE}")]
)
def test_case_and_white_space_in_the_input_make_no_difference(restorer, variant):
    assert restorer.restore(variant) == restorer.restore(NEWS)


def test_words_may_be_objects_dicts_or_strings_and_keep_their_fields(restorer):
    words = restorer.restore_words([Word("thank", 1, 2), {"word": "you", "id": 7}, "all"])
    assert [word.source for word in words] == [Word("thank", 1, 2), Word("you", extra={"id": 7}), Word("all")]


def test_a_pause_decides_where_the_sentence_ends(restorer):
    def restored(text):
        return text_of(restorer.restore_words(timed(text)))

    assert "today. " in restored("we finished the report today / / we start on the next one")
    assert "report. " in restored("we finished the report / / today we start on the next one")


def test_where_a_final_is_cut_is_no_reason_for_a_mark(restorer):
    def live(*parts):
        session = restorer.session()
        return committed_text([it for part in parts for it in session.push(final(part))] + session.close())

    words = timed("the council said that the old bridge will close")
    assert {live(words[:cut], words[cut:]) for cut in range(1, len(words))} == {live(words)}


def test_words_of_many_tokens_are_not_cut_off(restorer):
    words = ["polytetrafluoroethylene", "dziewięćdziesięciodziewięcioletni", "☕" * 40, "[SEP]", "</s>"] * 60
    restored = restorer.restore_words(words, Settings(style="basic"))
    assert [word.text.strip(".,?").lower() for word in restored] == [it.lower() for it in words]


def test_threads_may_share_a_restorer(restorer):
    texts = [NEWS[at:] for at in range(12)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(restorer.restore, texts)) == list(map(restorer.restore, texts))


def test_a_closed_session_refuses_more_words(restorer):
    session = restorer.session("tv3")
    session.close()
    assert session.close() == session.flush() == []
    with pytest.raises(InputError, match="'tv3' is closed"):
        session.push(final("more"))


def test_state_of_version_1_resumes_in_mid_sentence(restorer):
    session = restorer.resume((SAMPLES / "state" / "stream-v1.json").read_bytes())
    [update] = session.push(final(timed("snow has closed roads across wales", 3), close=True))

    assert (update.stream, update.seq, update.index, update.shift) == ("tv3", 4, 5, 300.6)
    assert update.origin.isoformat() == "2026-03-01T18:00:00+00:00"
    assert text_of(update.committed) == "roads across Wales."


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (b"{", "not valid JSON"),
        (b'{"version": 1}', "not a stream's saved state"),
        (b'{"version": 99}', "upgrade"),
    ],
)
def test_damaged_or_later_state_is_refused(restorer, saved, message):
    with pytest.raises(InputError, match=message):
        restorer.resume(saved)


@pytest.mark.parametrize(
    "settings",
    [
        {"language": "klingon"},
        {"language": "xx"},
        {"preset": "quick"},
        {"style": 3},
        {"max_words": 0},
        {"glossary": ["BBC"]},
    ],
)
def test_a_wrong_setting_is_refused(settings):
    with pytest.raises(SettingsError):
        Settings(**settings)


def test_objects_are_checked_as_json_is(restorer):
    with pytest.raises(InputError, match='"start" must be seconds'):
        Word("a", float("nan"))
    with pytest.raises(InputError, match="list of Word objects"):
        Hypothesis(["a"])
    with pytest.raises(InputError, match="cannot be written as JSON"):
        restorer.session().push(Hypothesis([Word("a", extra={"x": object()})]))


def test_the_reader_drops_repeats_but_not_a_new_run():
    lines = (SAMPLES / "messages" / "updates-v1.jsonl").read_bytes().splitlines()
    again = [json.dumps(json.loads(line) | {"run": "later"}) for line in lines]
    updates = list(filter(None, map(Reader().read, [*lines[:2], *lines, *again])))
    assert committed_text(updates) == "Good evening. Here is the news. Good evening. Here is the news."
