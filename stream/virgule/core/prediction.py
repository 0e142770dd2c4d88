"""From the model's choices to a prediction for each pending word, and to what is shown meanwhile."""

from collections.abc import Sequence
from math import inf
from typing import Any

from msgspec import Struct, structs
from numpy.typing import NDArray

from virgule.core.choices import Reading, label_set_of
from virgule.core.inverted_marks import place_openers
from virgule.core.model import Model
from virgule.core.sentence_ends import LONG_SILENCE_S, Need, need_after
from virgule.core.tape import Tape
from virgule.core.words import PendingWord, Prediction
from virgule.settings import Preset
from virgule.text.casing import Case
from virgule.text.labels import Mark, Opener
from virgule.text.languages import conventions

GIVEN_CASE_WEIGHT = 5.0
"""The weight of a capital that the recogniser gave to a word inside its sentence."""
WRITTEN_CASE_WEIGHT = 500.0
"""The same for a final word with no times. That comes from a text, whose capitals are seldom wrong."""

SHOW = 0.75
"""A pending word's mark appears, or its case changes, only once it is this likely to stay."""
SHOW_ON_NEWEST = 0.95
SHOW_ON_UNFINISHED = 0.97

_NO_OPENER = Opener.NONE


class WindowEnd(Struct, gc=False):
    """What follows the last word that the model has read."""

    silence_s: float
    """How long nothing has followed it."""
    silent: bool
    """It may be committed with no word after it."""
    must_end: bool = False
    """It ends its sentence, whatever the model thinks."""


class Judgement(Struct, gc=False):
    """What one reading makes of a word."""

    prediction: Prediction
    preview: Prediction


