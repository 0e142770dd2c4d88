"""What the live page is sent, without a browser."""

import asyncio
import json
import time
from datetime import UTC, datetime

import aiohttp
import pytest

from captions.speech import BBC, Run, said
from virgule.captions.page.model import KEPT_WORDS, PageModel
from virgule.captions.page.server import serving
from virgule.captions.timeline import Timeline


def show(model, update):
    model.take(Timeline().place(update, BBC, time.time(), time.time()))


def kept_indexes(model, stream, count=0):
    entries = (json.loads(bytes(entry)) for entry in model.streams[stream].transcript.since(count))
    return [word["index"] for entry in entries for word in entry["words"]]


def test_a_viewer_takes_what_it_has_not_seen_as_far_back_as_is_kept():
    model, run, words = PageModel(BBC), Run(), said(" ".join(["word"] * 1000))
    for _ in range(updates := KEPT_WORDS // 1000 + 2):
        show(model, run.update(words))

    assert kept_indexes(model, "news") == list(range(2000, run.index))
    assert kept_indexes(model, "news", updates - 1) == list(range(run.index - 1000, run.index))
    assert kept_indexes(model, "news", updates) == []


def test_very_many_streams_share_one_bound():
    model, run, words = PageModel(BBC), Run(), said(" ".join(["word"] * 100))
    for _ in range(30):
        show(model, run.update(words))

    for number in range(499):
        model.list_silent(str(number), 0)

    assert kept_indexes(model, "news") == list(range(2000, 3000))


@pytest.mark.parametrize(("age_s", "delay_s"), [(5, 4.6), (86_400, 1.6)])
def test_the_delay_is_by_the_wall_clock_unless_origin_is_a_recordings(monkeypatch, age_s, delay_s):
    monkeypatch.setattr(time, "time", lambda: 1e9)
    model = PageModel(BBC)

    show(model, Run(origin=datetime.fromtimestamp(1e9 - age_s, UTC)).update(said("Hello."), time=2.0))

    assert model.streams["news"].summary()["delay"] == delay_s


def test_only_the_latest_ended_streams_are_kept():
    model = PageModel(BBC)
    show(model, Run("open").update(said("Hello")))

    for number in range(150):
        show(model, Run(str(number)).close())

    assert list(model.streams) == ["open", *map(str, range(50, 150))]


def test_another_sites_page_may_not_read_the_feed():
    async def statuses():
        async with serving(PageModel(BBC), "127.0.0.1", 0) as address, aiohttp.ClientSession() as session:
            async with session.ws_connect(f"{address}feed?list", origin=address.rstrip("/")) as own:
                assert await own.receive_json() == {"streams": []}
            with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
                await session.ws_connect(f"{address}feed", origin="http://elsewhere.example")

    asyncio.run(statuses())
