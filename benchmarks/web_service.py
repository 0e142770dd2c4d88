"""The web service's live sockets and quick requests: python benchmarks/web_service.py CORPORA [-- OPTIONS]

It starts `virgule api`, and gives each socket one stream of capacity.py's input at speaking pace. A number
of sockets is held if 95% of updates arrive within 250 ms of when their hypothesis was due to be sent. The
client shares the machine, so the figure errs low.
"""

import asyncio
import http.client
import math
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from statistics import median, quantiles
from urllib.parse import urlsplit

import aiohttp
import click
from capacity import LIMIT_S, WARM_UP_S, most_held
from harness import Api, machine, wait_until
from workload import Workload

from virgule import Hypothesis, Restorer, Word
from virgule.wire import dump_json, hypothesis_to_json, load_json

SENTENCE = "heavy snow has closed roads across scotland and the north of england"


def as_json(hypothesis: Hypothesis) -> bytes:
    return dump_json(hypothesis_to_json(hypothesis))


async def delays(address: str, workload: Workload, seconds: float) -> list[float]:
    """For each update after the warm-up, the time from its hypothesis's turn until it was read."""
    on_time = takewhile(lambda entry: entry[0] < WARM_UP_S + seconds, workload.schedule())
    schedule = [(at, replace(sent, close=False)) for at, sent in on_time]
    schedule += [(WARM_UP_S + seconds, Hypothesis(stream=name, close=True)) for name in workload.streams]
    records = [(at, sent.stream, as_json(sent)) for at, sent in schedule]
    due, found = {(sent.stream, sent.time): at for at, sent in schedule}, list[float]()

    async def read(socket: aiohttp.ClientWebSocketResponse) -> None:
        while not (update := load_json(await socket.receive_str()))["closed"]:
            if (at := due.get((update["stream"], update["time"]), 0.0)) > WARM_UP_S:
                found.append(time.monotonic() - started - at if update["cause"] == "input" else 99.0)
        await socket.close()

    async with aiohttp.ClientSession(address, connector=aiohttp.TCPConnector(limit=0)) as client:
        sockets = {name: await client.ws_connect("/v1/stream") for name in workload.streams}
        for name, words in workload.streams.items():  # a stream with no context has cheap windows
            await sockets[name].send_bytes(
                as_json(Hypothesis([Word(it.word) for it in words[-30:]], stream=name))
            )
        for socket in sockets.values():
            await socket.receive_str()
        started = time.monotonic()
        async with asyncio.TaskGroup() as tasks:
            for socket in sockets.values():
                tasks.create_task(read(socket))
            for at, name, record in records:
                await asyncio.sleep(started + at - time.monotonic())
                await sockets[name].send_bytes(record)
    return found


def holds(api: Api, corpora: Path, sockets: int, seconds: float, file: bytes = b"") -> bool:
    """With a file, that is being restored from before the first word until after the last."""
    workload = Workload.read(corpora, sockets, max(300, round(5 * seconds)))

    async def trial() -> list[float]:
        async def post_again_and_again() -> None:
            async with aiohttp.ClientSession(api.address, timeout=aiohttp.ClientTimeout()) as client:
                await asyncio.sleep(WARM_UP_S)
                while file:
                    await (await client.post("/v1/restore", data=file, raise_for_status=True)).read()

        async with asyncio.TaskGroup() as tasks:
            posting = tasks.create_task(post_again_and_again())
            found = await delays(api.address, workload, seconds)
            posting.cancel()
        return found

    percentiles = quantiles(asyncio.run(trial()), n=20)
    wait_until(lambda: not api.metric("virgule_api_requests"), "the file to be dropped")
    cells = (f"{1000 * percentiles[at]:.0f} ms" for at in (9, 18))
    click.echo(f"| {sockets} | {'yes' if file else 'no'} | {' | '.join(cells)} |")
    return percentiles[18] < LIMIT_S


def long_file(corpora: Path) -> bytes:
    """A recogniser's answer for 100,000 timed words, in Deepgram's form. It is slower to read than text."""
    [words] = Workload.read(corpora, 1, 2000).streams.values()
    laps = (lap * ((words[-1].end or 0.0) + 1) for lap in range(50))
    timed = [
        {"word": word.word, "start": lap + (word.start or 0.0), "end": lap + (word.end or 0.0)}
        for lap in laps
        for word in words
    ]
    alternative = {"transcript": " ".join([word.word for word in words] * 50), "words": timed}
    return dump_json({"metadata": {}, "results": {"channels": [{"alternatives": [alternative]}]}})


def sentence_ms(api: Api, repeats: int) -> list[float]:
    """The median times of the library and of a POST on an open connection, taken by turns."""
    restorer, connection = Restorer(), http.client.HTTPConnection(urlsplit(api.address).netloc)

    def post(text: str) -> str:
        connection.request("POST", "/v1/restore", text.encode())
        return connection.getresponse().read().decode().strip()

    def timed(restore: Callable[[str], str]) -> float:
        started = time.perf_counter()
        restore(SENTENCE)
        return 1000 * (time.perf_counter() - started)

    assert post(SENTENCE) == restorer.restore(SENTENCE)
    pairs = [(timed(restorer.restore), timed(post)) for _ in range(repeats)]
    return [median(times) for times in zip(*pairs, strict=True)]


@click.command(help=__doc__)
@click.argument("corpora", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("api_options", nargs=-1)
@click.option("--seconds", default=20.0, show_default=True, help="For each number of sockets.")
@click.option("--start", default=64, show_default=True, help="The first number of sockets to try.")
@click.option("--most", default=math.inf, help="Try no more sockets than this.")
@click.option("--repeats", default=200, show_default=True, help="For the one sentence.")
def main(
    corpora: Path, api_options: Sequence[str], seconds: float, start: int, most: float, repeats: int
) -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        Api(Path(folder, "log"), "--max-streams", 100_000, *api_options) as api,
    ):
        click.echo(
            "One sentence: {:.1f} ms by the library, {:.1f} ms by POST.\n".format(*sentence_ms(api, repeats))
        )
        click.echo("| Sockets | A file of 100,000 words | p50 | p95 |\n| ---: | --- | ---: | ---: |")
        held = most_held(lambda sockets: sockets <= most and holds(api, corpora, sockets, seconds), start, 2)
        holds(api, corpora, max(1, held), seconds, long_file(corpora))
    click.echo(f"\nOne process holds {held} sockets ({machine()}).")


if __name__ == "__main__":
    main()
