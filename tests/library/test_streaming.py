"""Recognisers' own messages in a session, the asyncio interface, many texts at once, and running text."""

import asyncio
import json
import sys
import threading
from dataclasses import replace
from itertools import pairwise

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as LocalServer
from hypothesis import given
from hypothesis import strategies as st

from formats import dialects
from formats.dialects import PHRASES, WORDS
from support.commands import PATIENCE_S, ROOT, SAMPLES, environment
from support.messages import Live, committed_text, final, timed
from support.models import Chaos, Script
from virgule import (
    InputError,
    RestoredWord,
    Restorer,
    RunningText,
    Settings,
    SettingsError,
    Word,
    api,
    text_of,
)
from virgule.features.windows import padded_length

EXAMPLE = ROOT / "examples" / "websocket_live.py"


def messages_of(dialect):
    return [
        dialect(phrase[:count], count == len(phrase), turn)
        for turn, phrase in enumerate(PHRASES)
        for count in range(1, len(phrase) + 1)
    ]


def spoken(updates, stream="default"):
    return [word.source.word for update in updates if update.stream == stream for word in update.committed]


@pytest.fixture
def scripted(monkeypatch):
    def scripted(model):
        monkeypatch.setattr(api, "Encoder", lambda *_: model)
        return Restorer()

    return scripted


async def playing(*messages):
    for message in messages:
        yield message


async def collected(updates):
    return [update async for update in updates]


def run(work):
    return asyncio.run(asyncio.wait_for(work, PATIENCE_S))


@pytest.mark.parametrize("is_named", [False, True])
@pytest.mark.parametrize("name", ["amazon", "assemblyai", "azure", "deepgram", "speechmatics", "vosk"])
def test_a_session_takes_a_recognisers_own_messages_and_can_be_saved_between_any_two(
    scripted, name, is_named
):
    restorer, format = scripted(Chaos()), name if is_named else None
    whole, saved = restorer.session(format=format), restorer.session(format=format)
    expected, updates = [], []
    for message in messages_of(getattr(dialects, name)):
        expected += whole.push(message)
        updates += saved.push(json.dumps(message))
        saved = restorer.resume(saved.save(), format=format)
    expected += whole.close()

    assert updates + saved.close() == expected
    assert spoken(expected) == [word.word for word in WORDS]


def test_a_named_format_refuses_another_recognisers_message(scripted):
    restorer = scripted(Script())
    with pytest.raises(InputError, match="looks like deepgram's"):
        restorer.session(format="amazon").push(dialects.deepgram(WORDS, True))
    with pytest.raises(SettingsError, match="there is no format 'morse'"):
        restorer.session(format="morse")


def test_a_million_words_are_refused_before_any_is_looked_at(scripted):
    with pytest.raises(InputError, match="has 1000000 words; the limit is"):
        scripted(Script()).session().push({"words": [None] * 1_000_000})


def test_a_session_does_not_look_at_a_messages_stream(scripted):
    session = scripted(Script()).session("mine")
    updates = session.push(final("one", stream="a")) + session.push(
        '{"stream": "b", "words": [{"word": "two"}]}'
    )
    assert spoken(updates + session.close(), "mine") == ["one", "two"]


def test_a_saved_session_of_version_1_resumes_with_its_channels(scripted):
    session = scripted(Script()).resume((SAMPLES / "state" / "session-v1.json").read_bytes())
    updates = session.push(dialects.deepgram(PHRASES[2], True, channel_index=[1, 2])) + session.close()

    assert spoken(updates, "call") == ["good", "evening"]
    assert spoken(updates, "call/2") == ["is", "it", "busy"]
    assert updates[0].offset == 2


@pytest.mark.parametrize(
    ("session", "reason"), [({"version": 2}, "upgrade"), ({"version": 1, "offset": "x"}, "not a session's")]
)
def test_a_later_or_damaged_session_is_refused(scripted, session, reason):
    saved = json.loads((SAMPLES / "state" / "session-v1.json").read_bytes()) | {"session": session}
    with pytest.raises(InputError, match=reason):
        scripted(Script()).resume(json.dumps(saved).encode())


def test_many_inputs_give_what_each_would_alone_but_share_batches(scripted):
    class Counting(Chaos):
        batches = ()

        def score(self, windows):
            self.batches += ({padded_length(len(window.tokens)) for window in windows},)
            return super().score(windows)

    restorer = scripted(model := Counting())
    texts = [" ".join(word.word for word in WORDS[: number % 10]) for number in range(300)]
    restored = restorer.restore_many(iter([*texts, timed("with / times"), []]))

    assert model.batches == ({8}, {16}) * 2  # 256 inputs go together, and a CPU takes one length at a time
    assert restored == [*map(restorer.restore, texts), restorer.restore_words(timed("with / times")), []]


