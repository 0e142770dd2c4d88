"""`virgule captions`"""

import asyncio
import math
import signal
import sys
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from virgule.captions.files import CAPTION_FORMATS
from virgule.captions.profiles import CaptionProfile
from virgule.cli.caption_options import caption_options
from virgule.cli.failure import reporting_errors
from virgule.cli.kafka_options import optional_cluster_options
from virgule.cli.options import option_group
from virgule.errors import SettingsError
from virgule.kafka.cluster import Cluster

if TYPE_CHECKING:
    from virgule.captions.live.hls import HlsOptions
    from virgule.captions.live.stream import CaptionOptions


class _Seconds(click.FloatRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        seconds: float = super().convert(value, param, ctx)
        return self.fail("nan is not a number of seconds.", param, ctx) if math.isnan(seconds) else seconds


def _hls(values: dict[str, Any]) -> "HlsOptions":
    from virgule.captions.live.hls import Anchor, HlsOptions

    segment, window, delay, anchor = (
        values.pop(f"hls_{it}") for it in ("segment", "window", "delay", "anchor")
    )
    return HlsOptions(segment, window or None, delay, Anchor.parse(anchor))


_hls_options = option_group(
    "hls",
    [
        click.option(
            "--hls-anchor",
            default="0",
            show_default=True,
            metavar="[UTC=]TICKS",
            help="The video's 90 kHz timestamp at that UTC, or else at audio time 0.",
        ),
        click.option(
            "--hls-segment",
            type=click.IntRange(1, 60),
            default=4,
            show_default=True,
            help="Seconds in a segment.",
        ),
        click.option(
            "--hls-window",
            type=click.IntRange(min=0),
            default=3600,
            show_default=True,
            help="Seconds in a live playlist; 0 keeps all.",
        ),
        click.option(
            "--hls-delay",
            type=_Seconds(0, 600),
            default=6,
            show_default=True,
            help="Seconds to wait for words before a segment is taken for silence.",
        ),
    ],
    _hls,
)


@click.command()
@reporting_errors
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
    "--web-port", type=click.IntRange(0, 65535), help="Serve the live page here; 0 is any free port."
)
@click.option("--web-host", default="127.0.0.1", show_default=True)
@caption_options
@click.option(
    "--max-hold",
    "max_hold_s",
    type=_Seconds(0, 60),
    default=3,
    show_default=True,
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
    patterns: tuple[str, ...],
    zoom: tuple[str, ...],
    youtube: tuple[str, ...],
    web_port: int | None,
    web_host: str,
    profile: CaptionProfile,
    max_hold_s: float,
    hls: "HlsOptions",
    from_start: bool,
    cluster: Cluster | None,
) -> None:
    """Turn updates into caption files, HLS, Zoom and YouTube captions, and a live page.

    It reads Kafka if --broker is given, and otherwise standard input: `virgule stream | virgule captions`.
    """
    from virgule.captions.live.endpoints import YouTube, Zoom
    from virgule.captions.live.stream import CaptionOptions

    endpoints = [*map(Zoom.parse, zoom), *map(YouTube.parse, youtube)]
    chosen = list(dict.fromkeys(formats)) or (
        ["vtt"] if out or not (endpoints or web_port is not None) else []
    )
    if not out and (len(chosen) > 1 or "hls" in chosen):
        raise SettingsError("standard output takes one format, and not hls; name a folder with --out")
    if not cluster and sys.stdin.isatty():
        raise SettingsError("there is nothing to read; pipe `virgule stream` in, or name a --broker")
    options = CaptionOptions(
        profile=profile,
        formats=chosen,
        out=out,
        endpoints=endpoints,
        patterns=patterns,
        max_hold_s=max_hold_s,
        hls=hls,
    )
    web = None if web_port is None else (web_host, web_port)
    sys.exit(int(not asyncio.run(_run(options, cluster, from_start, web))))


async def _run(
    options: "CaptionOptions", cluster: Cluster | None, from_start: bool, web: tuple[str, int] | None
) -> bool:
    """Whether every word got through."""
    from virgule.captions.live.service import CaptionService
    from virgule.captions.live.stdin import StandardInput
    from virgule.captions.live.store import opened_store
    from virgule.captions.page.model import PageModel
    from virgule.captions.page.server import serving
    from virgule.kafka.update_consumer import resuming

    piped = None if cluster else StandardInput()
    if piped and not piped.is_live:  # a recording's playlist keeps all of it
        options = replace(options, hls=replace(options.hls, window_s=None))
    async with AsyncExitStack() as stack:
        store = stack.enter_context(opened_store(options.out)) if options.out else None
        model = PageModel(options.profile)
        service = CaptionService(options, store, model.show if web else None)
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, lambda: service.stop(grace=not cluster))
        if web:
            click.echo(f"Live page: {await stack.enter_async_context(serving(model, *web))}", err=True)
        if cluster:
            await service.run(resuming(cluster, service.positions, from_start=from_start))
        elif piped:
            await service.run(piped.batches())
    return not service.failed and not (piped and piped.rejected)
