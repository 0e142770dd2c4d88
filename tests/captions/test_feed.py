"""What the live page is sent, without a browser."""

import asyncio
import time
from datetime import UTC, datetime

import aiohttp
import pytest

from captions.speech import BBC, Run, said
from virgule.captions.page.model import PageModel
from virgule.captions.page.server import serving


def test_a_viewer_that_fell_behind_skips_ahead():
    model = PageModel(BBC)
    model.show(Run().update(said(" ".join(map(str, range(1000))))))

    behind, nearly = (model.streams["news"].since(count) for count in (10, 998))

    assert (behind["from"], behind["words"][0]["text"], len(behind["words"])) == (400, "400", 600)
    assert (nearly["from"], [word["text"] for word in nearly["words"]]) == (998, ["998", "999"])


def test_a_repeated_update_shows_once():
    model, update = PageModel(BBC), Run().update(said("Once."))

    model.show(update)
    model.show(update)

    assert model.streams["news"].count == 1


@pytest.mark.parametrize(("age_s", "delay_s"), [(5, 4.6), (86_400, 1.6)])
def test_the_delay_is_by_the_wall_clock_unless_origin_is_a_recordings(monkeypatch, age_s, delay_s):
    monkeypatch.setattr(time, "time", lambda: 1e9)
    model = PageModel(BBC)

    model.show(Run(origin=datetime.fromtimestamp(1e9 - age_s, UTC)).update(said("Hello."), time=2.0))

    assert model.streams["news"].summary()["delay"] == delay_s


def test_only_the_latest_ended_streams_are_kept():
    model = PageModel(BBC)
    model.show(Run("open").update(said("Hello")))

    for number in range(150):
        model.show(Run(str(number)).close())

    assert list(model.streams) == ["open", *map(str, range(50, 150))]


def test_another_sites_page_may_not_read_the_feed():
    async def statuses():
        async with serving(PageModel(BBC), "127.0.0.1", 0) as address, aiohttp.ClientSession() as session:
            async with session.ws_connect(f"{address}feed?list", origin=address.rstrip("/")) as own:
                assert await own.receive_json() == {"streams": []}
            with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
                await session.ws_connect(f"{address}feed", origin="http://elsewhere.example")

    asyncio.run(statuses())
