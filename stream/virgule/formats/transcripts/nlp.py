"""Rev's `.nlp` has one token a line, in columns parted by `|` and named by the first line."""

from collections.abc import Iterable, Iterator, Sequence

from virgule.errors import InputError, quoted
from virgule.formats.fields import number, seconds
from virgule.messages import Hypothesis, Word

_USUAL_COLUMNS = ("token", "speaker", "ts", "endts", "punctuation")


class Nlp:
    """Reads each row as a final of one word, with its marks and case."""

    def __init__(self, stream: str) -> None:
        self._stream = stream
        self._columns: Sequence[str] = _USUAL_COLUMNS
        self._has_capitals = False
        """Tokens that have their own capitals beat the `case` column, which real files get wrong."""

    @staticmethod
    def detect(head: Sequence[str]) -> bool:
        return any(_is_header(_cells(line)) for line in head)

    def read(self, line: str) -> Iterator[Hypothesis]:
        cells = _cells(line)
        if _is_header(cells):
            self._columns = [cell.lower() for cell in cells]
        elif len(cells) == 1 and cells[0] and not cells[0].startswith(("#", ";;", "//")):
            raise InputError(f"not Rev's .nlp (token|speaker|ts|endTs|punctuation): {quoted(line)}")
        elif len(cells) > 1 and (row := dict(zip(self._columns, cells, strict=False))).get("token"):
            self._has_capitals |= row["token"] != row["token"].lower()
            yield Hypothesis(
                [_word(row, "" if self._has_capitals else row.get("case", "").upper())], stream=self._stream
            )

    def finish(self) -> Iterable[Hypothesis]:
        return ()


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in line.split("|", 64)]


def _is_header(cells: Sequence[str]) -> bool:
    names = {cell.lower() for cell in cells}
    return "token" in names and len(names.intersection(_USUAL_COLUMNS)) > 2


def _word(row: dict[str, str], case: str) -> Word:
    token = row["token"]
    if token.islower() and case in ("UC", "CA"):
        token = token.upper() if case == "CA" else token[0].upper() + token[1:]
    return Word(
        row.get("prepunctuation", "") + token + row.get("punctuation", ""),
        seconds(row.get("ts", "").rstrip(".")),  # real files have a lone dot for a missing time
        seconds(row.get("endts", "").rstrip(".")),
        confidence=number(row.get("confidence")),
        speaker=row.get("speaker") or None,
    )
