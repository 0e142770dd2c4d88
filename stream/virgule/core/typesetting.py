"""Writing words out one after another, so that case agrees with marks and every quote is closed."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import takewhile

from msgspec import Struct, structs

from virgule.core.model import Model
from virgule.core.words import LONGEST_SOUND_NOTE_WORDS, PendingWord, Prediction, WordKind
from virgule.display import NumberPart, number_part
from virgule.display.numerals import is_number
from virgule.display.passage import WrittenWord
from virgule.display.vocabulary import vocabulary_of
from virgule.features.timing import SILENCE_EDGES_S
from virgule.messages import RestoredWord
from virgule.settings import Settings
from virgule.text.casing import Case, recase, respell
from virgule.text.glossary import MAX_PHRASE_WORDS, Match, continues_phrase, match_glossary
from virgule.text.labels import ABBREVIATION_DOT, BASIC_LABELS, PAIRS, Label, Mark, Opener
from virgule.text.languages import TITLES_OF_ANY_LANGUAGE, conventions
from virgule.text.speech import Place, longest_silence_s, speech_label
from virgule.text.typography import close_inverted, close_pairs, write_closing, write_opening
from virgule.text.words import is_abbreviation, is_piece, starts_passage

MAX_ENCLOSED_WORDS = 60
"""A quote or bracket is closed within this many words."""

_LOOKAHEAD_WORDS = MAX_PHRASE_WORDS + 4
"""How many of the following words can change how a word is written."""

_PAUSE_AFTER_TIME_S = 0.3

_NO_MATCH = Match()
_CLOSERS = frozenset(PAIRS.values())
_JOIN = Label(join=True)
_DOT = Label(ABBREVIATION_DOT)


class SentenceState(Struct, frozen=True, gc=False):
    """Where the text so far has left off: all that the next word's writing depends on."""

    starts_sentence: bool = True
    opens: str = ""
    """Marks that go in front of the next word."""
    unclosed: str = ""
    """Opening marks that are written and not yet closed, outermost first."""
    enclosed_words: int = 0
    """How many words have been written since the first of those."""
    sentence_words: int = 0
    words_since_comma: int | None = None
    previous: str = ""
    """The last word's spoken form."""
    phrase: tuple[str, ...] = ()
    """The rest of a glossary entry that has begun."""
    follows_question: bool = False
    """The last sentence was a question."""
    input_leads_on: bool = False
    """The recogniser's own sentence goes on, so that a capital on the next word is evidence of a name."""
    speaker_doubt: int = 0
    """How much the diariser is doubted. `sentence_ends` keeps the count."""

    @property
    def has_inverted_mark(self) -> bool:
        """Whether a `¿` or `¡` is waiting for its closer."""
        return _has_inverted_mark(self.unclosed)


class Typeset(WrittenWord):
    """A word as it is written, and the state of the sentence after it."""

    sentence: SentenceState


