"""Models that need no weights."""

import hashlib
import zlib

import numpy as np

from virgule.features.gate import Thresholds
from virgule.features.windows import Window
from virgule.text.casing import Case
from virgule.text.labels import Label

LABELS = [
    Label.parse(text)
    for text in (
        " ",
        ", ",
        ". ",
        "? ",
        "․ ",
        "; ",
        "! ",
        "– ",
        ", “",
        " “",
        ".” ",
        "” ",
        " (",
        ") ",
        "). ",
        "-",
    )
]


class FakeModel:
    name = "fake-1"
    digest = "0"
    device = "cpu"
    max_tokens = 64
    labels = LABELS
    gate = None

    def __init__(self):
        self.language_ids = {"en": 1, "fr": 2, "pl": 3}
        self.spellings = {"en": {"iphone": "iPhone"}}
        self.windows = []
        """Every window that it has been asked about."""

    def tokens(self, spoken):
        """One token for every six letters. The last one stands for the whole word."""
        return (9,) * min(7, len(spoken) // 6) + (token_of(spoken),)

    def score(self, windows):
        self.windows += windows
        return [np.array(self.rows(window), np.float32) for window in windows]


class Script(FakeModel):
    """Gives each word the label it is told to, wherever it stands: `Script(no=", ", snow=". ")`."""

    def __init__(self, certainty=0.99, capitals=(), upper=(), **labels):
        super().__init__()
        self.certainty = certainty
        self._labels = {
            token_of(word): self.labels.index(Label.parse(label)) for word, label in labels.items()
        }
        self._cases = {token_of(word): Case.CAPITAL for word in capitals}
        self._cases |= {token_of(word): Case.UPPER for word in upper}

    def rows(self, window):
        rows = []
        for token in (window.tokens[at] for at in window.positions):
            label = self._labels.get(token, 0)
            row = [0.0] * (len(self.labels) + len(Case))
            row[label] = self.certainty
            row[1 if label == 0 else 0] = 1 - self.certainty
            row[len(self.labels) + self._cases.get(token, Case.LOWER)] = 1.0
            rows.append(row)
        return rows


class Chaos(FakeModel):
    """Any label on any word, and other ones as soon as a token or a timing in the window changes."""

    def rows(self, window):
        seed = hashlib.blake2b(repr(window).encode(), digest_size=8).digest()
        random = np.random.default_rng(int.from_bytes(seed))
        words = len(window.positions)
        labels = random.dirichlet([0.25] + [0.012] * (len(self.labels) - 1), words)
        return np.hstack([labels, random.dirichlet([0.3, 0.02, 0.01, 0.01], words)])


class Leaning(Script):
    """Gives some words these odds of no mark, a comma, a period and a question mark, and doubts capitals."""

    def __init__(self, capital_odds=0.0, **odds):
        super().__init__()
        self._capital_odds = capital_odds
        self._odds = {token_of(word): own for word, own in odds.items()}

    def rows(self, window):
        rows = super().rows(window)
        for at, row in zip(window.positions, rows, strict=True):
            row[:4] = self._odds.get(window.tokens[at], row[:4])
            row[len(self.labels) : len(self.labels) + 2] = 1 - self._capital_odds, self._capital_odds
        return rows


class SpanishScript(Script):
    """Also has an opener head, and knows German and Dutch. `asks` has some words' odds of a `¿` in front."""

    labels = (*LABELS, Label("?,"))

    def __init__(self, asks=None, exclaims=(), **options):
        super().__init__(**options)
        self.language_ids |= {"es": 4, "de": 5, "nl": 6}
        self._openers = {token_of(word): [1 - odds, odds, 0] for word, odds in (asks or {}).items()}
        self._openers |= {token_of(word): [0, 0, 1] for word in exclaims}

    def rows(self, window):
        openers = [self._openers.get(window.tokens[at], [1, 0, 0]) for at in window.positions]
        return [row + opener for row, opener in zip(super().rows(window), openers, strict=True)]


class SpanishChaos(Chaos):
    """Any opener on any word, too."""

    labels = SpanishScript.labels

    def __init__(self):
        super().__init__()
        self.language_ids["es"] = 4

    def rows(self, window):
        rows = super().rows(window)
        random = np.random.default_rng(zlib.crc32(rows.tobytes()))
        return np.hstack([rows, random.dirichlet([0.3, 0.05, 0.02], len(rows))])


class ChaosGate:
    """Sure of about half the words, and of other ones as soon as their neighbours change."""

    thresholds = Thresholds(0.95, 0.9)

    def score(self, windows):
        return np.vstack([self._rows(words, first) for words, _, first, _ in windows])

    def _rows(self, words, first):
        seed = hashlib.blake2b(repr(words[max(0, first - 4) :]).encode(), digest_size=8).digest()
        random = np.random.default_rng(int.from_bytes(seed))
        rows = np.zeros((len(words) - first, len(LABELS) + len(Case)), np.float32)
        rows[:, :3] = random.dirichlet([0.4, 0.05, 0.05, 0.01], len(rows))[:, :3]
        rows[:, len(LABELS) :] = random.dirichlet([0.3, 0.02, 0.01, 0.01], len(rows))
        return rows


class Understudy:
    """A gate that has learnt a scripted model's answers, as far as a gate can give them."""

    thresholds = Thresholds(0.92, 0.92)

    def __init__(self, model):
        self._model = model

    def score(self, windows):
        last = tuple(tokens[-1] for window in windows for tokens in window.tokens[window.first :])
        rows, labels = (
            np.array(self._model.rows(Window(last, (), range(len(last)))), np.float32),
            self._model.labels,
        )
        ends = rows[:, : len(labels)] @ [label.ends_sentence for label in labels]
        rows[:, 2], rows[:, 3 : len(labels)] = ends, 0
        if (openers := rows[:, len(labels) + len(Case) :]).size:
            rows[:, :3] *= openers[:, :1]
            openers[:] = 1, 0, 0
        return rows


class GatedChaos(Chaos):
    gate = ChaosGate()


def token_of(spoken):
    return 10 + zlib.crc32(spoken.encode())
