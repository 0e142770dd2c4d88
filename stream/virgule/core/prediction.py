"""From the model's scores to a prediction for each pending word, and to what is shown meanwhile."""

from collections.abc import Sequence
from typing import NamedTuple

from virgule.core.config import Scores, StreamConfig
from virgule.core.state import StreamState
from virgule.core.words import PendingWord, Prediction
from virgule.settings import Preset
from virgule.text.casing import Case
from virgule.text.labels import Label, Mark

MARK_ODDS = (1.0, 1.3, 1.3, 1.6)
"""Weights for each `Mark`. A missed mark costs a reader more than the likeliest class allows for."""

SHOW = 0.75
"""A pending word's mark appears, or its case changes, only once it is this likely to stay."""
SHOW_ON_NEWEST = 0.95

_MARKS, _CASES = tuple(Mark), tuple(Case)


class WindowEnd(NamedTuple):
    """What follows the last word that the model has read."""

    silence_s: float
    """How long nothing has followed it."""
    silent: bool
    """It may be committed with no word after it."""
    must_end: bool
    """It ends its sentence, whatever the model thinks."""


def predict(
    words: Sequence[PendingWord], scores: Scores, end: WindowEnd, state: StreamState, config: StreamConfig
) -> None:
    """Give each word its prediction. `scores` may have rows for further words, which count as look-ahead."""
    model = config.model_for(state.language)
    labels, spellings = model.labels, model.spellings.get(state.language, {})
    classes = [label.mark for label in labels]
    starts_sentence = state.sentence.starts_sentence
    for at, (word, row) in enumerate(zip(words, scores.tolist(), strict=False)):
        ahead = len(scores) - at - 1
        odds = row[: len(labels)]
        if end.must_end and not ahead:
            odds = [odd * label.ends_sentence for odd, label in zip(odds, labels, strict=True)]
            odds[Mark.PERIOD] += 1e-9  # the basic labels come first, in the order of `Mark`
        best, mark_certainty = _choose_label(odds, classes)
        spoken = word.spoken.text
        has_choice = spoken not in spellings and spoken != spoken.upper()
        case, case_odds = (
            _choose_case(row[len(labels) :], starts_sentence) if has_choice else (Case.LOWER, 1.0)
        )

        confident = mark_certainty * case_odds >= _needed(config.preset, ahead, silent=end.silent)
        word.prediction = Prediction(labels[best], case, round(row[best] * case_odds, 3), confident)
        word.preview = _to_show(word, row, labels, mark_certainty, case_odds, is_newest=not ahead)
        starts_sentence = labels[best].capitalises


def _choose_label(odds: Sequence[float], classes: Sequence[Mark]) -> tuple[int, float]:
    """First the class, then its best label, so that `.` and `.”` do not split the vote against no mark."""
    totals = [0.0] * len(_MARKS)
    for odd, mark in zip(odds, classes, strict=True):
        totals[mark] += odd * MARK_ODDS[mark]
    winner = totals.index(max(totals))
    best = max((at for at, mark in enumerate(classes) if mark == winner), key=odds.__getitem__)
    return best, totals[winner] / (sum(totals) or 1.0)


def _choose_case(odds: list[float], starts_sentence: bool) -> tuple[Case, float]:
    if starts_sentence:  # a capital either way
        likelier, other = sorted((Case.LOWER, Case.CAPITAL), key=odds.__getitem__, reverse=True)
        odds[likelier], odds[other] = odds[likelier] + odds[other], 0.0
    best = odds.index(max(odds))
    return _CASES[best], min(odds[best], 1.0)


def _needed(preset: Preset, ahead: int, *, silent: bool) -> float:
    """The certainty at which a word with so many words after it may be committed."""
    if ahead < preset.min_words:
        return preset.confidence if silent else 2.0
    eased = min(1.0, (ahead - preset.min_words) / max(1, preset.max_words - preset.min_words))
    return min(preset.confidence, preset.confidence + (0.5 - preset.confidence) * eased)


def _to_show(
    word: PendingWord,
    row: Sequence[float],
    labels: Sequence[Label],
    mark_odds: float,
    case_odds: float,
    *,
    is_newest: bool,
) -> Prediction:
    """Adding a mark later disturbs nobody; taking one back, or changing a capital, makes the line flicker."""
    assert word.prediction
    label, case, seen_before = word.prediction.label, word.prediction.case, word.preview.score > 0
    if mark_odds < (SHOW_ON_NEWEST if is_newest else SHOW) and label != word.preview.label:
        label = word.preview.label
    if seen_before and case_odds < SHOW:
        case = word.preview.case
    if (label, case) == word.prediction[:2]:
        return word.prediction._replace(confident=False)
    label_odds = row[labels.index(label)] if label in labels else 0.0
    score = label_odds * (case_odds if case is word.prediction.case else row[len(labels) + case])
    return Prediction(label, case, max(0.001, round(score, 3)))
