"""A language that Virgule does not ship: with no file, and with one that a bundle brings."""

import pytest

from support.messages import Live
from support.models import Script
from virgule.display.loading import add_language
from virgule.errors import SettingsError
from virgule.text.casing import Case, recase
from virgule.text.languages import CONVENTIONS, conventions

ESPERANTO = """
fillers = "hm"
percent = "elcentoj"

[display]
numbers = "0 nul, 1 unu, 2 du, 3 tri, 20 dudek, 100 cent"
features = "counted-hundreds"
"""


def shown(language, text):
    model = Script()
    model.language_ids = {language: 1}
    return Live(model, language=language, display="news").speak(text).close().text


def test_a_bundle_brings_a_languages_word_lists():
    add_language("eo", ESPERANTO)
    try:
        assert shown("eo", "hm estas tricent dudek du homoj") == "Estas 322 homoj."
    finally:
        del CONVENTIONS["eo"]


def test_a_shipped_language_keeps_its_own_file():
    add_language("en", ESPERANTO)
    assert conventions("en").percent == "percent"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("filers = 'a'", "filers"),
        ("percent = 3", "percent"),
        ("percent", "line 1|end of"),
        ("[display]\nnumbers = 'du 2'", "du"),
        ("[display.rules]\nfigure = '<monato> => {1}'", "monato"),
        ("[display.rules]\nfigure = '<count> => {2}'", "has not read"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(text, cause):
    with pytest.raises(SettingsError, match=cause):
        add_language("eo", text)
    assert "eo" not in CONVENTIONS


def test_a_style_says_when_it_has_no_figures_for_a_language(caplog):
    assert shown("eu", "hogeita bost") == "Hogeita bost."
    assert "no figures for" in caplog.text


@pytest.mark.parametrize(
    ("language", "name"), [("en", "Stoke-on-Trent"), ("fr", "Saint-Jean-de-Luz"), ("fr", "Le-Mans")]
)
def test_the_small_words_inside_a_hyphenated_name_stay_small(language, name):
    assert recase(name.lower(), Case.MIXED, language, starts_sentence=False, spellings={}) == name
