"""A glossary file has one house spelling a line, and comments after `# `."""

import re
from collections.abc import Iterator
from pathlib import Path

from virgule.errors import InputError
from virgule.formats.files import check_text, open_input, read_lines
from virgule.text.glossary import Glossary

FORMAT_VERSION = 1

_COMMENT = re.compile(r"(?:^|\s)#+(?:\s.*|$)")  # `#MeToo` and `C#` are entries
_VERSION = re.compile(r"\s*# virgule-glossary (\d+)\s*")


def read_glossary(path: Path) -> Glossary:
    number = 0

    def entries() -> Iterator[str]:
        nonlocal number
        with open_input(path) as file:
            for line in read_lines(file):
                number = line.number
                check_text([line.raw])
                if line.is_undecoded:
                    raise InputError("not valid UTF-8; save the glossary as UTF-8")
                if (version := _VERSION.fullmatch(line.text)) and int(version[1]) > FORMAT_VERSION:
                    raise InputError("this glossary is for a later Virgule; upgrade to use it")
                if entry := _COMMENT.sub("", line.text).strip():
                    yield entry

    try:
        return Glossary(entries())
    except InputError as error:
        raise InputError(f"{path} line {number}: {error}") from None
