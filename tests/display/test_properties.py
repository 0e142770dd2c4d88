"""Random values, spoken in each language through revised partials, random cuts and saves in mid-number.

The values are spelled by num2words and by the CLDR's rules, which share nothing with our own word lists.
"""

import os
import random
import re
from decimal import Decimal
from functools import cache

import pytest
from num2words import num2words
from unicode_rbnf import RbnfEngine

from support.messages import Live, final, partial
from support.models import Chaos, Script
from virgule import Word, text_of
from virgule.display.vocabulary import vocabulary_of
from virgule.text.languages import CONVENTIONS

SEEDS = int(os.environ.get("DISPLAY_SEEDS", 3))
"""Runs of twelve values for each language and model. Raise it for a longer search."""

POINTS = {"en": "point", "fr": "virgule", "de": "komma", "nl": "komma", "it": "virgola", "pl": "przecinek"}
POINTS |= {"es": "coma", "ca": "coma", "gl": "coma", "pt": "vírgula"}

# Neither library knows Galician, whose numbers are built as Portuguese ones are.
GALICIAN = dict(
    pair.split(":")
    for pair in """
    zero:cero um:un dois:dous três:tres quatro:catro onze:once doze:doce treze:trece catorze:catorce
    quinze:quince dezasseis:dezaseis dezassete:dezasete dezoito:dezaoito quarenta:corenta cinquenta:cincuenta
    sessenta:sesenta cem:cen duzentos:douscentos trezentos:trescentos quatrocentos:catrocentos
    quinhentos:cincocentos milhão:millón milhões:millóns
    """.split()
)


cldr_rules = cache(RbnfEngine.for_language)


def spell(number, language, rng):
    """The CLDR alone spells Catalan and Italian, in which num2words makes slips such as `dicotto`."""
    if language == "gl":
        return [GALICIAN.get(word, word) for word in num2words(number, lang="pt").split()]
    if language in ("ca", "it") or rng.random() < 0.5:
        text = cldr_rules(language).format_number(number).text
    else:
        text = num2words(number, lang=language)
    text = text.lower().replace(",", "").replace("\N{SOFT HYPHEN}", "")
    return (text.replace("-", " ") if rng.random() < 0.5 else text).split()


def random_value(language, rng):
    """A value and its spoken words, which may make it a percentage."""
    whole = rng.randrange(11, 10 ** rng.randint(2, 8))
    whole = max(11, round(whole, -rng.choice([0, 0, 0, 1, 2, 3])))
    decimals = "".join(rng.choices("0123456789", k=rng.randint(1, 4))) if rng.random() < 0.3 else ""
    whole = whole % 1000 if decimals else whole
    words = spell(whole, language, rng)
    if decimals:
        words += [POINTS[language], *(spell(int(digit), language, rng)[0] for digit in decimals)]
    is_percent = whole < 1000 and rng.random() < 0.4
    words += CONVENTIONS[language].percent.split() * is_percent
    return Decimal(f"{whole}.{decimals}0"), words


def value_of(text, language):
    """The value of text that is one figure with any scale word and percent sign, or else None."""
    point, group = (".", ",") if language == "en" else (",", ".")
    number = rf"\d+(?:[{group}\s]\d{{3}})*(?:[{point}]\d+)?"
    if not (
        found := re.fullmatch(rf"({number})(\smil\w+)?\s?%?", text.strip(" ,.;:!?–-\xa0"), re.IGNORECASE)
    ):
        return None
    return Decimal(re.sub(rf"[{group}\s]", "", found[1]).replace(point, ".")) * (10**6 if found[2] else 1)


def hypotheses(words, rng):
    """Partials whose last word is at first cut short or misheard, and finals that end anywhere."""
    segment = []
    for number, text in enumerate(words):
        word = Word(text, number / 4, (number + 1) / 4)
        if rng.random() < 0.4:
            misheard = text[:3] if rng.random() < 0.5 else rng.choice(words)
            yield partial([*segment, Word(misheard, word.start, word.end)])
        segment = [*segment, word]
        if rng.random() < 0.3 or number == len(words) - 1:
            yield final(segment)
            segment = []
        else:
            yield partial(segment)


