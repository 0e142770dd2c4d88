"""Whole caption files."""

from collections.abc import Iterable, Iterator
from itertools import chain

from virgule.captions.captioner import Captioner, CaptionerState
from virgule.captions.profiles import CaptionProfile
from virgule.captions.writers import WRITERS
from virgule.errors import SettingsError, quoted
from virgule.messages import Update

CAPTION_FORMATS = {name: writer.suffix for name, writer in WRITERS.items()}
"""Each format's file suffix, with its dot."""


def render(updates: Iterable[Update], format: str, profile: CaptionProfile) -> Iterator[str]:
    """The pieces of one stream's caption file, to be written as they are, in UTF-8.

    Warnings are logged for cues that break the profile's limits, for letters that the format lacks, and for
    words whose times had to be estimated.
    """
    if format not in WRITERS:
        raise SettingsError(f"there is no format {quoted(format)}; choose from: {', '.join(WRITERS)}")
    writer, updates = WRITERS[format](), iter(updates)
    first = next(updates, None)
    yield writer.head(first.language if first else "", profile)
    if first:
        captioner = Captioner(first.stream, profile, CaptionerState(), makes_cues=writer.takes_cues)
        for update in chain([first], updates):
            yield writer.body(captioner.push(update), profile)
        yield writer.body(captioner.flush(), profile)
        if writer.has_reading_speed:
            captioner.fault_log.warn()
    yield writer.foot()
