"""A figure is shown as typed only if the heard words are that figure, and nothing more or less."""

import pytest

from virgule.script.figures import says_figure


@pytest.mark.parametrize(
    ("language", "heard", "written"),
    [
        ("en", "seventeen forty five", "17:45"),
        ("en", "a one m", "a1(m)"),
        ("en", "twenty twenty five twenty six", "2025-26"),
        ("en", "four point two million pounds", "£4.2 million"),
        ("en", "4.2 million pounds", "£4.2m"),
        ("en", "five dollars and ten cents", "$5.10"),
        ("en", "two and a half per cent", "2.5%"),
        ("en", "a hundred and four", "104"),
        ("en", "oh eight hundred", "0800"),
        ("en", "five for thirty two", "5-32"),
        ("en", "forty two year old", "42-year-old"),
        ("en", "ninety fourth", "94th"),
        ("en", "minus two", "-2"),
        ("en", "seventy miles an hour", "70 mph"),
        ("en", "ten centimetres", "10cm"),
        ("de", "achtzehn uhr dreißig", "18:30 uhr"),
        ("de", "zweiundvierzigjähriger", "42-jähriger"),
        ("es", "tres a dos", "3-2"),
        ("fr", "dix-neuf heures trente", "19 h 30"),
        ("pl", "zero przecinek siedem procent", "0,7%"),
    ],
)
def test_a_figure_is_known_however_it_is_said(language, heard, written):
    assert says_figure(tuple(heard.split()), written, language)


@pytest.mark.parametrize(
    ("heard", "written"),
    [
        ("fifty", "40"),
        ("two", "-2"),
        ("minus two", "2"),
        ("forty", "£40"),
        ("forty percent", "40"),
        ("40%", "40"),
        ("forty euros", "£40"),
        ("forty kilometres", "£40"),
        ("forty pounds an hour", "£40"),
        ("four point two billion pounds", "£4.2 million"),
        ("six p m", "6am"),
        ("6pm", "6am"),
        ("m one", "a1"),
        ("forty two", "42-year-old"),
        ("forty defeated", "40 dead"),
        ("five men", "5m"),
        ("ten millimetres", "10cm"),
        ("seventy kilometres an hour", "70 mph"),
        ("fifty micrograms", "50mg"),
        ("fifty kilograms", "50km"),
        ("ten past five", "10:05"),
        ("three not two", "3-2"),
        ("about forty", "40"),
        ("a forty", "40"),
        ("one", "1 on"),
        ("eighty eight dollars million", "$88"),
    ],
)
def test_no_value_unit_or_word_comes_from_the_script_and_none_is_hidden(heard, written):
    assert not says_figure(tuple(heard.split()), written, "en")