class Typesetter:
    """Writes words in one language under one set of settings. It keeps nothing of any stream's."""

    def __init__(self, model: Model, language: str, settings: Settings) -> None:
        self._settings, self._glossaries = settings, settings.glossaries
        self._language, self._conventions = language, conventions(language)
        self._has_model = language in model.language_ids
        self._spellings = model.spellings.get(language, {})
        self._has_word_rules = settings.keep_marks or settings.style == "speech" or not self._has_model
        has_figures = settings.house_style and settings.house_style.figures
        time_ends = vocabulary_of(language).words["time_ends"] if has_figures else ()
        self._time_ends = {phrase.rpartition("_")[2] for phrase in time_ends}
        self._closings = {label.after: write_closing("", label.after, language) for label in BASIC_LABELS}
        self._may_start_phrase = lru_cache(maxsize=1 << 14)(lambda spoken: any(self._look_up([spoken])))

    def write_ready(
        self,
        sentence: SentenceState,
        pending: Sequence[PendingWord],
        ready: int,
        due: int,
        is_settled: Callable[[PendingWord], bool],
        silence_s: float,
    ) -> list[Typeset]:
        """Write the first `ready` words. Past the `due` ones, stop at a word that needs more after it."""
        typeset = []
        for at in range(ready):
            word = pending[at]
            prediction, is_due = word.choice, at < due or not word.lexeme.is_read
            if word.lexeme.is_numeral and not is_due and self._is_open_number(pending, at, silence_s):
                break
            if word.lexeme.text in self._time_ends:
                if not (ended := self._after_time(pending, at, prediction, silence_s)) and not is_due:
                    break
                prediction = ended or prediction
            if not (written := self._write_plain(sentence, pending, at, prediction)):
                ahead, must_close = _following(pending, at), False
                opens = sentence.opens or (word.cue.hint.opens.strip("¿¡") if word.cue else "")
                if sentence.unclosed or opens or self._opener(sentence, word, prediction):
                    # A quote stays open only if a settled word follows, which could carry its closer. A
                    # question mark is worse out of place, so for that any word will do.
                    steps = _distance(ahead)
                    is_quoted = opens or sentence.unclosed.strip("¿¡")
                    must_close = not steps or bool(is_quoted and not is_settled(ahead[steps - 1]))
                waits = must_close and (not prediction.label.ends_sentence or _stays_quoted(word))
                if not is_due and (waits or self._awaits_more(sentence, word, ahead)):
                    break
                written = self._write(sentence, word, prediction, ahead, must_close, silence_s)
            typeset.append(written)
            sentence = written.sentence
        return typeset

    def write_all(
        self, sentence: SentenceState, words: Sequence[PendingWord], must_end: bool
    ) -> list[Typeset]:
        """Write words after which none is certain to come, and so leave nothing open."""
        typeset = []
        for at, word in enumerate(words):
            prediction = word.choice
            if word.lexeme.text in self._time_ends:
                prediction = self._after_time(words, at, prediction, 0.0) or prediction
            if not (written := self._write_plain(sentence, words, at, prediction)):
                ahead = _following(words, at)
                is_last = word.kind is WordKind.FILLER and all(other.kind is WordKind.TAG for other in ahead)
                prediction = Prediction(BASIC_LABELS[Mark.PERIOD]) if must_end and is_last else prediction
                written = self._write(sentence, word, prediction, ahead, must_close=not _distance(ahead))
            typeset.append(written)
            sentence = written.sentence
        return typeset

    def preview(
        self, sentence: SentenceState, pending: Sequence[PendingWord], previews: list[Typeset]
    ) -> None:
        """Add to `previews` the pending words that it lacks, as they are shown."""
        if len(previews) < len(pending) and (self._glossaries or self._has_word_rules):
            del previews[-_LOOKAHEAD_WORDS:]
        sentence = previews[-1].sentence if previews else sentence
        for at in range(len(previews), len(pending)):
            word = pending[at]
            shown = word.cue.preview if word.cue else word.preview
            written = self._write_plain(sentence, pending, at, shown) or self._write(
                sentence, word, shown, _following(pending, at)
            )
            previews.append(written)
            sentence = written.sentence

    def _after_time(
        self, words: Sequence[PendingWord], at: int, prediction: Prediction, silence_s: float
    ) -> Prediction | None:
        """The prediction for the last word of `nine p m`, or None while it may yet end its sentence."""
        if prediction.label.mark or ((cue := words[at].cue) and cue.is_scripted):
            return prediction
        if ends := _ends_with_time(words, at, silence_s, self._language):
            return structs.replace(prediction, label=BASIC_LABELS[Mark.PERIOD])
        return None if ends is None else prediction

    def _write_plain(
        self, sentence: SentenceState, words: Sequence[PendingWord], at: int, prediction: Prediction
    ) -> Typeset | None:
        """Write a word that only takes a case and a basic mark, as nineteen in twenty do."""
        word, label = words[at], prediction.label
        lexeme, cue = word.lexeme, word.cue
        if (
            not lexeme.is_plain or self._has_word_rules or prediction.opener
            or (closing := self._closings.get(label.after)) is None or label.opens or label.join
            or sentence.opens or sentence.unclosed or sentence.phrase or sentence.previous[-1:] == "'"
            or (at + 1 < len(words) and words[at + 1].lexeme.may_be_piece)
            or (self._glossaries and self._may_start_phrase(lexeme.text))
            or (cue and (cue.hint.opens or cue.hint.stays_small))
        ):  # fmt: skip
            return None
        text, starts = lexeme.token.word, sentence.starts_sentence
        if cue and (spelling := cue.hint.spelling):
            if starts or text != spelling:
                text = respell(text, spelling, self._language, starts_sentence=starts)
        elif (
            prediction.case or starts or text != lexeme.text or text in self._spellings or not text.isalpha()
        ):
            text = recase(
                text, prediction.case, self._language, starts_sentence=starts, spellings=self._spellings
            )
        ends = label.after in (".", "?")
        count, since_comma = _counts(sentence, label.after == ",", ends)
        asked, doubt = label.after == "?" if ends else sentence.follows_question, prediction.speaker_doubt
        return Typeset(
            RestoredWord(
                word.source,
                text + closing,
                prediction.score,
                ends,
                False,
                None,
                None,
                bool(cue and cue.is_scripted),
            ),
            ("", text, closing),
            SentenceState(
                ends, "", "", 0, count, since_comma, lexeme.text, (), asked, lexeme.leads_on, doubt
            ),
        )

    def _write(
        self,
        sentence: SentenceState,
        word: PendingWord,
        prediction: Prediction,
        ahead: Sequence[PendingWord],
        must_close: bool = False,
        silence_s: float = 0.0,
    ) -> Typeset:
        """Write any word. `must_close` says that no later word is certain to come.

        `silence_s` is how long nothing has been heard, for when the word is the last.
        """
        if not self._has_model or word.kind is WordKind.TAG:
            return self._write_as_given(sentence, word)
        is_tied = bool(word.cue and word.cue.hint.is_tied)  # the span's last word takes any closer
        language, token, is_scripted = self._language, word.token, bool(word.cue and word.cue.is_scripted)
        phrase = self._glossary_phrase(sentence, word, ahead)
        has_piece = bool(ahead) and self._is_piece(word.spoken.text, ahead[0])
        if has_piece and word.spoken.text.rstrip("'") in self._conventions.elisions:
            prediction = structs.replace(prediction, case=Case.LOWER)  # any capital is the next piece's
        if self._is_piece(sentence.previous, word):
            stem = token.before + recase(
                token.word, prediction.case, language, starts_sentence=False, spellings={}
            )
            opening, opened = "", ""
        else:
            stem = self._cased(sentence, word, prediction.case, phrase[0] if phrase else None)
            opening, opened = self._opening(sentence, word, prediction)
        unclosed = sentence.unclosed + opened
        enclosed_words = sentence.enclosed_words + 1 if sentence.unclosed else len(opened) and 1

        is_kept = self._settings.keep_marks and token.after.strip()
        if is_kept:
            label = self._kept_label(word, prediction.label, ahead)
        elif has_piece:
            label = _JOIN
        else:
            label = self._allowed(sentence, prediction, word, ahead, in_phrase=len(phrase) > 1)
            label = self._styled(sentence, label, word, ahead, silence_s, unclosed, in_phrase=len(phrase) > 1)
        closing = token.after
        if _has_inverted_mark(unclosed) and ((must_close and not is_tied) or label.mark >= Mark.PERIOD):
            if not (is_kept and Opener.closed_by(label)):
                label, is_kept = Label(close_inverted(label.after, unclosed), label.opens), False
            unclosed = ""
        elif not is_kept:
            is_full = bool(unclosed) and enclosed_words + (_distance(ahead) or 1) >= MAX_ENCLOSED_WORDS
            is_over = _leaves_script(word, ahead) or (label.ends_sentence and not _stays_quoted(word))
            must_close = (must_close or is_full or is_over) and (label.ends_sentence or not is_tied)
            label, unclosed = _paired(label, unclosed, language, must_close=must_close)
        if not is_kept:
            closing = label.after and write_closing(stem, label.after, language)

        passes_capital = sentence.starts_sentence and word.spoken.text in self._conventions.proclitics
        counts, previous = (sentence.sentence_words, sentence.words_since_comma), sentence.previous
        if word.kind is WordKind.WORD:
            counts, previous = (
                _counts(sentence, label.mark is Mark.COMMA, label.ends_sentence),
                word.spoken.text,
            )
        return Typeset(
            RestoredWord(
                word.source,
                opening + stem + closing,
                prediction.score,
                label.ends_sentence,
                label.join,
                scripted=is_scripted and not is_kept,
            ),
            (opening, stem, closing),
            SentenceState(
                label.capitalises or passes_capital,
                label.opens,
                unclosed,
                enclosed_words,
                *counts,
                previous,
                phrase[1:],
                label.mark is Mark.QUESTION if label.ends_sentence else sentence.follows_question,
                word.lexeme.leads_on,
                prediction.speaker_doubt if word.kind is WordKind.WORD else sentence.speaker_doubt,
            ),
        )

    def _write_as_given(self, sentence: SentenceState, word: PendingWord) -> Typeset:
        """Write a tag, or any word of a language that the model does not know."""
        sentence = structs.replace(sentence, enclosed_words=sentence.enclosed_words + 1)
        if not self._has_model:
            ends = Label(word.token.after).ends_sentence
            restored = RestoredWord(word.source, "".join(word.token), 0.0, ends)
            return Typeset(restored, word.token, structs.replace(sentence, starts_sentence=ends, opens=""))
        starts = sentence.starts_sentence or starts_passage(word.token.word)
        token = word.token if self._settings.keep_marks else ("", word.token.word, "")
        restored = RestoredWord(word.source, "".join(token), 1.0)
        return Typeset(restored, token, structs.replace(sentence, starts_sentence=starts))

    def _is_open_number(self, pending: Sequence[PendingWord], at: int, silence_s: float) -> bool:
        """Whether a numeral must wait for its number's end, since the final may have it all in digits."""
        parts = (number_part(other.spoken.text, self._language) for other in _following(pending, at))
        may_change = not (pending[at].final or pending[at].source.stable) and silence_s < SILENCE_EDGES_S[0]
        return may_change and NumberPart.NONE not in parts

    def _awaits_more(self, sentence: SentenceState, word: PendingWord, ahead: Sequence[PendingWord]) -> bool:
        """Whether what is to come could make this part of something longer, or end its sentence."""
        if word.token.before == "(" and len(ahead) + 1 < LONGEST_SOUND_NOTE_WORDS:
            return True
        if self._glossaries and not sentence.phrase and self._look_up(_texts(word, ahead)).may_grow:
            return True
        is_last = self._settings.style == "speech" and self._has_model and not ahead
        return is_last and bool(word.prediction or word.cue) and not word.choice.label.ends_sentence

    def _is_piece(self, previous: str, word: PendingWord) -> bool:
        """Whether `word` is the rest of the word before it. Most are ruled out at a glance."""
        token = word.token
        may_be = token.before or token.word[0] == "-" or "'" in previous or "'" in word.spoken.text
        return bool(may_be) and word.kind is WordKind.WORD and is_piece(previous, token, self._language)

    def _opener(self, sentence: SentenceState, word: PendingWord, prediction: Prediction) -> Opener:
        """The `¿` or `¡` that this word opens. One cannot stand inside another."""
        if not self._conventions.inverted_marks or sentence.has_inverted_mark:
            return Opener.NONE
        if self._settings.keep_marks and (given := Opener.in_marks(word.token.before)):
            return given
        is_allowed = prediction.opener is Opener.QUESTION or self._settings.style == "full"
        return prediction.opener if is_allowed else Opener.NONE

    def _opening(self, sentence: SentenceState, word: PendingWord, prediction: Prediction) -> tuple[str, str]:
        """The text in front of a word, and the marks in it that have to be closed."""
        opener, before = self._opener(sentence, word, prediction).written, word.token.before
        if self._settings.keep_marks:
            return before if opener in before else before + opener, opener
        is_own = word.cue and self._settings.style == "full"
        opened = (word.cue.hint.opens.strip("¿¡") if word.cue and is_own else "") or sentence.opens
        opened = "".join(mark for mark in opened if mark not in sentence.unclosed) + opener
        return opened and write_opening(opened, self._language), opened

    def _look_up(self, spoken: Sequence[str]) -> Match:
        best = _NO_MATCH
        for glossary in self._glossaries:
            found = match_glossary(glossary, spoken, self._language)
            best = Match(max(best.spellings, found.spellings, key=len), best.may_grow or found.may_grow)
        return best

    def _glossary_phrase(
        self, sentence: SentenceState, word: PendingWord, ahead: Sequence[PendingWord]
    ) -> tuple[str, ...]:
        """The glossary's spellings for this word and the rest of its entry, if it is in one."""
        phrase = sentence.phrase
        if phrase and continues_phrase(word.spoken.text, phrase[0]):
            return phrase
        return self._look_up(_texts(word, ahead)).spellings if self._glossaries else ()

    def _cased(self, sentence: SentenceState, word: PendingWord, case: Case, spelling: str | None) -> str:
        stem, starts_sentence = word.token.word, sentence.starts_sentence
        if spelling:
            return respell(stem, spelling, self._language, starts_sentence=starts_sentence)
        if self._settings.keep_marks and stem != stem.lower():
            return respell(stem, stem, self._language, starts_sentence=starts_sentence)
        if word.cue and (hint := word.cue.hint).spelling:
            starts_sentence &= not hint.stays_small
            return respell(stem, hint.spelling, self._language, starts_sentence=starts_sentence)
        return recase(stem, case, self._language, starts_sentence=starts_sentence, spellings=self._spellings)

    def _kept_label(self, word: PendingWord, predicted: Label, ahead: Sequence[PendingWord]) -> Label:
        """What the word's own marks mean. The dot of an ordinal, or of `No. 2`, ends no sentence."""
        is_ordinal = ABBREVIATION_DOT in predicted.after and self._may_be_ordinal(word)
        if word.token.after == "." and (is_ordinal or self._is_before_number(word, predicted, ahead)):
            return _DOT
        return Label(word.token.after.strip())

    def _allowed(
        self,
        sentence: SentenceState,
        prediction: Prediction,
        word: PendingWord,
        ahead: Sequence[PendingWord],
        *,
        in_phrase: bool,
    ) -> Label:
        """The model's label, with the dot that an abbreviation needs and less what cannot follow the word."""
        label, spoken, known = prediction.label, word.spoken.text, self._conventions
        has_dot = ABBREVIATION_DOT in label.after
        if (
            spoken in known.titles
            and not (word.cue and word.cue.is_scripted)
            and self._is_title(sentence, word, prediction)
        ):
            may_end = not _distance(ahead) or (spoken in known.abbreviations and not in_phrase)
            if may_end and label.mark >= Mark.PERIOD:
                return label
            dot = "" if spoken in known.dotless_titles else ABBREVIATION_DOT
            return Label(dot + (label.after.replace(ABBREVIATION_DOT, "") if may_end else ""))
        if word.token.after == "." and self._is_before_number(word, label, ahead):
            return _DOT
        if has_dot and not (_takes_dot(spoken, self._language) or self._may_be_ordinal(word)):
            label, has_dot = replace(label, after=label.after.replace(ABBREVIATION_DOT, "")), False
        return Label(ABBREVIATION_DOT * has_dot) if in_phrase else label

    def _is_title(self, sentence: SentenceState, word: PendingWord, prediction: Prediction) -> bool:
        """Whether a word that is spelled like a title is one: `Ms`, but not the `ms` of `20 ms`, nor `MS`."""
        if word.token.word.endswith(".") or ABBREVIATION_DOT in prediction.label.after:
            return True
        if prediction.case is Case.LOWER:
            return sentence.starts_sentence or word.spoken.text in TITLES_OF_ANY_LANGUAGE
        return prediction.case is Case.CAPITAL

    def _may_be_ordinal(self, word: PendingWord) -> bool:
        return self._conventions.ordinal_dot and word.spoken.text.isdigit()

    def _is_before_number(self, word: PendingWord, label: Label, ahead: Sequence[PendingWord]) -> bool:
        is_listed = word.spoken.text in self._conventions.before_numbers and not label.ends_sentence
        return is_listed and bool(ahead) and ahead[0].spoken.text[0].isdigit()

    def _styled(
        self,
        sentence: SentenceState,
        label: Label,
        word: PendingWord,
        ahead: Sequence[PendingWord],
        silence_s: float,
        unclosed: str,
        *,
        in_phrase: bool,
    ) -> Label:
        """The label as the style has it."""
        style = self._settings.style
        if style == "speech" and word.kind is WordKind.WORD and not in_phrase:
            spoken = speech_label(label, _place_of(word, ahead, sentence, silence_s), self._language)
            # A pause does not cut a question short, or its second half would have no `¿`.
            moves_end = (spoken.mark >= Mark.PERIOD) != (label.mark >= Mark.PERIOD)
            return label.basic() if moves_end and _has_inverted_mark(unclosed) else spoken
        if style != "full":
            return label.basic()
        house_style, is_scripted = self._settings.house_style, word.cue and word.cue.is_scripted
        may_enclose = not self._settings.keep_marks and (
            house_style is None or house_style.quotes or is_scripted
        )
        return label if may_enclose else label.unpaired()


