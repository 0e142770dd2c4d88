"""The options that say how captions are cut, shared by every command that writes them."""

from dataclasses import replace
from typing import Any

import click

from virgule.captions.profiles import PROFILES, CaptionProfile
from virgule.captions.timecode import start_timecode_ms
from virgule.cli.options import option_group


def _profile(profile: str, start_timecode: str | None, **limits: Any) -> CaptionProfile:
    given = {name: value for name, value in limits.items() if value is not None}
    if given.keys() & {"max_wpm", "max_cps"}:  # a given speed replaces the profile's, whatever its unit
        given = {"max_wpm": None, "max_cps": None} | given
    return replace(PROFILES[profile], start_ms=start_timecode_ms(start_timecode or "00:00:00"), **given)


caption_options = option_group(
    "profile",
    _profile,
    click.option(
        "--profile",
        type=click.Choice(list(PROFILES), case_sensitive=False),
        default="bbc",
        help="House rules for captions. The next six options override them.",
    ),
    click.option("--line-length", type=int, help="Characters in a caption's line."),
    click.option("--lines", type=int, help="Lines in a cue."),
    click.option("--min-duration", "min_duration_s", type=float, help="Seconds that a cue stays at least."),
    click.option("--max-duration", "max_duration_s", type=float, help="Seconds that a cue stays at most."),
    click.option("--max-wpm", type=float, help="Reading speed, in words a minute."),
    click.option("--max-cps", type=float, help="Reading speed, in characters a second."),
    click.option(
        "--start-timecode", metavar="HH:MM:SS:FF", help="What a caption file's times read at audio time 0."
    ),
)
"""Passes the command a `profile`."""
