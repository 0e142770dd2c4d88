"""Files in other formats are refused here, so that their times and markup never become words."""

import re
from collections.abc import Sequence

from virgule.errors import InputError, quoted
from virgule.formats.transcripts.cues import CLOCK

_SIGNATURES = {
    "SCC": r"Scenarist_SCC|\d\d:\d\d:\d\d[:;]\d\d\s+[0-9a-f]{4} [0-9a-f]{4}",
    "MCC": r"File Format=MacCaption",
    "ASS or SSA": r"\[Script Info\]|Dialogue: (?:Marked=)?\d+,\d",
    "SAMI": r"<SAMI>",
    "TTML": r"<(?:tt:)?tt[\s>]|<\?xml.*<tt[\s:]",
    "EBU STL": r"\d{3}STL\d\d\.01",
    "Spruce STL": r"(?:\d\d:){3}\d\d , ",
    "MicroDVD": r"\{\d+\}\{\d*\}",
    "a Praat TextGrid": r'File type = "ooTextFile',
    "RTTM": r"SPEAKER\s+\S+\s+\d+\s+[\d.]+\s+[\d.]+\s",
    "RTF": r"\{\\rtf",
    "PDF": r"%PDF-",
    "XML or HTML": r"<\?xml|<!doctype|<html",
    "JSON without objects": r'\[\s*(?:\[\s*["\d]|"[^"]*",)',
    "Python's notation, not JSON": r"\[?\{'\w+': ",
}
_DECIMAL = r"(?<![\d.])\d{1,9}\.\d{1,20}"
_LABEL = r"(?:[\[(]?[A-Z\d][\w.'\])-]{0,30}:?\s{1,9}){1,4}"
_SURE_TIME = re.compile(
    rf"""
      ^\s*[(<]? 00?:\d\d\b                               # 0:05 Good evening
    | ^\s*{_LABEL} \(? 00?:\d\d[\d:.,]* (?:\)|:|\s*$)      # Anna  0:05
    | [\[<]\|?\s* (?:{CLOCK}|{_DECIMAL}s?(?=\|)|{_DECIMAL}s) \|?[\]>]  # [00:05], <|0.00|>
    | \d[.:,]\d{{1,9}}s?\s*(?:-+>|→)\s*\d{{1,9}}[.:]\d       # 0.50 --> 2.14
    | {_DECIMAL}[\t,;|]\d{{1,9}}\.\d                       # 0.50,2.14
    | \bstart\w{{0,9}}['"]?\s?[=:]\s?\d.{{1,60}}\bend      # start=0.5, end=2.14
    | (?:^|[\t,;])"?(?i:start|time|timestamp)"?[\t,;]\S      # a table's header
    """,
    re.VERBOSE,
)
_LIKELY_TIME = re.compile(
    rf"^[\[(]?{CLOCK}|^{_LABEL}\(?{CLOCK}(?:\)|:|$)|^\d+[\s;|]+\d+\s|^\d+,\d+,\D|^\d+\t|\t\d+\t\d+|,\d+,\d+$"
    rf"|{_DECIMAL}s?\W{{1,5}}{_DECIMAL}|^[\[(]?{_DECIMAL}s?[\]):\t]"
)
"""Speech may have these too, but not on many lines."""

_REMEDY = "convert it to SRT, or if it is plain text, pass --from text"


def check_signature(head: Sequence[str], remedy: str = _REMEDY) -> None:
    """Raise `InputError` if a file's first lines show it to be in another format."""
    for name, signature in _SIGNATURES.items():
        if any(re.match(signature, line, re.IGNORECASE) for line in head[:3]):
            raise InputError(f"this is {name}, which Virgule does not read; {remedy}")


def check_untimed(lines: Sequence[str]) -> None:
    """Raise `InputError` if these lines of what would be plain text have times in them."""
    likely = [line for line in lines if _LIKELY_TIME.search(line[:300])]
    timed = likely if len(likely) >= max(2, len(lines) / 4) else [*filter(_SURE_TIME.search, lines)]
    if timed:
        raise InputError(f"{quoted(timed[0])} has times in no format that Virgule knows; {_REMEDY}")
