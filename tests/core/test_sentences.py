"""Where sentences end whatever the model thinks, and the tokens that are not quite words."""

from dataclasses import replace

import pytest

from support.messages import Live, final, partial, timed
from support.models import Leaning, Script
from virgule import Word

pytestmark = pytest.mark.usefixtures("with_and_without_a_gate")

UNLIKELY_END = (0.93, 0.02, 0.05, 0)
UNLIKELY_QUESTION = (0.93, 0.02, 0.01, 0.04)


def restore(text, model=None, **settings):
    return Live(model or Script(), **settings).speak(text).close().text.replace("\N{NO-BREAK SPACE}", "~")


def dialogue(text):
    """Timed words with no pauses, in which `A:` or `B:` names the speaker of those that follow."""
    speaker, speakers = None, []
    for word in text.split():
        speaker = word[0] if word.endswith(":") else speaker
        speakers += [] if word.endswith(":") or word == "/" else [speaker]
    words = timed(" ".join(word for word in text.split() if not word.endswith(":")))
    return [replace(word, speaker=speaker) for word, speaker in zip(words, speakers, strict=True)]


def test_a_word_before_a_long_silence_gets_its_mark_within_the_wait():
    live = Live(Leaning(questions=UNLIKELY_QUESTION)).speak(timed("any questions"))
    live.push(*(partial([], time=0.6 + step / 4) for step in range(1, 13)))
    assert live.text == "Any questions?"
    assert live.speak(timed("then stop", 9)).close().text == "Any questions? Then stop."


def test_so_does_one_before_an_idle_flush():
    live = Live(Leaning(questions=UNLIKELY_QUESTION)).speak("any questions").flush()
    assert live.speak("then stop").close().text == "Any questions? Then stop."


@pytest.mark.parametrize("preset", ["live", "offline"])
def test_so_does_one_before_a_long_gap_in_the_times(preset):
    words = timed("any questions") + timed("then stop", 9)
    assert restore(words, Leaning(questions=UNLIKELY_QUESTION), preset=preset) == "Any questions? Then stop."


def test_a_short_silence_forces_nothing():
    live = Live(Leaning(more=UNLIKELY_END)).speak(timed("one more")).push(partial([], time=1.8))
    assert live.speak(timed("thing", 1.9)).close().text == "One more thing."


@pytest.mark.parametrize(
    ("word", "odds", "expected"),
    [("the", UNLIKELY_END, "We the end."), ("said", (0.6, 0.39, 0.01, 0), "We said, end.")],
)
def test_a_speaker_may_still_stop_in_the_middle_of_a_sentence(word, odds, expected):
    assert Live(Leaning(**{word: odds})).speak(f"we {word}").flush().speak("end").close().text == expected


@pytest.mark.parametrize("preset", ["live", "offline"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A: we raise tax B: and who pays", "We raise tax. And who pays."),
        ("A: we raise tax B: why", "We raise tax. Why."),
        ("A: we raise tax B: on A: fuel and food", "We raise tax on fuel and food."),
        ("A: we raise tax B: on tax A: and on food", "We raise tax on tax and on food."),
        ("A: we raise the B: cost of it", "We raise the cost of it."),
    ],
)
def test_a_change_of_speaker_ends_the_sentence_unless_the_diariser_slipped(text, expected, preset):
    assert restore(dialogue(text), Leaning(tax=UNLIKELY_END, the=UNLIKELY_END), preset=preset) == expected


def test_a_diariser_that_misplaces_changes_is_doubted_until_they_fall_at_pauses_again():
    text = "A: x of B: a b tax A: c d e / B: f g h / A: i j tax B: k l m"
    assert restore(dialogue(text), Leaning(tax=UNLIKELY_END)) == "X of a b tax c d e f g h i j tax. K l m."


def test_the_captions_sign_for_a_new_speaker_always_ends_the_sentence():
    assert restore(">> we raise the >> who pays >> you") == ">> We raise the. >> Who pays. >> You."


def test_the_model_hears_that_sign_as_a_change_of_speaker():
    signed, diarised = Script(), Script()
    Live(signed).push(final("a b >> c d", close=True))
    words = [Word(word, speaker=speaker) for word, speaker in zip("abcd", "AABB", strict=True)]
    Live(diarised).push(final(words, close=True))
    assert signed.windows == diarised.windows


