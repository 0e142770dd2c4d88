import json
import sys
from pathlib import Path

import pytest

from support.commands import SAMPLES, json_lines
from support.messages import timed
from support.models import Script
from support.speech import bare, prose, repunctuated
from virgule.replay.files import read_system_output
from virgule.wire import word_to_json

TEXT = "Good evening, all. Is it raining? It is."
SCRIPT = {"evening": ", ", "all": ". ", "raining": "? "}


def document(name, tokens):
    return {"id": name, "text": " ".join(tokens)}


def hypotheses(text):
    return [{"stream": "news", "words": [word_to_json(word)]} for word in timed(text)]


def error_of(done):
    assert done.exit_code == 1
    [line] = done.stderr.splitlines()
    return line


REFERENCES = {
    "text": TEXT,
    "corpus": json.dumps({"id": "other-name", "words": [{"word": token} for token in TEXT.split()]}),
    "srt": "1\n00:00:01,000 --> 00:00:02,000\nGood evening, all.\n\n"
    "2\n00:00:02,000 --> 00:00:04,000\n<i>Is it raining?</i>\nIt is.\n",
    "vtt": "WEBVTT\n\n00:01.000 --> 00:02.000\n<v Ann>Good evening, all.\n\n"
    "00:02.000 --> 00:04.000\nIs it raining?\nIt is.\n",
    "nlp": "token|speaker|ts|endTs|punctuation|case|tags\n"
    + "".join(
        f"{token.rstrip(',.?')}|0|||{token[-1] * (token[-1] in ',.?')}|LC|[]\n" for token in TEXT.split()
    ),
}


@pytest.mark.parametrize("reference", REFERENCES.values(), ids=REFERENCES)
def test_each_kind_of_reference_gives_the_same_score(figures, reference):
    result = figures("evaluate", "out", "--reference", "ref", ref=reference, out=TEXT.replace(",", ""))
    assert (result["words"], result["precision"], result["recall"], result["case_f1"]) == (8, 100, 75, 100)


def test_a_recognisers_mistakes_do_not_shift_the_marks(figures):
    result = figures(
        "evaluate", "out", "--reference", "ref", ref=TEXT, out="Evening, all. Is it um reigning? It is."
    )
    assert (result["f1"], result["words"], result["reference_words"], result["output_words"]) == (
        100,
        7,
        8,
        8,
    )


def test_of_a_recognisers_messages_only_the_last_word_counts(figures):
    def said(text, start, **fields):
        return {"words": [word_to_json(word) for word in timed(text, start)], **fields}

    first = said("Good evening, all.", 0)
    out = [said("Could even", 0, final=False), first, first, said("Is it raining? It is.", 2, final=False)]

    result = figures("evaluate", "out", "--reference", "ref", ref=TEXT, out=out)

    assert (result["f1"], result["output_words"]) == (100, 8)


def test_streams_without_their_reference_are_named_and_not_scored(run):
    news, sport, weather = (prose(300, seed) for seed in range(3))
    out = [document("news", news), document("sport", sport), document("weather", weather)]
    ref = [document("news", news), document("sport", prose(300, 7)), document("drama", weather)]

    done = run("evaluate", "out", "--reference", "ref", "--json", out=out, ref=ref)

    result = json.loads(done.stdout)
    assert (result["f1"], list(result["streams"])) == (100, ["news"])
    reasons = {left["stream"]: left["reason"] for left in result["unscored"]}
    assert reasons["sport"].startswith("its reference in ref is of other speech")
    assert (reasons["weather"], reasons["drama"]) == ("it has no reference", "out has no such stream")
    assert all(f"'{name}'" in done.stderr for name in reasons)


def test_files_of_one_programme_each_find_their_streams(figures):
    news, sport = prose(300), prose(300, 1)
    files = {
        "out": [document("one", news), document("two", sport)],
        "a": " ".join(sport),
        "b": " ".join(news),
    }

    result = figures("evaluate", "out", "--reference", "a", "b", **files)

    assert (result["f1"], result["words"], result["unscored"]) == (100, 600, [])
    assert "lenient" not in result


