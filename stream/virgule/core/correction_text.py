"""Writing a correction: its words' case and marks, and the phrase that shows it on air."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, count, pairwise

from rapidfuzz.distance import Levenshtein

from virgule.core.choices import Requests
from virgule.core.context import Context
from virgule.core.corrections import AiredWord, Edit, ends_sentence
from virgule.core.policy import Policy
from virgule.core.words import PendingWord, lexeme_of, parse_words
from virgule.display import number_part
from virgule.display.passage import Readiness
from virgule.display.rendering import Renderer
from virgule.messages import Correction, RestoredWord, Word, text_of
from virgule.text.casing import recase, respell
from virgule.text.labels import Label
from virgule.text.words import is_piece

_NEIGHBOURS = 8
"""How many words the model reads on each side of a correction."""
_ANY_WORD = "so"


def draft_correction(
    edit: Edit, words: list[PendingWord], policy: Policy, renderer: Renderer | None
) -> Requests[Correction]:
    """Have the model case an edit's words, which are among `words`. A `renderer` shows a new meaning."""
    model, language = policy.model, policy.language
    start, lead = max(0, edit.new.start - _NEIGHBOURS), parse_words([*map(Word, edit.lead)], language)[1]
    # A final that only lacks the end of the last one has nothing more to do with it.
    around = lead if lead and not edit.new else lead + words[start : edit.new.stop + _NEIGHBOURS]
    first, stop = (len(lead) + at - start for at in (edit.new.start, edit.new.stop))
    texts = [word.token.word for word in around]
    if around and language in model.language_ids:
        context = Context()
        context.replace(0, [word.spoken for word in around])
        context.read(model, 0.0)
        reading = yield from policy.read(context, 0)
        spellings = model.spellings.get(language, {})
        for at, (word, choice) in enumerate(zip(around, reading.choices, strict=True)):
            if word.lexeme.is_read and (word.lexeme.is_lower or texts[at].isupper()):
                texts[at] = recase(
                    texts[at], choice.case, language, starts_sentence=False, spellings=spellings
                )
    joins = [is_piece(word.spoken.text, piece.token, language) for word, piece in pairwise(around)]
    for at in compress(count(1), joins):
        texts[at] = around[at].token.before + texts[at]
    restored = [
        RestoredWord(word.source, text, 0.0, join=joins[at : at + 1] == [True])
        for at, (word, text) in enumerate(zip(around, texts, strict=True))
    ]
    display = None
    if renderer and edit.changes_meaning:
        # The phrase has a whole word on each side, or two on the left, and cuts no number.
        edges = [
            at
            for at, word in enumerate(around)
            if word.lexeme.is_read and not number_part(word.spoken.text, language).value
        ]
        low = max((at for at in edges if at < first - (stop == len(around))), default=0)
        high = min((at for at in edges if at >= stop and not restored[at].join), default=len(around))
        low -= low > 0 and restored[low - 1].join
        display = f"-- {text_of(_shown(restored[low : high + 1], renderer))} --" if around else None
    return Correction(edit.index, edit.replaces, restored[first:stop], display)


def finish_correction(
    draft: Correction,
    old: Sequence[AiredWord],
    before: AiredWord | None,
    language: str,
    renderer: Renderer | None,
) -> Correction:
    """Give a draft's words the marks of the `old` ones, and any capital that the word `before` asks."""
    tokens = [lexeme_of(word.text, language).token for word in old]
    spoken = [lexeme_of(word.source.word, language).text for word in draft.words]
    blocks = Levenshtein.editops([word.spoken for word in old], spoken).as_matching_blocks()
    places = {block.b + step: block.a + step for block in blocks for step in range(block.size)}
    starts = not before or ends_sentence(before, language)
    words, in_number = [], [number_part(word, language).value for word in spoken]
    for at, word in enumerate(draft.words):
        place, is_last = places.get(at), at + 1 == len(draft.words)
        opening, stem, closing = ("", word.text, "") if place is None else tokens[place]
        if place == 0 and at:  # its marks and any capital are now the first word's
            opening, stem = "", word.text
        if place is not None and at and in_number[at - 1] and in_number[at] and old[place - 1].was_last:
            stem = word.text
        if place is not None and not is_last and in_number[at] and in_number[at + 1] and old[place].was_last:
            closing = ""  # the number was ended for want of more
        if starts:
            stem = respell(stem, stem, language, starts_sentence=True)
        if tokens and not at:
            opening = tokens[0].before
        if tokens and (is_last or place == len(tokens) - 1):
            closing = tokens[-1].after if is_last else ""
        starts = Label(closing).ends_sentence
        words.append(replace(word, text=opening + stem + closing, sentence_end=starts))
    lead = before.text if before and not ends_sentence(before, language) else _ANY_WORD
    return replace(draft, words=_shown(words, renderer, lead) if renderer else words)


def _shown(words: list[RestoredWord], renderer: Renderer, lead: str = _ANY_WORD) -> list[RestoredWord]:
    """The words have their capitals already, so they are rendered as if after `lead`, in mid-sentence."""
    ready = Readiness(len(words), len(words), len(words), True, True)
    written = [*map(renderer.as_written, words)]
    return renderer.render([RestoredWord(Word(lead), lead, 0.0)], written, ready)[1]
