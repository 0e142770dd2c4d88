"""Replays of files, and the comparison with what went on air. test_replay_from_kafka.py has the broker."""

import json
import math
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import count, islice
from pathlib import Path

import pytest

from support.commands import SAMPLES, json_lines
from support.messages import committed_text, final, job_of, timed
from support.models import Chaos, Script
from support.speech import bare, prose
from virgule import Reader, Settings
from virgule.config import Profile, Profiles
from virgule.formats.files import read_lines
from virgule.kafka.history import Notice, RecordedInput, RecordedUpdate, parse_time
from virgule.messages import Correction, RestoredWord, Word
from virgule.pipe import Pipe
from virgule.pipeline.processor import Job, Processor
from virgule.pipeline.stream_configs import StreamConfigs
from virgule.replay import comparison
from virgule.replay.comparison import Comparison
from virgule.replay.replay import Replayed, replay
from virgule.replay.saved import read_saved, saving
from virgule.wire import dump_json, hypothesis_to_json, update_to_json

SAMPLE = SAMPLES / "evaluation" / "range-v1.jsonl"


def setups_of(model=None, **settings):
    return StreamConfigs(Profiles(Profile(Settings(**settings))), lambda _: model or Chaos())


def speech(words, stream="news"):
    spoken = [final([word], stream=stream) for word in timed(" ".join(bare(prose(words))))]
    return [*spoken, final([], stream=stream, close=True)]


def on_air(hypotheses, *, flush_after=None, cause="idle", first=0, start=0, end=None, **settings):
    """The events of a range from `start` to `end` that is read from `first`, as a worker would leave them."""
    engine, events = Processor(setups_of(**settings)), []
    for offset, hypothesis in enumerate(hypotheses[:end]):
        jobs = [job_of(hypothesis, offset, f"0-{offset}")]
        if cause == "overload" and flush_after - 10 < offset <= flush_after:
            jobs[0].cause = cause
        jobs += [Job(hypothesis.stream, cause=cause)] * (offset == flush_after)
        updates = engine.run(jobs)
        if offset >= first:
            events.append(
                RecordedInput(0, offset, None, dump_json(hypothesis_to_json(hypothesis)), {}, offset < start)
            )
            events += [RecordedUpdate(0, update, offset < start) for update in updates]
    return events


def save(events, path):
    with path.open("wb") as file:
        list(saving(events, file))


@pytest.fixture
def replayed(figures, use_model, tmp_path):
    use_model()

    def replayed(events, *options):
        save(events, tmp_path / "range")
        return figures("replay", "range", *options)

    return replayed


def test_a_file_gives_the_updates_that_the_pipe_does(run, use_model):
    model = use_model()
    messages = [
        hypothesis_to_json(it) for pair in zip(speech(300), speech(300, "sport"), strict=True) for it in pair
    ]

    done = run("replay", "in", **{"in": messages})

    with Path("in").open("rb") as file:
        piped = [
            update_to_json(it)
            for batch in Pipe(setups_of(model)).run([list(read_lines(file))], live=False)
            for it in batch
        ]
    assert (done.exit_code, done.stderr) == (0, "")
    assert json_lines(done.stdout) == piped


def test_with_the_live_settings_nothing_differs(replayed):
    result = replayed(on_air(speech(700)))
    assert (result["compared_words"], result["uncompared_words"], result["causes"], result["f1"]) == (
        700,
        0,
        {},
        100,
    )


@pytest.mark.parametrize("cause", ["idle", "expired", "overload"])
def test_what_the_clock_did_on_air_is_named_as_the_cause(replayed, cause):
    result = replayed(on_air(speech(120), flush_after=60, cause=cause))

    assert list(result["causes"]) == [cause]
    assert min(it["offset"] for it in result["differences"]) > 50
    assert all(it["live"] != it["replayed"] for it in result["differences"])


def test_other_settings_are_named_as_the_cause_with_only_a_few_examples(replayed, run):
    result = replayed(on_air(speech(300)), "--max-words", 1)
    told = run("replay", "range", "--max-words", 1).stderr

    assert list(result["causes"]) == ["settings"]
    assert told.count("(settings)") == 10 < len(result["differences"])
    assert f"it ran {result['live_configs'][0]}, and the replay {next(iter(result['setups']))}" in told


def test_a_start_in_mid_stream_is_named_as_the_cause(replayed):
    assert list(replayed(on_air(speech(200), first=100, start=100))["causes"]) == ["warm-up"]


def test_the_warm_up_gives_context_but_no_output(replayed, run):
    events = on_air(speech(200), start=100)
    result = replayed(events)

    updates = list(map(Reader().read, json_lines(run("replay", "range").stdout)))
    assert result["causes"] == {}
    assert committed_text(updates) == committed_text(
        it.update for it in events if isinstance(it, RecordedUpdate) and not it.warm_up
    )


def test_words_pending_at_the_end_of_the_range_come_out_but_are_no_difference(replayed):
    result = replayed(on_air(speech(200), end=100))
    assert (result["words"], result["causes"]) == (100, {})
    assert result["compared_words"] == 100 - result["uncompared_words"] < 100


@pytest.mark.parametrize("which", [100, -1])
def test_a_change_with_no_known_cause_is_still_reported(replayed, which):
    events = on_air(speech(300))
    at = [at for at, it in enumerate(events) if isinstance(it, RecordedUpdate) and it.update.committed][which]
    lost = events[at].update
    events[at] = RecordedUpdate(0, replace(lost, committed=[]))

    [difference] = replayed(events)["differences"]

    assert (difference["live"], difference["replayed"], difference["cause"]) == (
        "",
        committed_text([lost]),
        "unknown",
    )


