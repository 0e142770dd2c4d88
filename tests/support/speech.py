"""Made-up speech of any length, for tests that need more words than anyone would type."""

import random
from itertools import product

_VOCABULARY = ["".join(parts) for parts in product("bdfgklmnprst", "aeiou", "lmnrst", "aeio")]


def prose(words, seed=0):
    """Punctuated tokens. Word frequencies fall off as in a real language."""
    chance = random.Random(seed)
    tokens, starts_sentence = [], True
    for word in chance.choices(_VOCABULARY, [1 / rank for rank in range(1, len(_VOCABULARY) + 1)], k=words):
        [mark] = chance.choices(["", ",", ".", "?"], [82, 9, 7, 2])
        tokens.append((word.capitalize() if starts_sentence else word) + mark)
        starts_sentence = mark in (".", "?")
    return tokens


def bare(tokens):
    return [token.lower().rstrip(",.?") for token in tokens]


def repunctuated(tokens, share, seed=0):
    """The same words, with that share of their marks drawn afresh."""
    chance = random.Random(seed)
    marks = ["", "", ",", ".", "?"]
    return [
        token.rstrip(",.?") + chance.choice(marks) if chance.random() < share else token for token in tokens
    ]