def _paired(label: Label, unclosed: str, language: str, *, must_close: bool) -> tuple[Label, str]:
    """Drop closers that have no opener, and close what is open if it `must_close`.

    Return the label, and the opening marks that are still unclosed after it.
    """
    if not unclosed and not label.opens and _CLOSERS.isdisjoint(label.after):
        return label, unclosed
    after = ""
    for mark in label.after:
        if unclosed and mark == PAIRS.get(unclosed[-1]):
            unclosed = unclosed[:-1]
        elif mark in _CLOSERS:
            continue
        after += mark
    if must_close:
        quotes = "".join(mark for mark in unclosed if mark in PAIRS)
        after = close_pairs(after, quotes, language) if quotes else after
        unclosed = "".join(mark for mark in unclosed if mark not in PAIRS)
    opens = "".join(mark for mark in dict.fromkeys(label.opens) if mark not in unclosed)
    return replace(label, after=after, opens=opens), unclosed


def _ends_with_time(words: Sequence[PendingWord], at: int, silence_s: float, language: str) -> bool | None:
    """Whether the last dot of `9 p.m.` ends its sentence too, or None if that is not known yet.

    The model is seldom sure of it, since one dot serves for both in the text that it has learned from.
    """
    said, lists = [word.spoken.text for word in words[max(0, at - 2) : at + 1]], vocabulary_of(language).words
    hours = (said[end - 1] for end in range(1, len(said)) if "_".join(said[end:]) in lists["time_ends"])
    if not any(is_number(hour, vocabulary_of(language)) for hour in hours):
        return False
    if not (following := next((word.spoken for word in _following(words, at) if word.lexeme.is_read), None)):
        return silence_s >= SILENCE_EDGES_S[0] or None
    end, start = words[at].spoken.end, following.start
    is_paused = end is not None and start is not None and start - end >= _PAUSE_AFTER_TIME_S
    leading = lists["small_words"] - conventions(language).sentence_openers
    return is_paused and following.text not in leading | lists["after_times"] | lists["and"]


