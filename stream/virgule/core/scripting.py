"""Weighing a script's hints against the model's predictions. `virgule.script` finds the hints.

The model's own predictions are left as they are. A word that has a hint gains a `Cue`, which stands in for
them. Cues follow from the words, the predictions and the place in the script, so they are never saved.
"""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from math import inf

from virgule.core.choices import Requests
from virgule.core.config import StreamConfig
from virgule.core.policy import Policy, Waits
from virgule.core.sentence_ends import LONG_SILENCE_S
from virgule.core.tape import Tape
from virgule.core.words import NO_PREDICTION, Cue, PendingWord, Prediction, texts_of
from virgule.script import Follower, Hint
from virgule.script.typed import is_figure, key_of
from virgule.text.casing import Case
from virgule.text.glossary import Glossary, match_glossary
from virgule.text.labels import Label, Opener

_DECISIVE = 0.5
"""With this much trust the script's mark wins, whatever the model says."""


def predict_with_script(config: StreamConfig, tape: Tape, policy: Policy, waits: Waits) -> Requests[None]:
    """Give the pending words their cues. The model runs only if the script leaves something to it."""
    is_needed = policy.is_needed(tape, waits)
    if policy.preset.max_wait_s == inf:  # many words are pending, so they are followed only when some may go
        drop_cues(tape)
        if not (is_needed or waits.count_ready(tape.pending)):
            return
    hints = _hints(config, tape, policy.language, len(tape.read))
    if (last := hints[-1]) and waits.silence_s >= LONG_SILENCE_S and not last.label.ends_sentence:
        hints[-1] = last._replace(trust=0.0)
    if is_needed and not all(_needs_no_model(hints, tape.sentence.starts_sentence)):
        yield from policy.predict(tape, waits)
    _give_cues(tape, hints, is_silent=waits.silence_level > 0)
    while waits.due and is_tied(tape.pending[waits.due - 1]):
        waits.due -= 1


def cue_last(
    config: StreamConfig, tape: Tape, language: str, count: int, *, must_end: bool, closes: bool
) -> None:
    """Give their cues to the first `count` words, which have their last predictions and all go out now."""
    hints = _hints(config, tape, language, sum(word.lexeme.is_read for word in tape.pending[:count]))
    if must_end and hints and (last := hints[-1]):
        if closes and last.ends_unmarked:  # nothing follows that a full stop would keep it apart from
            hints[-1] = last._replace(label=Label(), trust=1.0)
        elif not last.label.ends_sentence:
            hints[-1] = last._replace(trust=0.0)
    _give_cues(tape, hints, is_silent=True)


def drop_cues(tape: Tape, start: int = 0) -> None:
    for word in tape.pending[start:]:
        if word.cue:
            word.cue = None
            tape.previews.clear()


def is_tied(word: PendingWord) -> bool:
    """Whether a word can only be committed with the next."""
    return word.cue is not None and word.cue.hint.is_tied


def spans_of(words: Sequence[PendingWord]) -> dict[int, tuple[int, str]]:
    """The end and the text of each of the script's names and figures, by where it starts."""
    spans: dict[int, tuple[int, str]] = {}
    start = 0
    for at, word in enumerate(words):
        if word.cue and (display := word.cue.hint.display) is not None:
            start = at if display else start
            spans[start] = at + 1, display or spans[start][1]
    return spans


def _hints(config: StreamConfig, tape: Tape, language: str, count: int) -> list[Hint | None]:
    follower, script = tape.follower, config.script
    assert script is not None
    if not follower or follower.script is not script or follower.language != language:
        committed = texts_of(tape.context.words[: tape.context.first])
        follower = tape.follower = Follower(script, language, tape.place, committed)
    spoken = [word.spoken.text for word in tape.read[:count]]
    hints = follower.hints(spoken)
    for at, hint in enumerate(hints[:-1]):  # a speaker who stops beside a slip may have left the sentence
        if hint and 0 < hint.trust < 1 and not hint.label.ends_sentence:
            end, start = tape.read[at].spoken.end, tape.read[at + 1].spoken.start
            if end is not None and start is not None and start - end >= LONG_SILENCE_S:
                hints[at] = hint._replace(trust=0.0)
    if config.settings.glossary:
        _keep_listed_names(hints, spoken, config.settings.glossary, language)
    return hints


