"""Where `¿` and `¡` go, in a language that opens its questions and exclamations with them.

The model gives each word a probability of being preceded by either, apart from the mark that follows it. This
module makes the two agree. It takes the pending words a *clause* at a time, which here is the run of words up
to a `?`, a `!` or any other end of a sentence:

- A clause that ends in `?` or `!` gets that opener on its likeliest word, and any other gets none.
- Live, a clause whose end has not been heard gets an opener where the model expects one. Once that is
  committed, the typesetter closes it, whatever the model makes of the end. The chance of a period then
  counts towards the `?` (`prediction`).
- Offline, no word is committed before its clause's end, so the marks always pair.
"""

from collections.abc import Iterator, Sequence

from virgule.core.typesetting import SentenceState
from virgule.core.words import PendingWord, Prediction
from virgule.text.labels import Label, Mark, Opener

LEAST_CHANCE_MID_SENTENCE = 0.15
"""Live, a question may have begun among the committed words. A pending one needs this chance to open it."""


def place_openers(
    words: Sequence[PendingWord],
    predictions: Sequence[Prediction],
    chances: Sequence[Sequence[float]],
    sentence: SentenceState,
    is_live: bool,
    keep_marks: bool,
) -> list[tuple[Opener, float]]:
    """Return each word's opener and how certain that is, given the probability of each `Opener`."""
    given = [Label(word.token.after) if keep_marks and word.token.after else None for word in words]
    labels = [own or chosen.label for own, chosen in zip(given, predictions, strict=True)]
    placements: list[tuple[Opener, float]] = []
    for clause, closer in _clauses(labels):
        is_open = clause.start == 0 and sentence.has_inverted_mark
        if is_open or (keep_marks and any(Opener.in_marks(words[at].token.before) for at in clause)):
            placements += [(Opener.NONE, 1.0)] * len(clause)
            continue
        own_chances = chances[clause.start : clause.stop]
        if closer is None:
            place, opener = _first_expected(own_chances)
        else:
            place, opener = max(range(len(clause)), key=lambda at: own_chances[at][closer]), closer
            began_earlier = is_live and clause.start == 0 and not sentence.starts_sentence
            if began_earlier and own_chances[place][closer] < LEAST_CHANCE_MID_SENTENCE:
                opener = Opener.NONE
        is_decided = closer is not None and predictions[clause[-1]].confident
        for at, row in enumerate(own_chances):
            choice = opener if at == place else Opener.NONE
            # A second likely opener in one clause cannot be written, so it is no reason to wait.
            is_settled = is_decided or (is_live and bool(opener) and at > place)
            placements.append((choice, 1.0 if is_settled else row[choice] * is_live))
    return placements


def _clauses(labels: Sequence[Label]) -> Iterator[tuple[range, Opener | None]]:
    """Each clause, with the opener that its last mark calls for, or None if its end is yet to come."""
    start = 0
    for at, label in enumerate(labels):
        if label.mark >= Mark.PERIOD:
            yield range(start, at + 1), Opener.closed_by(label)
            start = at + 1
    if start < len(labels):
        yield range(start, len(labels)), None


def _first_expected(chances: Sequence[Sequence[float]]) -> tuple[int, Opener]:
    """The first word that is likelier to have an opener than not, and which opener that is."""
    for at, row in enumerate(chances):
        if opener := max(Opener, key=row.__getitem__):
            return at, opener
    return 0, Opener.NONE