def _stays_quoted(word: PendingWord) -> bool:
    """Whether the script's quotation goes on past the end of this word's sentence."""
    return bool(word.cue and word.cue.is_scripted and word.cue.hint.stays_quoted)


def _leaves_script(word: PendingWord, ahead: Sequence[PendingWord]) -> bool:
    """Whether the speaker goes on in words of their own, which are no part of the script's quotation."""
    following = (
        [other for other in ahead if other.lexeme.is_read][:2] if word.cue and word.cue.is_scripted else []
    )
    return bool(following) and not any(
        other.cue and (other.cue.hint.trust or other.cue.hint.is_followed) for other in following
    )


def _has_inverted_mark(unclosed: str) -> bool:
    return "¿" in unclosed or "¡" in unclosed


def _counts(sentence: SentenceState, has_comma: bool, ends: bool) -> tuple[int, int | None]:
    """The sentence's `sentence_words` and `words_since_comma` once another word is written."""
    words, since_comma = sentence.sentence_words, sentence.words_since_comma
    if ends:
        return 0, None
    return words + 1, 0 if words and has_comma else None if since_comma is None else since_comma + 1


def _texts(word: PendingWord, ahead: Sequence[PendingWord]) -> list[str]:
    return [other.spoken.text for other in (word, *ahead)]


