"""A table whose keys are runs of words."""

from collections.abc import Mapping
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Phrases(Generic[Value]):
    """Values by their phrases, which can be searched for one word at a time."""

    def __init__(self, entries: Mapping[str, Value]) -> None:
        self.entries = {tuple(phrase.split()): value for phrase, value in entries.items()}
        self.beginnings = {words[:length] for words in self.entries for length in range(1, len(words))}
        self.first_words = {words[0] for words in self.entries}
