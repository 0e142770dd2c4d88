"""Whole caption files, and their names."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain, count
from pathlib import Path

from virgule.captions.captioner import Captioner, CaptionerState
from virgule.captions.corrections import corrected
from virgule.captions.profiles import CaptionProfile
from virgule.captions.writers import WRITERS
from virgule.errors import SettingsError, quoted
from virgule.messages import Update

CAPTION_FORMATS = {name: writer.suffix for name, writer in WRITERS.items()}
"""Each format's file suffix, with its dot."""

_PLAIN = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}")
_DEVICE = re.compile(r"(?:con|prn|aux|nul|com\d|lpt\d)(?:\..*)?", re.IGNORECASE)


def render(updates: Iterable[Update], format: str, profile: CaptionProfile) -> Iterator[str]:
    """The pieces of one stream's caption file, to be written as they are, in UTF-8.

    Corrections are made in place. Warnings are logged for cues that break the profile's limits, for letters
    that the format lacks, and for words whose times had to be estimated.
    """
    if format not in WRITERS:
        raise SettingsError(f"there is no format {quoted(format)}; choose from: {', '.join(WRITERS)}")
    writer, updates = WRITERS[format](), corrected(updates)
    first = next(updates, None)
    yield writer.head(first.language if first else "")
    if first:
        captioner = Captioner(first.stream, profile, CaptionerState(), makes_cues=writer.takes_cues)
        for update in chain([first], updates):
            yield writer.body(captioner.push(update), profile)
        yield writer.body(captioner.flush(), profile)
        if writer.has_reading_speed:
            captioner.fault_log.warn()
    yield writer.foot()


def file_stem(stream: str) -> str:
    """The name itself if it is plain. Otherwise its plain parts and a hash, so that no two names meet.

    >>> file_stem("news24"), file_stem("../Studio 2")[:9]
    ('news24', 'Studio-2~')
    """
    if _PLAIN.fullmatch(stream) and not _DEVICE.fullmatch(stream):
        return stream
    return f"{'-'.join(re.findall('[A-Za-z0-9]+', stream))[:60] or 'stream'}~{digest(stream)}"


def unused_path(stem: Path, suffix: str) -> Path:
    """`news.vtt` if nothing has that name, and otherwise the first that is free of `news+2.vtt` and so on."""
    numbers = chain([""], (f"+{number}" for number in count(2)))
    paths = (stem.with_name(f"{stem.name}{number}{suffix}") for number in numbers)
    return next(path for path in paths if not os.path.lexists(path))


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).hexdigest()