def _place_of(
    word: PendingWord, ahead: Sequence[PendingWord], sentence: SentenceState, silence_s: float
) -> Place:
    """A word's surroundings, as the rules of the speech style ask about them."""
    spoken = [other for other in ahead if other.kind is WordKind.WORD]
    between = takewhile(lambda other: other.kind is not WordKind.WORD, ahead)
    voiced = [word, *(other for other in between if other.kind is WordKind.FILLER), *spoken[:1]]
    spans = ((other.spoken.start, other.spoken.end) for other in voiced)
    gap_s = longest_silence_s(spans) if ahead else silence_s
    since_comma = None if sentence.words_since_comma is None else sentence.words_since_comma + 1
    around = (sentence.previous, word.spoken.text), [other.spoken.text for other in spoken[:2]]
    return Place(*around, gap_s, sentence.sentence_words + 1, since_comma)


def _following(words: Sequence[PendingWord], at: int) -> Sequence[PendingWord]:
    return words[at + 1 : at + 1 + _LOOKAHEAD_WORDS]


def _distance(ahead: Sequence[PendingWord]) -> int:
    """How far off the next spoken word is, or 0 if there is none."""
    return next((steps for steps, word in enumerate(ahead, 1) if word.kind is WordKind.WORD), 0)


def _takes_dot(spoken: str, language: str) -> bool:
    """On any other word, an abbreviation's dot would read as a full stop with no capital after it."""
    return (len(spoken) == 1 and spoken.isalpha()) or is_abbreviation(spoken, language)
