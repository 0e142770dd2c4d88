"""`virgule captions`"""

import asyncio
import logging
import math
import signal
import sys
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from virgule.captions.files import CAPTION_FORMATS
from virgule.cli.caption_options import caption_options
from virgule.cli.kafka_options import optional_cluster_options
from virgule.cli.options import option_group
from virgule.errors import SettingsError
from virgule.kafka.cluster import Cluster

if TYPE_CHECKING:
    from virgule.captions.live.hls import HlsOptions
    from virgule.captions.live.stream import CaptionOptions
    from virgule.listening import Origins


class _Seconds(click.FloatRange):
    """A range of seconds that also refuses `nan`, which passes every comparison."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        seconds: float = super().convert(value, param, ctx)
        return self.fail("nan is not a number of seconds.", param, ctx) if math.isnan(seconds) else seconds


def _hls(anchors: tuple[str, ...], window_s: int, **others: Any) -> "HlsOptions":
    from virgule.captions.live.hls import Anchor, HlsOptions

    return HlsOptions(window_s=window_s or None, anchors=[*map(Anchor.parse, anchors)], **others)


_hls_options = option_group(
    "hls",
    _hls,
    click.option(
        "--hls-anchor",
        "anchors",
        default=["0"],
        multiple=True,
        metavar="[UTC=]TICKS",
        help="The video's 90 kHz timestamp at that UTC, or else at audio time 0. "
        "Repeat it for each discontinuity.",
    ),
    click.option(
        "--hls-discontinuity",
        "discontinuity",
        type=click.IntRange(min=0),
        default=0,
        help="The video's discontinuity sequence number at the first anchor.",
    ),
    click.option(
        "--hls-segment",
        "segment_s",
        type=click.IntRange(1, 60),
        default=4,
        help="Seconds in a segment: the video's target duration.",
    ),
    click.option(
        "--hls-window",
        "window_s",
        type=click.IntRange(min=0),
        default=3600,
        help="Seconds in a live playlist; 0 keeps all.",
    ),
    click.option(
        "--hls-delay",
        "delay_s",
        type=_Seconds(0, 600),
        default=6,
        help="Seconds by which segments follow the audio, so that words are in time for theirs.",
    ),
    click.option(
        "--hls-keep-open",
        "keeps_open",
        is_flag=True,
        help="Never end a playlist, even when its stream is closed.",
    ),
)


@click.command()
@click.option(
    "--to",
    "formats",
    type=click.Choice([*CAPTION_FORMATS, "hls"]),
    multiple=True,
    help="May be repeated, with --out.  [default: vtt]",
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="A folder for each stream's files, and for what a restart needs.  [default: standard output]",
)
@click.option("--stream", "patterns", multiple=True, metavar="PATTERN", help="Take only these streams.")
@click.option("--zoom", multiple=True, metavar="STREAM=FILE", help="Post to the Zoom caption URL in FILE.")
@click.option("--youtube", multiple=True, metavar="STREAM=FILE", help="The same for YouTube.")
@click.option(
    "--encoder",
    "encoders",
    multiple=True,
    metavar="STREAM=HOST:PORT",
    help="Send roll-up to a caption encoder, in the Smart Encoder protocol.",
)
@click.option(
    "--encoder-args",
    metavar="ARGUMENTS",
    help="The encoders' channel, number of rows and lowest row.  [default: cc1 2 b15]",
)
@click.option(
    "--ebu-tt-live", multiple=True, metavar="STREAM=URL", help="Publish EBU-TT Live to a WebSocket."
)
@click.option(
    "--max-age",
    "max_age_s",
    type=_Seconds(min=1),
    default=15,
    help="Seconds after its commit at which a live output drops a word. Files keep every word.",
)
@click.option(
    "--web-port",
    type=click.IntRange(0, 65535),
    help="Serve the live page, HLS, health checks and metrics here; 0 is any free port.",
)
@click.option("--web-host", default="127.0.0.1")
@click.option(
    "--allow-origin",
    "origins",
    multiple=True,
    metavar="URL",
    help="Let web pages of this origin read the captions, as an HLS player must; * is any.",
)
@caption_options
@click.option(
    "--max-hold",
    "max_hold_s",
    type=_Seconds(0, 60),
    default=3,
    help="Seconds that a committed word may wait for the rest of its cue.",
)
@_hls_options
@click.option(
    "--from-start", is_flag=True, help="With no saved position, read the topic from its oldest record."
)
@optional_cluster_options
def command(
    formats: tuple[str, ...],
    out: Path | None,
    zoom: tuple[str, ...],
    youtube: tuple[str, ...],
    encoders: tuple[str, ...],
    encoder_args: str | None,
    ebu_tt_live: tuple[str, ...],
    web_port: int | None,
    web_host: str,
    origins: tuple[str, ...],
    from_start: bool,
    cluster: Cluster | None,
    **others: Any,
) -> None:
    """Turn updates into caption files, HLS, roll-up for encoders, Zoom and YouTube captions, and a live page.

    It reads Kafka if --broker is given, and otherwise standard input: `virgule stream | virgule captions`.
    """
    from virgule.captions.live.ebu_tt_live import EbuTtLiveNode
    from virgule.captions.live.encoder import Encoder
    from virgule.captions.live.endpoints import Endpoint, YouTube, Zoom
    from virgule.captions.live.link import Device
    from virgule.captions.live.stream import CaptionOptions
    from virgule.listening import Origins

    for level, name in ((logging.WARNING, "Warning"), (logging.ERROR, "Error")):  # it goes on after either
        logging.addLevelName(level, name)
    logging.basicConfig(format="%(levelname)s: %(message)s", force=True)
    targets: list[Endpoint | Device] = [
        *map(Zoom.parse, zoom),
        *map(YouTube.parse, youtube),
        *(Encoder.parse(setting, encoder_args or "") for setting in encoders),
        *map(EbuTtLiveNode.parse, ebu_tt_live),
    ]
    if not click.get_current_context().params["allow_cleartext"]:  # it is among Kafka's options
        for target in targets:
            target.refuse_cleartext()
    chosen = list(dict.fromkeys(formats)) or (["vtt"] if out or not (targets or web_port is not None) else [])
    if not out and (len(chosen) > 1 or "hls" in chosen):
        raise SettingsError("standard output takes one format, and not hls; name a folder with --out")
    if not cluster and sys.stdin.isatty():
        raise SettingsError("there is nothing to read; pipe `virgule stream` in, or name a --broker")
    options = CaptionOptions(formats=chosen, out=out, targets=targets, **others)
    web = None if web_port is None else (web_host, web_port, Origins(origins))
    sys.exit(int(not asyncio.run(_run(options, cluster, from_start, web))))


async def _run(
    options: "CaptionOptions",
    cluster: Cluster | None,
    from_start: bool,
    web: "tuple[str, int, Origins] | None",
) -> bool:
    """Caption the input until it ends or a signal comes, and say whether every word got through."""
    from virgule.captions.live.hls import hls_route
    from virgule.captions.live.service import CaptionService
    from virgule.captions.live.stdin import StandardInput
    from virgule.captions.live.store import opened_store
    from virgule.captions.page.server import serving
    from virgule.listening import probe_routes

    stdin = None if cluster else StandardInput()
    if stdin and not stdin.is_live:  # a recording's playlist keeps all of it
        options = replace(options, hls=replace(options.hls, window_s=None))
    async with AsyncExitStack() as stack:
        store = stack.enter_context(opened_store(options.out)) if options.out else None
        service = CaptionService(options, store, with_page=bool(web))
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, lambda: service.stop(grace=not cluster))
        if web and service.page:
            routes = probe_routes(
                service.liveness_problems, service.readiness_problems, service.metrics.registry
            )
            if options.out and "hls" in options.formats:
                routes.append(hls_route(options.out))
            address = await stack.enter_async_context(serving(service.page, *web[:2], routes, web[2]))
            click.echo(f"Live page: {address}", err=True)
        if cluster:
            from virgule.captions.live.update_consumer import resuming  # a pipe needs no aiokafka

            from_start |= bool(store and store.has_lost_place)
            await service.run(resuming(cluster, service.positions, from_start=from_start))
        elif stdin:
            await service.run(stdin.batches())
    return not service.failed and not (stdin and stdin.rejected)
