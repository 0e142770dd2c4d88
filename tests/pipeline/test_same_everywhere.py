"""The same records give the same outcomes through the worker, replay, the pipe, the library and a socket."""

import asyncio
import json
from dataclasses import replace

import pytest

from formats import dialects
from support.commands import json_lines, virgule
from support.web import Api
from virgule import InputError, Reader, Settings, limits

OPTIONS = ("--model", "fast", "--max-wait", 3600)
FIRST, SECOND, THIRD = dialects.PHRASES

GOOD, BAD = "good", "bad"
SCRIPT = [
    (GOOD, dialects.speechmatics(FIRST[:1], False)),
    (BAD, b"{oops}"),
    (GOOD, dialects.speechmatics(FIRST, True)),
    (BAD, {"words": "hello"}),
    (BAD, {"weather": "fine"}),
    (GOOD, dialects.deepgram(SECOND[:3], False)),
    (BAD, {"time": -1}),
    (BAD, dialects.deepgram(SECOND, True, start="soon")),
    (GOOD, dialects.deepgram(SECOND, True)),
    (GOOD, dialects.deepgram(SECOND, True)),
    (BAD, {"words": [{"word": "a"}] * (limits.NEW_WORDS + 1)}),
    (BAD, {"words": [[]] * limits.RECORD_OBJECTS}),
    (GOOD, dialects.deepgram(THIRD, False, channel_index=[1, 2])),
    (GOOD, dialects.hypotheses(THIRD, True)),
    (GOOD, {"close": True}),
]
RECORDS = [message if isinstance(message, bytes) else json.dumps(message).encode() for _, message in SCRIPT]
INTRUDER = b'{"stream": "news/2", "words": [{"word": "intruder"}]}'
"""It is for a stream that another source feeds. A session does not look at `stream`, and is spared it."""


def comparable(updates):
    """Each driver counts its records in its own way, and may interleave two streams differently."""
    return sorted((replace(update, run="", offset=0) for update in updates), key=lambda update: update.stream)


def from_command(done):
    assert done.stdout, done.stderr
    updates = map(Reader().read, json_lines(done.stdout))
    places = [line for line in done.stderr.splitlines() if line.startswith(("line ", "partition "))]
    return comparable(updates), [line.split(": ", 1)[1] for line in places]


def through_session(restorer, records):
    session, updates, reasons = restorer.session("news", Settings(max_wait_s=3600.0)), [], []
    for record in records:
        try:
            updates += session.push(record)
        except InputError as error:
            reasons.append(str(error))
        session = restorer.resume(session.save(), Settings(max_wait_s=3600.0))
    return comparable(updates), reasons


def through_asyncio(restorer, records):
    async def source():
        for record in records:
            yield record

    async def follow():
        options = {"stream": "news", "on_rejected": errors.append}
        return [update async for update in restorer.follow(source(), Settings(max_wait_s=3600.0), **options)]

    errors = []
    return comparable(asyncio.run(follow())), list(map(str, errors))


def through_socket(records, log, *options):
    with Api(log, *options) as api:
        answers = api.converse("stream=news", records)
    updates = (Reader().read(answer) for answer in answers if "rejected" not in answer)
    return comparable(updates), [answer["rejected"] for answer in answers if "rejected" in answer]


@pytest.mark.slow
def test_every_driver_gives_the_same_updates_and_rejections(deployment, restorer, tmp_path):
    before, last = [*RECORDS[:-1], INTRUDER], RECORDS[-1]
    records, bad = [*before, last], 1 + sum(kind == BAD for kind, _ in SCRIPT)
    deployment.create_topics()
    deployment.start_worker(*OPTIONS, "--overload-after", 3600)
    # The worker gives each source its own turns, so the intruder must come while the stream is open.
    for record in RECORDS[:-1]:
        deployment.send_raw(record, b"news")
    deployment.read(lambda: deployment.updates["news/2"])
    deployment.send_raw(INTRUDER, b"news")
    rejected = [json.loads(record.value()) for record in deployment.records("rejected", bad)]
    deployment.send_raw(last, b"news")
    deployment.read_until_closed("news", "news/2")
    updates = comparable([*deployment.updates["news"], *deployment.updates["news/2"]])
    reasons = [
        rejection["reason"] for rejection in sorted(rejected, key=lambda rejection: rejection["offset"])
    ]

    options = (*OPTIONS, "--threads", 1)
    assert [word.source.word for word in deployment.words("news")] == [word.word for word in dialects.WORDS]
    assert len(set(reasons)) == bad
    assert from_command(virgule("replay", *deployment.options, *options)) == (updates, reasons)
    piped = virgule("stream", "--stream", "news", *options, stdin=b"\n".join(records))
    assert from_command(piped) == (updates, reasons)
    assert through_asyncio(restorer, records) == (updates, reasons)
    assert through_socket(records, tmp_path / "api.log", *options) == (updates, reasons)
    assert through_session(restorer, RECORDS) == (updates, reasons[:-1])
