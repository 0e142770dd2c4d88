"""From the model's scores to a prediction for each pending word, and to what is shown meanwhile."""

from collections.abc import Sequence
from functools import lru_cache
from operator import mul
from typing import NamedTuple
from weakref import WeakKeyDictionary

from virgule.core.config import Model, Scores, StreamConfig
from virgule.core.inverted_marks import place_openers
from virgule.core.sentence_ends import Need, SentenceEnds
from virgule.core.state import StreamState
from virgule.core.words import PendingWord, Prediction, are_timed
from virgule.settings import Preset
from virgule.text.casing import Case
from virgule.text.labels import Label, Mark, Opener
from virgule.text.languages import conventions
from virgule.text.words import leads_on

MARK_ODDS = (1.0, 1.3, 1.3, 1.6)
"""Weights for each `Mark`. A missed mark costs a reader more than the likeliest class allows for."""

COMMA_ODDS_BEFORE_SILENCE = 0.125
"""The weight of a comma against a sentence end, for a word that must have one or the other."""

QUESTION_ODDS_IN_ANSWER = 0.01
"""The weight of a question mark on a reply of a word or two, which the model hears as more question."""

GIVEN_CASE_ODDS = 5.0
"""The weight of a capital that the recogniser gave to a word inside its sentence."""
WRITTEN_CASE_ODDS = 500.0
"""The same for a final word with no times. That comes from a text, whose capitals are seldom wrong."""

SHOW = 0.75
"""A pending word's mark appears, or its case changes, only once it is this likely to stay."""
SHOW_ON_NEWEST = 0.95
SHOW_ON_UNFINISHED = 0.97

_PLAIN_ODDS = 0.7
"""At these odds no weight can make any other label win."""
_CASES = tuple(Case)


class WindowEnd(NamedTuple):
    """What follows the last word that the model has read."""

    silence_s: float
    """How long nothing has followed it."""
    silent: bool
    """It may be committed with no word after it."""
    must_end: bool
    """It ends its sentence, whatever the model thinks."""


class _LabelSet:
    """A model's labels, grouped by their `Mark`."""

    def __init__(self, labels: Sequence[Label]) -> None:
        self.labels = labels
        self._members = [[at for at, label in enumerate(labels) if label.mark is mark] for mark in Mark]
        self._bare = self._members[Mark.NONE]
        self._weights = [MARK_ODDS[label.mark] for label in labels]
        self._ends = [float(label.ends_sentence) for label in labels]
        self._marks = [
            ends or COMMA_ODDS_BEFORE_SILENCE * (label.mark is not Mark.NONE)
            for ends, label in zip(self._ends, labels, strict=True)
        ]

    def choose(self, odds: Sequence[float]) -> tuple[int, float]:
        """Return the best label's place and the certainty of its class.

        The class is chosen first, so that `.` and `.”` do not split the vote against no mark.
        """
        odds_of = odds.__getitem__
        if odds[0] > _PLAIN_ODDS:  # as for most words, so the weighted total is worth a short cut
            bare = sum(map(odds_of, self._bare))
            return 0, bare / sum(map(mul, odds, self._weights))
        totals = [
            weight * sum(map(odds_of, members))
            for weight, members in zip(MARK_ODDS, self._members, strict=True)
        ]
        top = max(totals)
        return max(self._members[totals.index(top)], key=odds_of), top / (sum(totals) or 1.0)

    def mark_odds(self, odds: Sequence[float]) -> tuple[float, float]:
        """The probability of any mark, and that of a sentence end."""
        return 1.0 - sum(map(odds.__getitem__, self._bare)), sum(map(mul, odds, self._ends))

    def restricted(self, odds: Sequence[float], need: Need) -> list[float]:
        """The odds of only those labels that meet `need`."""
        weights = self._ends if need is Need.SENTENCE_END else self._marks
        restricted = [odd * weight for odd, weight in zip(odds, weights, strict=False)]
        restricted[Mark.PERIOD] += 1e-9  # the basic labels come first, in the order of `Mark`
        return restricted

    def pool_with_question(self, odds: list[float]) -> None:
        """Give a period's odds to the question mark, as which it is written once a `¿` is committed."""
        for at in self._members[Mark.PERIOD]:
            odds[Mark.QUESTION] += odds[at]
            odds[at] = 0.0

    def as_answer(self, odds: Sequence[float]) -> list[float]:
        """The odds for a word that ends a short answer: it ends a sentence, and seldom a question."""
        moved = list(odds)
        for at in self._members[Mark.QUESTION]:
            moved[at] *= QUESTION_ODDS_IN_ANSWER
        return self.restricted(moved, Need.SENTENCE_END)


