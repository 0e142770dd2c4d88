"""A teacher's answers, kept in the work folder so that it reads each batch only once."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from virgule.errors import InputError
from virgule.storage import check_version

FORMAT_VERSION = 1
FILE_NAME = "answers.sqlite"

_TABLES = (
    "CREATE TABLE IF NOT EXISTS teachers (model TEXT PRIMARY KEY, identity BLOB)",
    "CREATE TABLE IF NOT EXISTS answers (digest TEXT, batch BLOB, answer BLOB, PRIMARY KEY (digest, batch))",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


class Identity(msgspec.Struct, frozen=True):
    """What it takes to understand a teacher's answers without the teacher."""

    digest: str
    languages: list[str]
    labels: list[str]


class Answer(msgspec.Struct, frozen=True):
    """A teacher's probabilities for one batch."""

    words: list[int]
    """How many words of each window it had room for."""
    scores: bytes
    """In float16, a row for each word: the labels, then the cases."""

    @classmethod
    def of(cls, windows: list[NDArray[np.float32]]) -> "Answer":
        return cls([len(rows) for rows in windows], np.concatenate(windows).astype("<f2").tobytes())

    def rows(self) -> NDArray[np.float32]:
        return np.frombuffer(self.scores, "<f2").astype(np.float32).reshape(sum(self.words), -1)


class Answers:
    """An SQLite file, in which a kill at any moment leaves each answer whole or absent."""

    def __init__(self, work: Path) -> None:
        self.path = work / FILE_NAME
        check_version(self._run("PRAGMA user_version") or FORMAT_VERSION, FORMAT_VERSION, self.path)
        for statement in _TABLES:
            self._run(statement)

    def identity(self, model: str) -> Identity | None:
        """The teacher that a recipe last meant by `model`."""
        stored = self._run("SELECT identity FROM teachers WHERE model = ?", model)
        return msgspec.msgpack.decode(stored, type=Identity) if stored else None

    def introduce(self, model: str, teacher: Identity) -> None:
        self._run("REPLACE INTO teachers VALUES (?, ?)", model, msgspec.msgpack.encode(teacher))

    def find(self, teacher: Identity, batch: bytes) -> Answer | None:
        stored = self._run("SELECT answer FROM answers WHERE digest = ? AND batch = ?", teacher.digest, batch)
        return msgspec.msgpack.decode(stored, type=Answer) if stored else None

    def keep(self, teacher: Identity, batch: bytes, answer: Answer) -> None:
        self._run(
            "REPLACE INTO answers VALUES (?, ?, ?)", teacher.digest, batch, msgspec.msgpack.encode(answer)
        )

    def count(self, teacher: Identity) -> int:
        return int(self._run("SELECT count(*) FROM answers WHERE digest = ?", teacher.digest))

    def _run(self, statement: str, *values: str | bytes) -> Any:
        """Run one statement as a transaction, and return its first value, if it has one."""
        try:
            with closing(sqlite3.connect(self.path, isolation_level=None)) as database:
                row = database.execute(statement, values).fetchone()
        except sqlite3.DatabaseError as error:
            raise InputError(
                f"cannot use {self.path}: {error}; mend that, or delete it to ask again"
            ) from None
        return row[0] if row else None