def test_a_short_answer_is_no_question_unless_the_model_is_certain():
    model = Leaning(when=(0, 0, 0, 1), tomorrow=(0.1, 0.05, 0.05, 0.8), why=(0, 0, 0.001, 0.999))
    assert restore(">> when >> tomorrow", model) == ">> When? >> Tomorrow."
    assert restore(">> when >> why", model) == ">> When? >> Why?"
    assert restore(">> now >> tomorrow", model) == ">> Now. >> Tomorrow?"


@pytest.mark.parametrize("keep_marks", [False, True])
@pytest.mark.parametrize(
    "note",
    ["(applause)", "(Crowd cheers loudly.)", "[ __ ]", "-->", "->", "<!--", "?>", "%HESITATION", "[ music ]"],
)
def test_a_note_or_sign_comes_through_whole_and_takes_no_marks(note, keep_marks):
    model = Script(thanks=". ", applause=", ", cheers=", ", __=", ", music="? ")
    assert restore(f"thanks {note} sit down", model, keep_marks=keep_marks) == f"Thanks. {note} Sit down."
    assert restore(f"thanks {note}", model, keep_marks=keep_marks) == f"Thanks. {note}"


def test_a_sound_note_stays_whole_in_partials():
    words = "so (crowd cheers) we won it all".split()
    live = Live(Script(cheers=", ")).push(*(partial(" ".join(words[:end])) for end in range(1, 8))).close()
    assert live.text == "So (crowd cheers) we won it all."


def test_the_brackets_of_a_written_aside_are_marks_like_any_other():
    assert restore("it (built by the old council) fell (1920) down") == (
        "It built by the old council fell 1920 down."
    )


def test_each_sung_line_is_a_sentence_and_the_notes_take_no_marks():
    assert restore("♪ the sun is up ♪ ♪♪ it is ♪.") == "♪ The sun is up. ♪ ♪♪ It is. ♪"


def test_a_leading_dot_is_spelling():
    assert restore("we use .net daily") == "We use .net daily."


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("j 'ai vu qu 'il part aujourd 'hui", "fr", "J'ai vu qu'il part aujourd'hui."),
        ("c’ est l ’heure", "fr", "C’est l’heure."),
        ("devant l 'onu", "fr", "Devant l'ONU."),
        ("pouvez -vous", "fr", "Pouvez-vous."),
        ("il dit 'oui' ici", "fr", "Il dit oui ici."),
        ("we 've said it is n't so", "en", "We've said it isn't so."),
        ("he said 'even' so in the '90s at -5", "en", "He said even so in the '90s at -5."),
    ],
)
def test_the_pieces_of_a_word_are_joined(text, language, expected):
    model = Script(j=", ", we=". ", capitals=["l"], upper=["onu"])
    assert restore(text, model, language=language) == expected


def test_a_title_always_takes_its_dot_and_ends_no_sentence():
    model = Script(mrs=". ", dr="․ ", capitals=["mrs", "dr", "ms", "lee"], upper=["mt"])
    assert (
        restore("mr and mrs lee met dr lee and ms lee at mt", model)
        == "Mr. and Mrs. Lee met Dr. Lee and Ms. Lee at MT."
    )
    assert restore("it took 20 ms then") == "It took 20 ms then."


def test_a_title_that_a_language_writes_bare_never_takes_one():
    assert restore("le dr roux", Script(dr="․ ", capitals=["dr", "roux"]), language="fr") == "Le Dr Roux."


def test_st_can_end_a_sentence_or_lead_into_a_name():
    assert restore("on oxford st. it opens", Script(st=". ", capitals=["st"])) == "On oxford St. It opens."
    assert restore("at st paul's", Script(capitals=["st", "paul's"])) == "At St. Paul's."


@pytest.mark.parametrize("keep_marks", [False, True])
def test_no_keeps_its_dot_before_a_number(keep_marks):
    assert restore("the no. 2 seed lost", keep_marks=keep_marks) == "The no. 2 seed lost."


@pytest.mark.parametrize(
    ("words", "capital_odds", "expected"),
    [
        (timed("we met Hope today"), 0.3, "We met Hope today."),
        (timed("we met Hope today"), 0.01, "We met hope today."),
        ("we met Hope today", 0.01, "We met Hope today."),
        ("we met. Hope today", 0.3, "We met hope today."),
        ("WE MET HOPE TODAY", 0.3, "We met hope today."),
    ],
)
def test_a_capital_inside_the_recognisers_sentence_is_evidence(words, capital_odds, expected):
    assert restore(words, Leaning(capital_odds)) == expected