_LABEL_SETS: WeakKeyDictionary[Model, _LabelSet] = WeakKeyDictionary()


def _label_set(model: Model) -> _LabelSet:
    return _LABEL_SETS.get(model) or _LABEL_SETS.setdefault(model, _LabelSet(model.labels))


def predict(
    words: Sequence[PendingWord], scores: Scores, end: WindowEnd, state: StreamState, config: StreamConfig
) -> None:
    """Give each word its prediction. `scores` may have rows for further words, which count as look-ahead."""
    model, known = config.model_for(state.language), conventions(state.language)
    label_set, spellings = _label_set(model), model.spellings.get(state.language, {})
    labels, rows = label_set.labels, scores.tolist()
    first_case, first_opener = len(labels), len(labels) + len(_CASES)
    ends = SentenceEnds(words, state, end.silence_s)
    starts_sentence, is_led_on = state.sentence.starts_sentence, state.sentence.input_leads_on
    follows_question, margins = state.sentence.follows_question, []
    preset = config.preset
    if not (end.silent or config.gate_for(state.language) or are_timed(words)):
        preset = config.untimed_preset
    thresholds, no_opener = _thresholds(preset, end.silent), Opener.NONE
    in_question = "¿" in state.sentence.unclosed
    for at, (word, row) in enumerate(zip(words, rows, strict=False)):
        if in_question:
            label_set.pool_with_question(row)
        ahead, odds, is_known = len(rows) - at - 1, row, True
        if end.must_end and not ahead:
            odds = label_set.restricted(row, Need.SENTENCE_END)
        elif not ends.is_plain(at):
            need, is_known = ends.need(at, *label_set.mark_odds(row))
            odds = row if need is Need.NOTHING else label_set.restricted(row, need)
        best, mark_certainty = label_set.choose(odds)
        if follows_question and labels[best].mark is Mark.QUESTION and ends.is_early_in_turn(at):
            best, mark_certainty = label_set.choose(label_set.as_answer(row))
        label, spoken = labels[best], word.spoken.text
        mark_certainty *= is_known
        in_question = in_question and label.mark < Mark.PERIOD

        case_odds = row[first_case:first_opener]
        if is_led_on and not word.token.word.islower():
            case_odds = _with_given_case(case_odds, word)
        has_choice = spoken not in spellings and spoken != spoken.upper()
        case, case_certainty = _choose_case(case_odds, starts_sentence) if has_choice else (Case.LOWER, 1.0)

        certainty, needed = (
            mark_certainty * case_certainty,
            thresholds[ahead if ahead < len(thresholds) else -1],
        )
        score, confident = round(row[best] * case_certainty, 3), is_known and certainty >= needed
        word.prediction = Prediction(label, case, score, confident, no_opener, ends.speaker_doubt)
        word.preview = _to_show(word, row, labels, mark_certainty, case_certainty, is_newest=not ahead)
        margins.append((certainty, needed))
        starts_sentence = label.capitalises or (starts_sentence and spoken in known.proclitics)
        if starts_sentence and label.ends_sentence:
            follows_question = label.mark is Mark.QUESTION
        is_led_on = leads_on(word.token)
    if known.inverted_marks and scores.shape[1] > first_opener:
        _add_openers(words, [row[first_opener:] for row in rows], margins, state, config)