@pytest.mark.parametrize(
    ("inputs", "reason"),
    [("a text", "takes a list"), (["fine", 3], "index 1"), ([[{"start": 1}]], "index 0")],
)
def test_a_wrong_input_among_many_is_named(scripted, inputs, reason):
    with pytest.raises(InputError, match=reason):
        scripted(Script()).restore_many(inputs)


def test_pending_words_are_committed_when_the_source_goes_quiet_even_with_empty_heartbeats(scripted):
    async def follow():
        async def source():
            yield final("thank you")
            while not flushed.is_set():
                yield {"final": False}
                await asyncio.sleep(0.01)
            yield final("goodbye")

        flushed, updates = asyncio.Event(), []
        async for update in scripted(Script()).follow(source(), Settings(max_wait_s=0.1)):
            updates.append(update)
            if update.cause == "idle":
                flushed.set()
        return updates

    updates = run(follow())
    assert next(update for update in updates if update.cause == "idle").pending == []
    assert (spoken(updates), updates[-1].closed) == (["thank", "you", "goodbye"], True)


def test_a_source_that_fails_loses_no_words_and_a_bad_message_stops_nothing(scripted, caplog):
    async def source():
        yield "{oops"
        yield final("last words")
        raise ConnectionResetError

    async def follow():
        async for update in scripted(Script()).follow(source()):
            updates.append(update)

    updates = []
    with pytest.raises(ConnectionResetError):
        run(follow())
    assert (committed_text(updates), updates[-1].closed) == ("Last words.", True)
    assert "message 0 of 'default' is rejected: not valid JSON" in caplog.text


def test_sources_share_batches_off_the_event_loop_and_keep_their_own_text(scripted):
    class Watched(Chaos):
        def score(self, windows):
            batches.append((len(windows), threading.current_thread()))
            return super().score(windows)

    async def follow_all():
        return await asyncio.gather(*(collected(restorer.follow(playing(*script))) for script in scripts))

    batches, restorer = [], scripted(Watched())
    scripts = [
        [final([word]) for word in timed(f"stream {number} has a few words to say")] for number in range(20)
    ]
    results = run(follow_all())

    assert max(size for size, _ in batches) == 20
    assert threading.current_thread() not in {thread for _, thread in batches}
    assert list(map(committed_text, results)) == [
        Live(Chaos()).push(*script).close().text for script in scripts
    ]


def test_a_reader_that_leaves_early_leaves_no_task_behind_and_harms_no_other(scripted):
    async def endless():
        while True:
            yield final("on and on")

    async def follow():
        before = asyncio.all_tasks()
        task = asyncio.create_task(collected(restorer.follow(endless())))
        await collected(restorer.follow(playing(final("first"))))
        task.cancel()
        await asyncio.wait([task])
        updates = await collected(restorer.follow(playing(final("second"))))
        assert asyncio.all_tasks() == before
        return updates

    restorer = scripted(Script())
    assert committed_text(run(follow())) == "Second."


def test_the_websocket_example_punctuates_a_vendors_messages(restorer):
    async def recogniser(request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        for message in messages:
            await socket.send_json(message)
        await socket.close()
        return socket

    async def play():
        app = web.Application()
        app.router.add_get("/", recogniser)
        async with LocalServer(app) as server:
            command = (sys.executable, EXAMPLE, str(server.make_url("/").with_scheme("ws")))
            pipe = asyncio.subprocess.PIPE
            example = await asyncio.create_subprocess_exec(
                *command, stdout=pipe, stderr=pipe, env=environment()
            )
            return await example.communicate()

    messages, session = messages_of(dialects.deepgram), restorer.session()
    expected = committed_text(
        [update for message in messages for update in session.push(message)] + session.close()
    )

    assert run(play()) == (f"{expected}\n".encode(), b"")
    assert expected.startswith("Good evening. The ")
    assert len(EXAMPLE.read_text().splitlines()) < 25


restored_words = st.builds(
    RestoredWord,
    st.just(Word("w")),
    st.sampled_from(["one", "two."]),
    st.just(1.0),
    join=st.booleans(),
    display=st.sampled_from([None, "", "2"]),
)


@given(st.lists(restored_words, max_size=10), st.lists(st.integers(0, 10)))
def test_running_text_is_the_text_of_all_the_words_however_updates_cut_them(words, cuts):
    [template] = Live(Script()).close().updates
    text, added = RunningText(), ""
    for start, end in pairwise([0, *sorted(cuts), 10]):
        added += text.add(replace(template, committed=words[start:end], pending=words[end:]))
        assert (text.committed, added, str(text)) == (
            text_of(words[:end]),
            text_of(words[:end]),
            text_of(words),
        )
