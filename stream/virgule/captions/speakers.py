"""Speakers' names and colours."""

import re

from virgule.captions.cues import COLOURS

_LONGEST_NAME = 30
_RECOGNISERS_LABEL = re.compile(
    r".|[A-Z]{2}|.*[\d_].*|(?i:speaker|spk|guest|unknown|unidentified)(\W.*|[A-Z])?"
)


def is_name(speaker: str) -> bool:
    """Whether a word's `speaker` would tell a viewer anything, as `Anna` does and `A` and `spk_0` do not."""
    return len(speaker) <= _LONGEST_NAME and not _RECOGNISERS_LABEL.fullmatch(speaker)


def assign_colour(speaker: str, colours: dict[str, str]) -> str:
    """The speaker's colour. `colours` holds the latest speakers', in the order in which they last spoke.

    A speaker keeps a colour until all are taken and a newcomer needs one. The speaker who has been silent
    longest then gives theirs up, so two speakers in a row never share one.
    """
    if speaker in colours:
        colour = colours.pop(speaker)
    else:
        unused = (colour for colour in COLOURS if colour not in colours.values())
        colour = next(unused, None) or colours.pop(next(iter(colours)))
    colours[speaker] = colour
    return colour