def _with_given_case(odds: Sequence[float], word: PendingWord) -> list[float]:
    """The odds of each case, for a word that came with capitals inside the recogniser's sentence."""
    stem, weighted = word.token.word, list(odds)
    if stem[0].isupper() and not word.token.before:
        is_written = word.final and word.spoken.start is None and word.spoken.end is None
        weight = WRITTEN_CASE_ODDS if is_written else GIVEN_CASE_ODDS
        weighted[Case.UPPER if stem.isupper() and len(stem) > 1 else Case.CAPITAL] *= weight
    total = sum(weighted) or 1.0
    return [odd / total for odd in weighted]


def _choose_case(odds: list[float], starts_sentence: bool) -> tuple[Case, float]:
    if starts_sentence:  # a capital either way
        likelier, other = sorted((Case.LOWER, Case.CAPITAL), key=odds.__getitem__, reverse=True)
        odds[likelier], odds[other] = odds[likelier] + odds[other], 0.0
    best = max(odds)
    return _CASES[odds.index(best)], best if best < 1.0 else 1.0


@lru_cache(maxsize=64)
def _thresholds(preset: Preset, silent: bool) -> list[float]:
    """What `_needed` gives for each number of words, up to that from which it no longer changes."""
    return [_needed(preset, ahead, silent=silent) for ahead in range(preset.max_words + 2)]


def _needed(preset: Preset, ahead: int, *, silent: bool) -> float:
    """The certainty at which a word with so many words after it may be committed."""
    if ahead < preset.min_words:
        return preset.confidence if silent else 2.0
    eased = min(1.0, (ahead - preset.min_words) / max(1, preset.max_words - preset.min_words))
    return min(preset.confidence, preset.confidence + (0.5 - preset.confidence) * eased)


def _add_openers(
    words: Sequence[PendingWord],
    odds: Sequence[Sequence[float]],
    margins: Sequence[tuple[float, float]],
    state: StreamState,
    config: StreamConfig,
) -> None:
    """Add `¿` and `¡` to the predictions. `margins` has each one's certainty, and what a commit needs."""
    predictions = [word.prediction for word in words if word.prediction]
    labels, confident = [one.label for one in predictions], [one.confident for one in predictions]
    placements = place_openers(words, labels, confident, odds, state.sentence, config)
    for word, prediction, (opener, odd), (certainty, needed) in zip(
        words, predictions, placements, margins, strict=True
    ):
        is_confident = prediction.confident and odd > 0 and certainty * odd >= needed
        word.prediction = prediction._replace(opener=opener, confident=is_confident)
        if odd >= SHOW:
            word.preview = word.preview._replace(opener=opener)


def _to_show(
    word: PendingWord,
    row: Sequence[float],
    labels: Sequence[Label],
    mark_certainty: float,
    case_certainty: float,
    *,
    is_newest: bool,
) -> Prediction:
    """Adding a mark later disturbs nobody; taking one back, or changing a capital, makes the line flicker."""
    prediction, shown = word.prediction, word.preview
    assert prediction
    label = prediction.label if mark_certainty >= (SHOW_ON_NEWEST if is_newest else SHOW) else shown.label
    if shown.score:
        needed = SHOW
    else:  # The newest word of a partial may be only the start of a word, which looks like a name.
        needed = SHOW_ON_UNFINISHED if is_newest and not (word.final or word.source.stable) else 0.0
    case = prediction.case if case_certainty >= needed else shown.case
    if case is prediction.case and (label is prediction.label or label == prediction.label):
        return Prediction(label, case, prediction.score, False, shown.opener)
    label_odds = row[labels.index(label)] if label in labels else 0.0
    score = label_odds * (case_certainty if case is prediction.case else row[len(labels) + case])
    return Prediction(label, case, max(0.001, round(score, 3)), False, shown.opener)