def test_output_comes_before_the_input_ends():
    endless = (RecordedInput(0, at, b"news", b'{"words": [{"word": "on"}]}', {}) for at in count())
    batches = list(islice(replay(endless, setups_of(Script())), 2))
    assert all(isinstance(it, Replayed) for it in batches[1])
    assert batches[1]


def test_words_that_never_went_on_air_are_not_held_for_ever(monkeypatch):
    monkeypatch.setattr(comparison, "_HELD_WORDS", 100)
    unaired = Comparison()
    for outcomes in replay(
        [it for it in on_air(speech(1500)) if isinstance(it, RecordedInput)], setups_of(Script())
    ):
        unaired.add(outcomes)
    assert unaired.uncompared >= 1400


def test_a_bad_record_is_reported_and_the_rest_replayed(run, use_model, tmp_path):
    use_model()
    events = [it._replace(offset=2 * it.offset) for it in on_air(speech(5)) if isinstance(it, RecordedInput)]
    events.insert(1, RecordedInput(0, 1, b"news", b"\xff", {}))
    save(events, tmp_path / "range")

    done = run("replay", "range", "--json")

    assert (done.exit_code, json.loads(done.stdout)["words"]) == (1, 5)
    assert done.stderr.startswith("partition 0 offset 1: not valid UTF-8")


def test_a_stream_is_chosen_by_the_name_that_the_worker_reads_in_its_records(replayed):
    segment = {"start": 0.0, "end": 1.0, "text": " good evening", "avg_logprob": math.nan}
    from_whisper = json.dumps({"stream": "news", "segments": [segment]}).encode()
    events = [RecordedInput(0, 0, b"studio", from_whisper, {})]

    assert replayed(events, "--stream", "news")["words"] == replayed(events)["words"] == 2
    assert replayed(events, "--stream", "studio")["words"] == 0


def test_corrections_are_written_as_on_air_unless_they_are_asked_for_in_place(run, use_model, monkeypatch):
    use_model()
    *earlier, last = updates = list(map(Reader().read, json_lines(run("replay", SAMPLE).stdout)))
    said = committed_text(updates).split()
    correction = Correction(updates[0].index + 1, 1, [RestoredWord(Word("not"), "not", 1.0)])
    last = replace(last, corrections=(correction,))
    monkeypatch.setattr("virgule.replay.replay.replay", lambda *_: [list(map(Replayed, [*earlier, last]))])

    aired, corrected = (
        list(map(Reader().read, json_lines(run("replay", SAMPLE, *options).stdout)))
        for options in ([], ["--corrected"])
    )

    assert (committed_text(aired).split(), aired[-1].corrections) == (said, last.corrections)
    assert committed_text(corrected).split() == [said[0], "not", *said[2:]]
    assert not any(update.corrections for update in corrected)


def test_a_saved_range_gives_back_every_byte(tmp_path):
    events = [
        Notice("gone"),
        RecordedInput(2, 7, b"\xff", b"\x00\xfe", {"close": "1"}, True),
        *on_air(speech(5)),
    ]
    save(events, tmp_path / "range")
    with (tmp_path / "range").open("rb") as file:
        assert list(read_saved(read_lines(file))) == events


def test_a_range_saved_in_version_1_can_be_replayed(run, use_model):
    use_model(Script(evening=". "))
    updates = map(Reader().read, json_lines(run("replay", SAMPLE).stdout))
    assert committed_text(updates) == "Good evening. Is it raining it is."


def test_a_range_that_was_cut_short_says_so(run, use_model):
    use_model()
    assert (
        "cut short" in run("replay", "range", range="".join(SAMPLE.read_text().splitlines(True)[:-1])).stderr
    )


@pytest.mark.parametrize(
    ("arguments", "content", "message"),
    [
        ("", "", "give a file, or --broker"),
        ("in", '{"virgule_range": 2}', "in: line 1: the range is of version 2"),
        ("in", '{"virgule_range": 1}\n{"partition": 0}', "in: line 2: not a line of a saved range"),
        ("in", '{"virgule_range": 1}\n[]', "in: line 2: not a line of a saved range"),
        ("in", '{"version": 1, "committed": []}', "these are updates"),
        ("in --since 2h", "hello", "a file is read whole"),
        ("in --since yesterday", "hello", "is no time"),
        ("in --since 1h --until 2h", "hello", "earlier than --until"),
        ("in --offsets 9-3", "hello", "ends before it starts"),
        ("in --offsets 9", "hello", "[PARTITION:]FIRST-LAST"),
        ("in --save copy", "hello", "give --broker"),
        ("in --output in --force", "hello", "would replace the input"),
        ("missing --output in --force", "hello", "missing: No such file"),
    ],
)
def test_slips_get_one_line_and_lose_nothing(run, use_model, arguments, content, message):
    use_model()
    done = run("replay", *arguments.split(), **{"in": content})

    [line] = done.stderr.splitlines()
    assert (done.exit_code, message in line, Path("in").read_text()) == (1, True, content), line


def test_times():
    assert (
        parse_time("2026-03-01T19:00+01:00")
        == parse_time("2026-03-01 18:00z")
        == datetime(2026, 3, 1, 18, tzinfo=UTC)
    )
    assert round((parse_time("30m") - parse_time("1.5d")) / timedelta(minutes=30)) == 71
