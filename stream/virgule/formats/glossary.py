"""A glossary file has one house spelling a line, and comments after `# `."""

import re
from pathlib import Path

from virgule.errors import InputError
from virgule.formats.files import Line, check_text, opened_lines
from virgule.storage import check_version
from virgule.text.glossary import Glossary

FORMAT_VERSION = 1

_COMMENT = re.compile(r"(?:^|\s)#+(?:\s.*|$)")  # `#MeToo` and `C#` are entries
_VERSION = re.compile(r"\s*# virgule-glossary (\d+)\s*")


def read_glossary(path: Path) -> Glossary:
    with opened_lines(path) as lines:
        return Glossary(filter(None, map(_entry, lines)))


def _entry(line: Line) -> str:
    check_text([line.raw])
    if line.is_undecoded:
        raise InputError("not valid UTF-8; save the glossary as UTF-8")
    if version := _VERSION.fullmatch(line.text):
        check_version(int(version[1]), FORMAT_VERSION, "this glossary")
    return _COMMENT.sub("", line.text).strip()
