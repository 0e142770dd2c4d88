"""Neutral marks written in a language's own typography."""

from virgule.text.labels import ABBREVIATION_DOT, INVERTED_PAIRS, PAIRS
from virgule.text.languages import conventions

_NO_BREAK = "\N{NO-BREAK SPACE}"


def write_opening(marks: str, language: str) -> str:
    """The marks in front of a word."""
    known = conventions(language)
    marks = marks.replace("“", known.quotes[0])
    return "".join(mark + _NO_BREAK if mark in known.spaced_marks else mark for mark in marks)


def write_closing(word: str, marks: str, language: str) -> str:
    """The marks behind `word`. One dot serves both an abbreviation and its sentence."""
    known = conventions(language)
    marks = marks.replace(ABBREVIATION_DOT, ".").replace("..", ".").replace("”", known.quotes[1])
    if word.endswith("."):
        marks = marks.lstrip(".…")
    elif word.endswith("-"):
        marks = marks.lstrip("-")
    return "".join(_NO_BREAK + mark if mark in known.spaced_marks + "–" else mark for mark in marks)


def close_pairs(marks: str, unclosed: str, language: str) -> str:
    """Add to a word's marks the closers for `unclosed`, innermost first."""
    closers = "".join(PAIRS[opener] for opener in reversed(unclosed))
    goes_last = conventions(language).marks_inside_quotes and closers.endswith("”")
    if goes_last or any(closer in marks for closer in PAIRS.values()):
        return marks + closers
    dot = ABBREVIATION_DOT if marks.startswith(ABBREVIATION_DOT) else ""
    return dot + closers + marks.removeprefix(dot)


def close_inverted(marks: str, unclosed: str) -> str:
    """A word's marks when it closes `unclosed`, which holds a `¿` or `¡`. That closer is its only end."""
    closers = "".join((PAIRS | INVERTED_PAIRS)[opener] for opener in reversed(unclosed))
    dot = ABBREVIATION_DOT if marks.startswith(ABBREVIATION_DOT) else ""
    return dot + closers + ("," if marks.endswith(",") else "")