def test_stream_chooses_among_the_output_and_the_references(figures):
    both = [document("news", prose(300)), document("sport", prose(200, 1))]
    result = figures("evaluate", "out", "--reference", "ref", "--stream", "sp*", out=both, ref=both)
    assert (result["words"], result["unscored"]) == (200, [])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"out": TEXT, "ref": "Nothing, here. Matches any of those words at all."}, "is of other speech"),
        ({"out": TEXT, "ref": " ".join(bare(TEXT.split()))}, "has no punctuation"),
        ({"out": "", "ref": TEXT}, "out has no words"),
        ({"out": TEXT, "ref": "\n"}, "ref has no words"),
        ({"out": TEXT, "ref": '{"id": "a", "text": "Good."}\n{"id": '}, "ref: line 2: not valid JSON"),
        ({"out": '{"version": 9, "committed": []}', "ref": TEXT}, "out: line 1: an update of version 9"),
        ({"out": TEXT}, "ref: No such file"),
    ],
)
def test_what_cannot_be_scored_is_an_error_and_not_a_zero(run, files, message):
    assert message in error_of(run("evaluate", "out", "--reference", "ref", **files))


def test_the_output_may_come_after_the_reference(figures):
    assert (
        figures("evaluate", "--reference", "ref", "out", ref=TEXT, out=TEXT.replace(",", ""))["recall"] == 75
    )


@pytest.mark.parametrize(("least", "status"), [(85, 0), (86, 1)])
def test_fail_under_is_a_gate_that_still_prints_the_figures(run, least, status):
    done = run(
        "evaluate", "out", "--reference", "ref", "--fail-under", least, ref=TEXT, out=TEXT.replace(",", "")
    )
    assert (done.exit_code, "85.7" in done.stdout) == (status, True)


def test_fail_under_fails_where_no_mark_could_be_scored(run):
    done = run(
        "evaluate", "out", "--reference", "ref", "--fail-under", 1, ref="a b c d e f.", out="a b c d e"
    )
    assert "F1" in error_of(done)


@pytest.fixture
def compare(figures):
    reference = prose(4000)

    def compare(output, baseline):
        files = {"ref": reference, "out": output(reference), "old": baseline(reference)}
        texts = {name: " ".join(tokens) for name, tokens in files.items()}
        return figures("evaluate", "out", "--reference", "ref", "--baseline", "old", **texts)

    return compare


def test_a_system_has_no_gain_over_itself(compare):
    result = compare(*[lambda text: repunctuated(text, 0.3)] * 2)

    low, high = result["intervals"]["f1"]
    assert low < result["f1"] < high
    assert result["difference"]["f1"] == {"gain": 0, "interval": [0, 0]}


def test_equally_good_systems_are_not_told_apart(compare):
    result = compare(
        lambda text: repunctuated(text, 0.3, seed=1), lambda text: repunctuated(text, 0.3, seed=2)
    )
    low, high = result["difference"]["f1"]["interval"]
    assert low < 0 < high


def test_pairing_finds_a_gain_that_is_smaller_than_either_interval(compare):
    def better(reference):
        return [token if at % 25 else reference[at] for at, token in enumerate(repunctuated(reference, 0.3))]

    result = compare(better, lambda text: repunctuated(text, 0.3))

    assert result["intervals"]["f1"][0] < result["baseline"]["f1"]
    assert 0 < result["difference"]["f1"]["interval"][0] < result["difference"]["f1"]["gain"]


