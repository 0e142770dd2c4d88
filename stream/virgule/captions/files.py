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

    Cues that break the profile's limits, and letters that the format lacks, are logged as warnings.
    """
    if format not in WRITERS:
        raise SettingsError(f"there is no format {quoted(format)}; choose from: {', '.join(WRITERS)}")
    writer, updates = WRITERS[format](), iter(updates)
    first = next(updates, None)
    yield writer.head(first.language if first else "", profile)
    if first:
        captioner = Captioner(
            first.stream, profile, CaptionerState(), blocks=not writer.roll_up, rows=writer.roll_up
        )
        for update in chain([first], updates):
            yield from (writer.cue(cue, profile) for cue in captioner.push(update))
        yield from (writer.cue(cue, profile) for cue in captioner.flush())
        if writer.is_timed:
            captioner.fault_log.warn()
    yield writer.foot()