class Predictor:
    """Applies the rules for sentences and for case to one model's choices in one language. It is pure."""

    def __init__(self, model: Model, language: str, preset: Preset, keep_marks: bool) -> None:
        self.label_set = label_set_of(model)
        self._language, self._known = language, conventions(language)
        self._spellings = model.spellings.get(language, {})
        self._is_live, self._keep_marks = preset.max_wait_s < inf, keep_marks

    def judge(
        self, tape: Tape, places: range, reading: Reading, end: WindowEnd, needed: Sequence[float]
    ) -> list[Judgement]:
        """Judge the words at `places` among those that the model reads. Further choices count as look-ahead.

        `needed` is the certainty that a commit takes, by the number of words that follow.
        """
        words, sentence, spellings = tape.read, tape.sentence, self._spellings
        if places.start and (earlier := words[places.start - 1].prediction):
            starts_sentence, is_led_on = earlier.label.capitalises, words[places.start - 1].lexeme.leads_on
            follows_question, doubt = sentence.follows_question, earlier.speaker_doubt
        else:
            starts_sentence, is_led_on = sentence.starts_sentence, sentence.input_leads_on
            follows_question, doubt = sentence.follows_question, sentence.speaker_doubt
        scores, choices, judgements, certainties = reading.scores, reading.choices, [], []
        if "¿" in sentence.unclosed:
            choices = self.label_set.choose(scores := self.label_set.in_question(scores))
        ahead, has_tags = len(choices), words is not tape.pending
        for row, at in enumerate(places):
            word, choice, ahead, is_known = words[at], choices[row], ahead - 1, True
            spoken, lexeme, end_chance = word.spoken, word.lexeme, choice.end_chance
            if end.must_end and not ahead:
                choice = self.label_set.choose_mark(scores[row], ends_sentence=True)
            elif (
                has_tags
                or at + 1 == places.stop
                or (following := words[at + 1].spoken).speaker != spoken.speaker
                or (spoken.end is not None and (following.start or 0.0) - spoken.end >= LONG_SILENCE_S)
            ):
                need, is_known, doubt = need_after(
                    tape, at, places.stop, choice, end.silence_s, doubt, self._language
                )
                if need is not Need.NOTHING:
                    choice = self.label_set.choose_mark(scores[row], ends_sentence=need is Need.SENTENCE_END)
            label = choice.label
            if follows_question and "?" in label.after and _is_early_in_turn(tape, at):
                choice = self.label_set.choose_mark(scores[row], ends_sentence=True, is_answer=True)
                label = choice.label

            case, case_certainty, score = choice.case, choice.case_certainty, choice.score
            if not lexeme.has_case or spoken.text in spellings:
                case, case_certainty, score = Case.LOWER, 1.0, round(choice.label_chance, 3)
            elif starts_sentence or (is_led_on and not lexeme.is_lower):
                chances = scores[row, self.label_set.cases].tolist()
                chances = _with_given_case(chances, word) if is_led_on and not lexeme.is_lower else chances
                case, case_certainty = _choose_case(chances, starts_sentence)
                score = round(choice.label_chance * case_certainty, 3)

            mark_certainty = choice.mark_certainty if is_known else 0.0
            certainty, least = mark_certainty * case_certainty, needed[ahead if ahead < len(needed) else -1]
            is_sure = is_known and certainty >= least
            lookahead = None if reading.is_gated else ahead
            prediction = Prediction(label, case, score, is_sure, _NO_OPENER, doubt, end_chance, lookahead)
            shown = word.preview
            if label is shown.label and case is shown.case:
                preview = Prediction(label, case, score, False, shown.opener)
            else:
                preview = self._to_show(word, prediction, mark_certainty, case_certainty, not ahead)
                if preview.case is not case or preview.label != label:
                    preview = self._rescored(preview, case, case_certainty, scores[row])
            judgements.append(Judgement(prediction, preview))
            certainties.append((certainty, least))
            if label.after or starts_sentence:
                passes_capital = starts_sentence and spoken.text in self._known.proclitics
                starts_sentence = label.capitalises or passes_capital
                follows_question = label.mark is Mark.QUESTION if label.ends_sentence else follows_question
                if choices is not reading.choices and label.mark >= Mark.PERIOD:  # the question is over
                    scores, choices = reading.scores, reading.choices
            is_led_on = lexeme.leads_on
        if self._known.inverted_marks and scores.shape[1] > self.label_set.cases.stop:
            chances = scores[:, self.label_set.cases.stop :].tolist()
            self._add_openers(judgements, words[places.start : places.stop], chances, certainties, tape)
        return judgements

    @staticmethod
    def _to_show(
        word: PendingWord,
        prediction: Prediction,
        mark_certainty: float,
        case_certainty: float,
        is_newest: bool,
    ) -> Prediction:
        """Adding a mark later disturbs nobody. Taking one back, or changing a capital, flickers."""
        shown = word.preview
        label = prediction.label if mark_certainty >= (SHOW_ON_NEWEST if is_newest else SHOW) else shown.label
        if shown.score:
            needed = SHOW
        else:  # The newest word of a partial may be only the start of a word, which looks like a name.
            needed = SHOW_ON_UNFINISHED if is_newest and not (word.final or word.source.stable) else 0.0
        case = prediction.case if case_certainty >= needed else shown.case
        return Prediction(label, case, prediction.score, False, shown.opener)

    def _rescored(
        self, preview: Prediction, case: Case, case_certainty: float, row: NDArray[Any]
    ) -> Prediction:
        """Give a preview that is not the prediction its own score. 0 is for unjudged words."""
        if preview.case is not case:
            case_certainty = float(row[self.label_set.cases][preview.case])
        score = self.label_set.chance_of(preview.label, row) * case_certainty
        return structs.replace(preview, score=max(0.001, round(score, 3)))

    def _add_openers(
        self,
        judgements: Sequence[Judgement],
        words: Sequence[PendingWord],
        chances: Sequence[Sequence[float]],
        certainties: Sequence[tuple[float, float]],
        tape: Tape,
    ) -> None:
        """Add `¿` and `¡`. `certainties` has each word's own, and what a commit needs."""
        predictions = [judgement.prediction for judgement in judgements]
        placed = place_openers(words, predictions, chances, tape.sentence, self._is_live, self._keep_marks)
        for judgement, (opener, chance), (certainty, needed) in zip(
            judgements, placed, certainties, strict=True
        ):
            is_sure = judgement.prediction.confident and chance > 0 and certainty * chance >= needed
            judgement.prediction = structs.replace(judgement.prediction, opener=opener, confident=is_sure)
            if chance >= SHOW:
                judgement.preview = structs.replace(judgement.preview, opener=opener)


def _is_early_in_turn(tape: Tape, at: int) -> bool:
    """Whether this is its speaker's first word or second."""
    at += tape.context.first
    return len({word.speaker for word in tape.context.words[max(0, at - 2) : at + 1]} - {None}) > 1


def _with_given_case(chances: list[float], word: PendingWord) -> list[float]:
    """The probability of each case, for a word that came with capitals inside the recogniser's sentence."""
    stem = word.token.word
    if stem[0].isupper() and not word.token.before:
        is_written = word.final and word.spoken.start is None and word.spoken.end is None
        weight = WRITTEN_CASE_WEIGHT if is_written else GIVEN_CASE_WEIGHT
        chances[Case.UPPER if stem.isupper() and len(stem) > 1 else Case.CAPITAL] *= weight
    total = sum(chances) or 1.0
    return [chance / total for chance in chances]


def _choose_case(chances: list[float], starts_sentence: bool) -> tuple[Case, float]:
    if starts_sentence:  # a capital either way
        likelier = int(chances[Case.CAPITAL] > chances[Case.LOWER])
        chances[likelier], chances[1 - likelier] = chances[Case.LOWER] + chances[Case.CAPITAL], 0.0
    best = max(chances)
    return Case(chances.index(best)), min(best, 1.0)