def test_the_interval_is_as_wide_as_theory_has_it(figures):
    # Half of 50 blocks are wholly right and half wholly wrong: 50 ± 1.96 × 50 / √50.
    words = [f"w{at}" for at in range(5000)]
    out = [word + ",."[at // 100 % 2] for at, word in enumerate(words)]

    result = figures("evaluate", "out", "--reference", "ref", ref=", ".join(words) + ",", out=" ".join(out))

    assert result["intervals"]["f1"] == pytest.approx([36.1, 63.9], abs=2)


def test_two_systems_are_compared_only_on_the_speech_that_both_have(figures):
    both = [document("news", prose(300)), document("sport", prose(200, 1))]

    result = figures(
        "evaluate", "out", "--reference", "ref", "--baseline", "old", ref=both, out=both, old=both[:1]
    )

    assert result["words"] == result["baseline"]["words"] == 300
    assert {"file": "out", "stream": "sport", "reason": "the other system lacks it"} in result["unscored"]


@pytest.mark.parametrize(("short", "whole"), [("out", "old"), ("old", "out")])
@pytest.mark.parametrize("lost", [(0, 400), (300, 700), (600, 1000)], ids=["start", "middle", "end"])
def test_a_part_of_a_programme_has_no_gain_over_the_whole(figures, short, whole, lost):
    reference, (first, last) = prose(1000), lost
    marked = reference[:first] + repunctuated(reference[first:last], 0.8) + reference[last:]
    files = {"ref": reference, whole: marked, short: marked[:first] + marked[last:]}
    texts = {name: " ".join(tokens) for name, tokens in files.items()}

    result = figures("evaluate", "out", "--reference", "ref", "--baseline", "old", **texts)

    assert result["words"] == result["baseline"]["words"] == 600
    assert result["difference"]["f1"] == {"gain": 0, "interval": [0, 0]}
    [stretch] = result["missing"]
    assert (stretch["file"], stretch["first_word"], stretch["last_word"]) == (short, first + 1, last)
    assert stretch["text"].startswith(" ".join(reference[first : first + 4]))


def test_parts_that_do_not_overlap_cannot_be_compared(run):
    text = prose(400)
    files = {"ref": " ".join(text), "out": " ".join(text[:150]), "old": " ".join(text[250:])}
    done = run("evaluate", "out", "--reference", "ref", "--baseline", "old", **files)
    assert "the other system lacks it" in error_of(done)


def test_a_programme_in_two_streams_lacks_nothing(figures):
    text = prose(400)
    out = [document("before", text[:200]), document("after", text[200:])]
    result = figures("evaluate", "out", "--reference", "ref", ref=" ".join(text), out=out)
    assert (result["words"], result["missing"]) == (400, [])


def test_display_text_is_scored_in_place_of_the_spoken_words(figures):
    shown = [("Um,", ""), ("it", "It"), ("cost", None), ("two", "£2.5 billion,"), ("point", ""), ("five", "")]
    shown += [("billion", ""), ("pounds,", ""), ("or", None), ("three", "3%."), ("percent.", "")]
    update = json_lines((SAMPLES / "messages" / "updates-v1.jsonl").read_text("utf-8"))[0]
    words = [
        {"word": text.strip(",."), "text": text, "score": 0.9}
        | ({} if display is None else {"display": display})
        for text, display in shown
    ]
    files = {"ref": "It cost £2.5 billion, or 3%.", "out": [update | {"committed": words, "pending": []}]}

    displayed = figures("evaluate", "out", "--reference", "ref", **files)
    spoken = figures("evaluate", "out", "--reference", "ref", "--spoken")

    names = "f1", "case_f1", "same_words", "words", "output_words"
    assert [displayed[name] for name in names] == [100, 100, 100, 6, 6]
    assert (spoken["output_words"], spoken["case_f1"]) == (11, 0)


@pytest.mark.parametrize(("language", "share"), [("es", 50), ("en", None)])
def test_spanish_question_marks_are_checked_for_their_opener(figures, language, share):
    text = "¿Viene? Pero, « ¿ cuándo, Ana? » Y usted? ¿Hoy no. Mañana?"
    result = figures("evaluate", "out", "--reference", "ref", "--language", language, ref=text, out=text)
    assert result["opened_questions"] == share


def test_updates_are_scored_with_their_live_behaviour_and_once_each(run, figures, use_model):
    use_model(Script(certainty=0.9, **SCRIPT))
    updates = run("replay", "in", **{"in": hypotheses("good evening all is it raining it is")}).stdout

    result = figures("evaluate", "out", "--reference", "ref", ref=TEXT, out=updates + updates)

    assert (result["f1"], result["case_f1"], result["output_words"]) == (100, 100, 8)
    assert result["live"]["delay_s"]["mean"] == pytest.approx(
        0.3 * result["live"]["delay_words"]["mean"], abs=1e-3
    )
    assert result["calibration"]["bins"][-1] == {"words": 7, "score": 0.9, "right": 1}
    assert result["source"]["configs"] == [json.loads(updates.splitlines()[0])["config"]]
    assert len(result["source"]["sha256"]) == len(result["references"][0]["sha256"]) == 64


def test_replay_sets_the_model_beside_the_files_own_marks(figures, use_model):
    use_model(Script(**SCRIPT))
    files = {"ref": TEXT, "out": hypotheses("Good evening all, is it raining. It is.")}

    result = figures("evaluate", "out", "--reference", "ref", "--replay", "--max-words", 3, **files)

    assert (result["f1"], round(result["baseline"]["f1"], 1)) == (100, 28.6)
    [setup] = result["source"]["setups"].values()
    assert (setup["model"], setup["max_words"]) == ("fake-1", 3)


def test_bare_words_are_no_baseline(figures, use_model):
    use_model(Script(**SCRIPT))
    result = figures(
        "evaluate", "out", "--reference", "ref", "--replay", ref=TEXT, out=" ".join(bare(TEXT.split()))
    )
    assert (result["f1"], "baseline" in result) == (100, False)


def test_the_sweep_tries_ever_longer_waits_on_an_excerpt(figures, use_model):
    use_model()
    text = " ".join(prose(400))

    sweep = figures("evaluate", "out", "--reference", "ref", "--sweep", 100, ref=text, out=text)["sweep"]

    delays = {point["options"]: point["delay_words"]["mean"] for point in sweep["points"]}
    assert sweep["words"] == 100
    assert (
        delays["--max-words 1"]
        <= 1
        < delays["--preset live"]
        < delays["--preset careful"]
        < delays["--preset offline"]
    )


@pytest.mark.parametrize(
    ("style", "f1", "exact_f1"), [("full", 66.7, 0), ("basic", 66.7, 66.7), ("speech", 100, 100)]
)
def test_style_rewrites_the_references(figures, style, f1, exact_f1):
    files = {"ref": "We, uh, won: it is over!", "out": "We uh won, it is over."}
    result = figures("evaluate", "out", "--reference", "ref", "--style", style, **files)
    assert (round(result["f1"], 1), round(result["exact_f1"], 1)) == (f1, exact_f1)


def test_names_cannot_steer_the_terminal(run):
    out = [document("news", TEXT.split()), document("\x1b[2Jevil", ["Hello."])]
    done = run("evaluate", "out", "--reference", "ref", out=out, ref=[out[0], document("x", ["Hi."])])
    assert "\\x1b[2Jevil" in done.stderr


def test_the_text_is_scored_as_it_aired_unless_its_corrections_are_asked_for(figures):
    def words(text):
        return [{"word": word.strip(",.?").lower(), "text": word, "score": 1.0} for word in text.split()]

    sample = json_lines((SAMPLES / "messages" / "updates-v1.jsonl").read_text())[0] | {"pending": []}
    correction = {"index": 2, "replaces": 1, "words": words("to all.")}
    out = [
        sample | {"seq": 0, "index": 0, "committed": words("Good evening, tall")},
        sample
        | {"seq": 1, "index": 3, "committed": words("Is it raining? It is."), "corrections": [correction]},
    ]
    aired = figures("evaluate", "out", "--reference", "ref", out=out, ref=TEXT.replace("all", "to all"))
    corrected = figures("evaluate", "out", "--reference", "ref", "--corrected")

    assert (aired["output_words"], aired["corrected"], aired["same_words"]) == (8, False, 87.5)
    assert (corrected["output_words"], corrected["f1"], corrected["same_words"]) == (9, 100, 100)


def test_without_the_extra_html_says_so_in_one_line(run, monkeypatch):
    monkeypatch.delitem(sys.modules, "virgule.scoring.report", raising=False)
    monkeypatch.setitem(sys.modules, "jinja2", None)

    assert "eval extra" in error_of(
        run("evaluate", "out", "--reference", "ref", "--html", "page", ref=TEXT, out=TEXT)
    )
    assert run("evaluate", "out", "--reference", "ref").exit_code == 0


def test_the_report_never_overwrites_an_input(run):
    assert "would replace the input" in error_of(
        run("evaluate", "out", "--reference", "ref", "--html", "./ref", ref=TEXT, out=TEXT)
    )
    assert Path("ref").read_text() == TEXT


def test_every_figure_of_version_1_is_still_given(figures):
    def names(value, path=""):
        own = value.items() if isinstance(value, dict) else ()
        return {path}.union(*(names(inner, f"{path}/{name}") for name, inner in own))

    folder = SAMPLES / "evaluation"
    stored = json.loads((folder / "figures-v1.json").read_text())
    result = figures("evaluate", folder / "range-v1.jsonl", "--reference", folder / "reference.txt")

    assert names(stored) <= names(result)
    assert [result[name] for name in ("version", "f1", "kappa", "live")] == [
        stored[name] for name in ("version", "f1", "kappa", "live")
    ]


@pytest.mark.parametrize(
    "saved",
    [
        json.dumps,
        lambda updates: json.dumps(updates, indent=2),
        lambda updates: "\n".join(json.dumps(update, indent=2) for update in updates),
        lambda updates: "\n".join(["# last night", *map(json.dumps, updates)]),
    ],
    ids=["array", "indented array", "indented", "comment"],
)
def test_updates_are_read_however_they_were_saved(tmp_path, saved):
    sample = SAMPLES / "messages" / "updates-v1.jsonl"
    (tmp_path / "saved").write_text(saved(json_lines(sample.read_text("utf-8"))))

    streams = read_system_output(tmp_path / "saved").streams

    assert any(own.words for own in streams.values())
    assert {name: own.words for name, own in streams.items()} == {
        name: own.words for name, own in read_system_output(sample).streams.items()
    }


@pytest.mark.parametrize("command", ["evaluate out --reference ref", "replay out"])
def test_a_second_model_is_refused_and_not_ignored(run, command):
    done = run(*command.split(), "--model", "fast", "--model", "accurate", out=TEXT, ref=TEXT)
    assert (done.exit_code, "--model is given more than once" in done.stderr) == (2, True)