def run(model, language, rng):
    """Speak values between marker words, with swearing. Return each value, its words and what was shown."""
    model.language_ids = dict.fromkeys(CONVENTIONS, 1)
    offensive = sorted(word.strip("*") for word in vocabulary_of(language).words["offensive"])
    values = [random_value(language, rng) for _ in range(12)]
    words = [word for _, spoken in values for word in ("zz", rng.choice(offensive), "zz", *spoken)] + ["zz"]
    live, unsaved = (Live(model, language=language, display="news") for _ in range(2))
    for hypothesis in hypotheses(words, rng):
        unsaved.push(hypothesis)
        live.push(hypothesis)
        if rng.random() < 0.2:
            live.reload()
    assert live.close().updates == unsaved.close().updates
    assert live.spoken.split() == words  # every word was committed once, so none can have changed
    for update in live.updates:
        assert not update.committed or update.committed[0].display != ""
        seen = re.findall(r"\w+(?![\w*])", text_of([*update.committed, *update.pending]).lower())
        assert not set(seen) & set(offensive)
    shown = re.split(r"(?i)zz\W*", live.text)[2::2]
    return [(value, spoken, text) for (value, spoken), text in zip(values, shown, strict=True)]


@pytest.mark.parametrize("language", CONVENTIONS)
def test_with_no_stray_marks_a_value_is_shown_in_figures(language):
    results = [
        result
        for seed in range(SEEDS)
        for result in run(Script(), language, random.Random(f"{language}{seed}"))
    ]
    for value, spoken, text in results:
        # A lone `mille` or `un million` stays in words, and so does what may be an ordinary word.
        lists = vocabulary_of(language).words
        is_doubtful = value in (1000, 10**6) or spoken[-1] in lists["indefinite"] | lists["ambiguous"]
        assert (is_doubtful and text.lower().split() == spoken) or value_of(text, language) == value, spoken


@pytest.mark.parametrize("language", CONVENTIONS)
def test_whatever_marks_the_model_gives_a_value_is_shown_right_or_in_words(language):
    results = [
        result
        for seed in range(SEEDS)
        for result in run(Chaos(), language, random.Random(f"{language}{seed}"))
    ]
    in_figures = [result for result in results if re.search(r"\d", result[2])]
    assert in_figures
    for value, spoken, text in in_figures:
        assert value_of(re.sub(r"(?i)\W*\b(?:p[eo]|pro)\w.*", "", text), language) == value, (spoken, text)


SOUP = """
    a i oh one two five nine ten twelve twenty forty hundred thousand million and point to between at dot com
    slash per cent pounds dollar cents minus double first third thirds half of may the p m b g c's nil beat
    year old in 12 2.5 um <unk> [music] shit covid nineteen people mm email o'clock eighties forward
""".split()


@pytest.mark.parametrize("mask", ["stars", "hide"])
def test_any_jumble_of_cue_words_keeps_the_promises(tmp_path, mask):
    style = tmp_path / "house.toml"
    style.write_text(f'format_version = 1\nextends = "news"\nmask = "{mask}"\nsound_tags = "hide"\n')
    for seed in range(SEEDS * 2):
        rng = random.Random(seed)
        words, live = rng.choices(SOUP, k=150), Live(Chaos() if seed % 2 else Script(), display=style)
        live.push(*hypotheses(words, rng)).close()
        assert live.spoken.split() == words
        assert "shit" not in live.text.lower()
        for update in live.updates:
            # Past the preset's six words, and two that may be unsettled, only a span or its lookahead waits.
            waiting = update.pending[: -(6 + 2)]
            assert not waiting or waiting[0].display is not None, text_of(update.pending)