def _keep_listed_names(
    hints: list[Hint | None], spoken: list[str], glossary: Glossary, language: str
) -> None:
    """Words that the glossary lists were heard right, however like the script's name they sound."""
    end = 0
    for start, hint in enumerate(hints):
        if start < end or not (hint and hint.display):
            continue
        end = start + 1 + len([*takewhile(lambda own: own and own.is_tied, hints[start:])])
        is_other = not is_figure(hint.display) and key_of(hint.display) != key_of("".join(spoken[start:end]))
        if is_other and match_glossary(glossary, spoken[start:], language).spellings:
            hints[start:end] = [
                own and own.without_name()._replace(is_tied=False) for own in hints[start:end]
            ]


def _needs_no_model(hints: Sequence[Hint | None], starts_sentence: bool) -> Iterator[bool]:
    """Whether each word's marks and case are known. A sentence's first word takes a capital either way."""
    for hint in hints:
        if not hint or hint.trust < _DECISIVE:
            yield False
            starts_sentence = False
        else:
            yield not hint.if_name and (bool(hint.spelling) or (starts_sentence and hint.is_followed))
            starts_sentence = hint.label.ends_sentence


def _give_cues(tape: Tape, hints: list[Hint | None], *, is_silent: bool) -> None:
    """`is_silent` says that nothing has been heard for a while."""
    words = tape.read
    if not any(hints):
        drop_cues(tape)
        return
    _drop_doubtful_spans(tape, hints)
    hints += [None] * (len(words) - len(hints))
    known = _needs_no_model(hints, tape.sentence.starts_sentence)
    # A pause ends the wait at the end of a sentence, unless a quotation goes on.
    last = hints[-1] or Hint()
    may_go = is_silent and last.label.ends_sentence and not last.stays_quoted
    changed = len(words)
    for at, (word, hint, is_known) in enumerate(zip(words, hints, known, strict=True)):
        cue = hint and _cue(word, hint, is_known, waits=hint.waits and not may_go)
        if (cue or word.cue) and not (cue and word.cue and _looks_the_same(cue, word.cue)):
            changed = min(changed, at)
        word.cue = cue
    if changed < len(words):  # whether a quotation is closed depends on the next two words
        del tape.previews[max(0, changed - 2) if words is tape.pending else 0 :]


def _drop_doubtful_spans(tape: Tape, hints: list[Hint | None]) -> None:
    """Do without a name that the model takes for an ordinary word, and a span that a filler or tag parts."""
    words, start = tape.read, 0
    for end, hint in enumerate(hints, 1):
        if hint and hint.is_tied:
            continue
        if hint and (end - start > 1 or hint.if_name):
            tied = [(words[at], own) for at in range(start, end) if (own := hints[at])]
            names = [word.prediction or NO_PREDICTION for word, own in tied if own.if_name]
            is_no_name = bool(names) and all(prediction.case is Case.LOWER for prediction in names)
            pending = tape.pending
            if (
                words is not pending
                and pending.index(words[end - 1]) - pending.index(words[start]) >= end - start
            ):
                hints[start:end] = [own._replace(display=None, is_tied=False) for _, own in tied]
            elif is_no_name:
                hints[start:end] = [own.without_name() if own.if_name else own for _, own in tied]
        start = end


def _cue(word: PendingWord, hint: Hint, is_known: bool, *, waits: bool) -> Cue:
    own, shown, trust = word.prediction or NO_PREDICTION, word.preview, hint.trust
    margin = max(0.05, 2 * own.score - 1)
    if trust < _DECISIVE and trust <= (1 - trust) * margin:
        label, score, shown_label = own.label, own.score, shown.label
    else:
        label = shown_label = hint.label if trust == 1 else Label(hint.label.after)
        score = round(trust + (1 - trust) * (own.score if own.label == label else _DECISIVE), 3)
        shown_label = label if trust >= _DECISIVE else shown.label
    opener, shown_opener = own.opener, shown.opener
    if hint.is_followed or trust >= _DECISIVE:
        opener = shown_opener = Opener.in_marks(hint.opens)
    is_sure = not waits and (is_known or own.confident)
    return Cue(
        hint,
        Prediction(label, own.case, score, is_sure, opener, own.speaker_doubt),
        Prediction(
            shown_label, shown.case, score if trust >= _DECISIVE else shown.score, False, shown_opener
        ),
        is_scripted=hint.is_followed and label.after == hint.label.after,
    )


def _looks_the_same(new: Cue, old: Cue) -> bool:
    return new.preview == old.preview and new.is_scripted == old.is_scripted and new.hint == old.hint
