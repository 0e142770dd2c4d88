from support.commands import json_lines, virgule, wait_until
from support.messages import committed_text, timed
from virgule import Reader
from virgule.demo.bulletin import SCRIPT, bulletin
from virgule.wire import hypothesis_to_json, word_to_json

SPORT = "and now the sport / did the champions win on saturday / no they lost at home / it was a first"
WEATHER = "tonight will be cold with frost in the north tomorrow starts dry but rain reaches cornwall by noon"


def three_streams():
    """Revised partials, timed finals and untimed finals, interleaved."""
    streams = [
        [hypothesis_to_json(hypothesis) for hypothesis in bulletin("news")][:-1],
        [{"stream": "sport", "words": [word_to_json(word)]} for word in timed(SPORT)],
        [{"stream": "weather", "words": [{"word": word}]} for word in WEATHER.split()],
    ]
    for messages in streams:
        messages.append({"stream": messages[0]["stream"], "close": True})
    placed = [(at / len(own), message) for own in streams for at, message in enumerate(own)]
    return [message for _, message in sorted(placed, key=lambda pair: pair[0])]


def test_the_worker_commits_the_same_text_as_the_pipe(deployment):
    messages = three_streams()
    piped = list(map(Reader().read, json_lines(virgule("stream", stdin=messages).stdout)))

    deployment.start_worker("--overload-after", 3600).until_ready()
    deployment.send(*messages)
    deployment.read_until_closed("news", "sport", "weather")

    for name, updates in deployment.updates.items():
        assert deployment.text(name) == committed_text(update for update in piped if update.stream == name)
        assert [update.seq for update in updates] == list(range(len(updates)))
    assert deployment.text("news").startswith("Good evening")
    assert len(deployment.words("weather")) == len(WEATHER.split())


def test_a_worker_that_is_restarted_in_mid_story_follows_the_script_as_the_pipe_does(deployment):
    messages = [*map(hypothesis_to_json, bulletin("news"))]
    options, middle = ["--script", SCRIPT, "--display", "news", "--max-wait", 60], len(messages) // 3
    piped = [*map(Reader().read, json_lines(virgule("stream", *options, stdin=messages).stdout))]
    options += ["--overload-after", 3600]

    first = deployment.start_worker(*options).until_ready()
    deployment.send(*messages[:middle])
    wait_until(lambda: first.metric("virgule_scripted_words_total"), "a scripted word")
    assert first.stop() == 0
    deployment.start_worker(*options).until_ready()
    deployment.send(*messages[middle:])
    deployment.read_until_closed("news")

    words = [
        [word for update in own for word in update.committed] for own in (deployment.updates["news"], piped)
    ]
    assert words[0] == words[1]
    assert any(word.scripted for word in words[0][len(words[0]) // 2 :])


def test_feed_sends_a_recording_and_closes_it(deployment, tmp_path):
    recording = tmp_path / "sport.ctm"
    recording.write_text("".join(f"sport 1 {word.start} 0.3 {word.word}\n" for word in timed(SPORT)))

    fed = virgule("feed", recording, "--speed", 0, *deployment.options)
    deployment.start_worker()
    deployment.read_until_closed("sport")

    assert (fed.returncode, fed.stderr) == (0, "")
    assert [word.source for word in deployment.words("sport")] == timed(SPORT)


def test_a_stream_whose_input_stops_is_flushed(deployment):
    deployment.start_worker("--model", "fast").until_ready()
    deployment.send(
        {"stream": "news", "words": [{"word": word} for word in "that is all from us tonight".split()]}
    )
    deployment.read(lambda: len(deployment.words("news")) == 6)

    assert deployment.text("news") == "That is all from us tonight."
    assert (deployment.updates["news"][-1].cause, deployment.updates["news"][-1].closed) == ("idle", False)


def test_the_demo_gives_the_same_text_through_kafka(broker):
    direct = virgule("demo", "--speed", 0)
    through = virgule("demo", "--speed", 0, "--kafka", "--broker", broker.address)

    assert (through.returncode, through.stderr) == (0, "")
    assert through.stdout.splitlines()[-1] == direct.stdout.splitlines()[-1]
