"""The warning for a file in another language, and `--language auto`."""

from pathlib import Path

import py3langid
import pytest

from support.commands import json_lines, virgule
from support.messages import final
from virgule import Settings
from virgule.archive import languages, reading
from virgule.archive.languages import identify
from virgule.archive.reading import FileHypothesis, Recording, with_languages
from virgule.config import ConfigFile, Profile, Profiles
from virgule.records import Rejection

TEXTS = {
    "en": "the government will meet again tomorrow to talk about the closure of the old bridge",
    "fr": "l'homme qui a vu l'ours est parti hier soir et personne ne sait où il se trouve",
    "pl": "rząd spotka się jutro ponownie aby porozmawiać o zamknięciu starego mostu",
    "ca": "el govern es tornarà a reunir demà per parlar del tancament del pont vell amb els veïns",
    "gl": "o goberno xuntarase mañá outra vez para falar cos veciños do peche dunha ponte na cidade",
    "es": "el gobierno volverá a reunirse mañana para hablar con los vecinos del cierre del puente",
    "de": "die regierung trifft sich morgen wieder um über die sperrung der alten brücke zu sprechen",
    "pt": "o governo não vai reunir-se amanhã para falar com os vizinhos sobre a situação da ponte",
    "it": "il governo si riunirà di nuovo domani per parlare della chiusura del vecchio ponte",
    "nl": "de regering komt morgen opnieuw bijeen om over de sluiting van de oude brug te praten",
    "ru": "правительство снова соберётся завтра чтобы обсудить закрытие старого моста",
}
AUTO = Profiles(Profile(detects_language=True))


def passages(stream, text, **fields):
    return [
        FileHypothesis(Recording(stream), 1, final(word, stream=stream, **fields)) for word in text.split()
    ]


def languages_given(items, profiles=AUTO):
    return [item.hypothesis.language for item in with_languages(Path("in.ctm"), items, profiles)]


@pytest.mark.parametrize("language", TEXTS)
def test_a_sentence_tells_its_language(language):
    assert identify(TEXTS[language].split(), "en") == language


@pytest.mark.parametrize("text", TEXTS.values())
def test_the_scores_are_py3langids_own(text):
    assert languages._scores(text.split()) == pytest.approx(dict(py3langid.rank(f" {text} ")), rel=1e-5)


@pytest.mark.parametrize("text", ["", "okay", "hello", "no no no no", "1 2 3 4 5 6", "[music] [musique]"])
def test_too_little_to_go_by_stays_in_the_default_language_with_no_warning(text, caplog):
    assert set(languages_given(passages("a", text))) <= {"en"}
    assert set(languages_given(passages("a", text), Profiles())) <= {None}
    assert not caplog.text


@pytest.mark.parametrize("language", [code for code in TEXTS if code != "ru"])
def test_only_the_wrong_language_gets_a_warning_and_once_a_file(language, caplog):
    items = passages("a", TEXTS[language]) + passages("b", TEXTS[language])
    languages_given(items, Profiles(Profile(Settings(language=language))))
    assert not caplog.text

    assumed = "pl" if language == "en" else "en"
    assert set(languages_given(items, Profiles(Profile(Settings(language=assumed))))) == {None}
    [warning] = caplog.messages
    assert warning.startswith(f"in.ctm: the text seems to be in '{language}'")


@pytest.mark.parametrize(
    "name", ["лизо тугуде", "nguyễn thị minh khai", "erdoğan kılıçdaroğlu", "jiří dvořák"]
)
@pytest.mark.parametrize("language", ["en", "fr"])
def test_a_foreign_name_does_not_decide(language, name, caplog):
    items = passages("a", f"{TEXTS[language]} {name}")
    assert set(languages_given(items)) == {language}
    languages_given(items, Profiles(Profile(Settings(language=language))))
    assert not caplog.text


def test_interleaved_recordings_keep_their_order_and_get_their_own_languages():
    pairs = zip(passages("a", TEXTS["fr"]), passages("b", TEXTS["de"]), strict=False)
    items = [*(item for pair in pairs for item in pair), Rejection(9, "bad")]
    *labelled, rejection = with_languages(Path("in"), items, AUTO)

    assert [item.hypothesis.words for item in labelled] == [item.hypothesis.words for item in items[:-1]]
    assert {(item.recording.stream, item.hypothesis.language) for item in labelled} == {
        ("a", "fr"),
        ("b", "de"),
    }
    assert rejection == items[-1]


def test_a_language_that_the_file_or_a_streams_table_names_is_kept():
    named = passages("a", "bonjour", language="ca") + passages("a", TEXTS["fr"])
    assert set(languages_given(named)) == {"ca", None}
    profiles = ConfigFile(streams={"a": {"language": "ca"}}).profiles(AUTO.default)
    assert set(languages_given(passages("a", TEXTS["fr"]), profiles)) == {None}


def test_a_recording_that_says_little_does_not_make_the_whole_file_wait(monkeypatch):
    monkeypatch.setattr(reading, "_MOST_HELD_WORDS", 100)
    items = iter(passages("quiet", "hello") + passages("busy", TEXTS["en"]) * 100)
    next(with_languages(Path("in"), items, AUTO))
    assert len(list(items)) > 1000


@pytest.mark.slow
def test_the_command_warns_and_with_auto_does_as_if_told():
    def punctuate(*options):
        return virgule("punctuate", "--threads", 1, "--to", "json", *options, stdin=TEXTS["fr"])

    unaware, auto = punctuate(), punctuate("--language", "auto")

    assert (unaware.returncode, "pass --language fr or --language auto" in unaware.stderr) == (0, True)
    assert (auto.stderr, auto.stdout) == ("", punctuate("--language", "fr").stdout)
    assert json_lines(auto.stdout)[0]["words"][0]["text"] == "L'homme"
