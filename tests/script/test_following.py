"""What viewers see of a stream that has a script. The model here gives no marks or capitals of its own."""

import re

import pytest

from support import models
from support.messages import Live, final, partial, timed
from virgule import Glossary, Hypothesis, Script, Settings, SettingsError

BRIDGE = "The harbour bridge is closed tonight, after a lorry overturned. Drivers face long delays."
COURT = (
    "A man has appeared in court in Reading, charged with the murder of Callum McAteer last week. "
    "His mother said, “He was the light of our lives. We miss him every day.” The trial starts in May."
)
TRAINS = "Passengers were warned that the 17:45 to Leeds is cancelled, and repairs will cost £4.2 million."
RUNDOWN = "\n\n".join((BRIDGE, COURT, TRAINS))
SAID_OF_BRIDGE = "the harbour bridge is closed tonight after a lorry overturned drivers face long delays"
OPENING = "a man has appeared in court in reading charged with the murder of"
WARNING = "passengers were warned that the"


def heard(speech, script=RUNDOWN, model=None, **settings):
    return Live(model or models.Script(), script=Script(script), **settings).speak(timed(speech)).close()


@pytest.mark.parametrize("preset", ["live", "careful", "offline"])
@pytest.mark.parametrize("display", [None, "news"])
def test_stories_are_found_in_any_order_and_read_twice(preset, display):
    trains = f"{WARNING} seventeen forty five to leeds is cancelled and repairs will cost"
    speech = f"{trains} four point two million pounds {SAID_OF_BRIDGE} {SAID_OF_BRIDGE}"
    live = heard(speech, preset=preset, display=display)
    assert live.text == f"{TRAINS} {BRIDGE} {BRIDGE}"
    assert live.spoken == speech
    assert all(word.scripted for word in live.words)


def test_the_encoder_rests_and_words_go_out_sooner_while_the_speech_is_in_step():
    live = Live(model := models.Script(certainty=0.6), script=Script(BRIDGE))
    words = timed(SAID_OF_BRIDGE)
    live.speak(words[:6])
    windows = len(model.windows)
    for count, word in enumerate(words[6:], 6):
        assert len(live.speak([word]).words) == count
    assert len(model.windows) == windows


def test_the_place_is_kept_through_misheard_added_and_skipped_words():
    speech = "the harbour bridge is closed to night after er a big lorry overturned face long delays"
    assert heard(speech).text == (
        "The harbour bridge is closed to night, after er a big lorry overturned. Face long delays."
    )


def test_headlines_of_a_few_words_are_followed_one_after_another():
    headlines = ["The bridge is shut tonight.", "Rain is due.", "Leeds won again.", "Shares fell sharply."]
    speech = " ".join(headlines).lower().replace(".", "")
    assert heard(speech, "\n\n".join(headlines)).text == " ".join(headlines)


def test_an_added_word_is_not_taken_for_the_one_that_starts_the_next_sentence():
    script = "The trains were cancelled throughout the week months. And we want answers from the minister."
    speech = "the trains were cancelled throughout the week and months and we want answers from the minister"
    assert heard(speech, script).text == script.replace("week", "week and")


def test_a_long_run_of_misheard_words_takes_the_marks_by_its_sound():
    script = (
        "The harbour bridge is closed after several lorries overturned. Drivers faced longer delays, too."
    )
    speech = "the harbour bridge is closed after sever all lorry's over turned diverse face long delay two"
    assert heard(speech, script).text == (
        "The harbour bridge is closed after sever all lorry's over turned. Diverse face long delay, two."
    )


def test_a_stock_phrase_in_a_long_script_that_is_not_read_holds_no_word_back():
    phrase = "the minister told the house this afternoon"
    archive = [
        f"Item {number} of the archive, which nobody is going to read today." for number in range(2500)
    ]
    archive.append(f"After a long and difficult week of talks in Brussels, {phrase} that he would resign.")
    plain, scripted = Live(models.Script()), Live(models.Script(), script=Script("\n\n".join(archive)))
    words = timed(f"well {phrase} about plans for building more homes near our big cities")
    waiting = [max(len(live.speak([word]).pending.split()) for word in words) for live in (scripted, plain)]
    assert waiting[0] <= waiting[1]
    assert any(word.scripted for word in scripted.words)


def test_a_title_that_was_not_said_is_not_shown_with_a_misheard_name():
    script = "The court heard that the driver, Mr Johnson, had been drinking."
    live = heard("the court heard that the driver johnston had been drinking", script)
    assert live.text == script.replace("Mr ", "")


@pytest.mark.parametrize(
    ("language", "speech", "shown"),
    [
        ("en", "the price of petrol is now ninety nine p a litre", "The price of petrol is now 99p a litre."),
        ("fr", "le journal revient à dix-neuf heures trente", "Le journal revient à 19 h 30."),
        ("de", "wir sehen uns um achtzehn uhr dreißig wieder", "Wir sehen uns um 18:30 Uhr wieder."),
    ],
)
def test_a_figures_units_in_capitals_take_their_usual_case(language, speech, shown):
    assert heard(speech, shown.upper(), models.SpanishScript(), language=language).text == shown


def test_a_name_keeps_the_accents_that_copy_in_capitals_lacks():
    shown = "Wir schalten jetzt direkt nach München zu ihr."
    model = models.SpanishScript(capitals=["münchen"])
    script = "WIR SCHALTEN JETZT DIREKT NACH MUENCHEN ZU IHR."
    assert heard(shown.lower()[:-1], script, model, language="de").text == shown


def test_a_story_may_open_with_letters_and_a_figure():
    script = "LNER says the 17:45 to King's Cross is cancelled."
    speech = "l n e r says the seventeen forty five to king's cross is cancelled"
    assert heard(speech, script, preset="offline").text == script


def test_an_interview_is_left_to_the_model_and_the_next_story_starts_a_sentence():
    interview = "well we have been waiting here since the morning and nobody has told us anything at all"
    live = heard(
        f"{SAID_OF_BRIDGE} {interview} {OPENING} callum mcateer",
        model=models.Script(certainty=0.6, well=", "),
    )
    assert live.text.startswith(f"{BRIDGE} Well, {interview[5:]}. A man has appeared in court in Reading,")
    assert [word.scripted for word in live.words[14:31]] == [False] * 17


def test_a_script_that_is_not_read_changes_nothing():
    words = timed("the minister says that a bridge in the city is closed and the trial of the man is over")
    plain = Live(models.GatedChaos()).speak(words).close()
    assert Live(models.GatedChaos(), script=Script(RUNDOWN)).speak(words).close().words == plain.words


@pytest.mark.parametrize("name", ["calumc etir", "callum mac a tier", "column mcateer"])
def test_a_misheard_name_is_shown_as_typed(name):
    live = heard(f"{OPENING} {name} last week")
    assert live.text.endswith("murder of Callum McAteer last week.")
    assert live.spoken.endswith(f"{name} last week")


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        *(("Iran", "iraq"), ("Monday", "sunday"), ("Smith", "jones"), ("Nott", "not"), ("Fortey", "forty")),
        *(("Iranian", "iraqi"), ("North", "south"), ("Labour", "liberal"), ("EU", "un"), ("CBI", "fbi")),
        *(("Britain", "britain's"), ("Britain's", "britain"), ("Legal", "illegal")),
    ],
)
def test_another_name_a_negation_or_a_number_is_not_taken_for_the_scripts(typed, said):
    story = "ministers will meet again to discuss {} before the end of the summit"
    assert heard(
        story.format(said), story.format(typed).capitalize().replace(typed.lower(), typed) + "."
    ).text == (story.format(said).capitalize() + ".")


def test_a_name_of_two_words_is_not_taken_for_one_that_shares_a_word_with_it():
    story = "Ministers will meet again in {} Yorkshire before the end of the summit."
    speech = story.format("east").lower().rstrip(".")
    assert heard(speech, story.format("West")).text == story.format("east")


@pytest.mark.parametrize(
    ("language", "story", "typed", "said"),
    [
        ("de", "Der Mann hat vor dem Gericht seine {} noch einmal beteuert.", "Schuld", "unschuld"),
        ("de", "Am Morgen hat sich auch unser {} dazu noch einmal geäußert.", "Ministerin", "minister"),
        ("fr", "Les ministres ont discuté du gouvernement {} avant la fin du sommet.", "d'Iran", "d'irak"),
        ("pl", "Ministrowie rozmawiali dzisiaj o sytuacji w {} przed końcem szczytu.", "Iranie", "iraku"),
        ("en", "The last train leaves the station at {} and is likely to be full.", "10:05", "ten to five"),
        (
            "en",
            "The last train leaves the station at {} and is likely to be full.",
            "19:45",
            "seven forty five a m",
        ),
        (
            "en",
            "Prices in the shops have risen by {} since the start of the year.",
            "5%",
            "point five percent",
        ),
    ],
)
def test_words_that_say_something_else_than_the_typed_ones_are_shown_as_heard(language, story, typed, said):
    speech = story.format(said).lower().rstrip(".")
    assert said in heard(speech, story.format(typed), models.SpanishScript(), language=language).text


@pytest.mark.parametrize(
    ("script", "shown"),
    [
        (
            "The storm has passed over the city. Is the harbour bridge open tonight? Drivers face delays.",
            "The storm has passed over the city. The harbour bridge is open tonight. Drivers face delays.",
        ),
        (
            "They were asked if the plan would work, and said it would. Unions want talks next week.",
            "They were asked if the plan would work, and said it would not. Unions want talks next week.",
        ),
        (
            "The number of people who died has risen to 40. Five firefighters are still in hospital.",
            "The number of people who died has risen to fifty. Five firefighters are still in hospital.",
        ),
        (
            "The government says that it has no plan B. Ministers will meet again next week.",
            "The government says that it has no plan B. Ministers will meet again next week.",
        ),
        (
            "Storm shuts the harbour bridge\nHospital waiting lists grow again\nGood evening to you all.",
            "Storm shuts the harbour bridge. Hospital waiting lists grow again. Good evening to you all.",
        ),
        (
            "The police have made two arrests in 's-Hertogenbosch after a robbery. Both are still held.",
            "The police have made two arrests in 's-Hertogenbosch after a robbery. Both are still held.",
        ),
    ],
)
def test_a_sentence_ends_where_and_as_it_was_said(script, shown):
    speech = re.sub("[.,]", "", shown.lower())
    assert heard(speech, script, models.Script(certainty=0.6)).text == shown


def test_a_story_that_is_left_in_mid_sentence_ends_at_a_long_pause():
    speech = f"the harbour bridge is closed tonight after a lorry / / / / / {OPENING} callum mcateer"
    assert "after a lorry. A man" in heard(speech, model=models.Script(lorry=". ", certainty=0.6)).text


@pytest.mark.parametrize(
    ("said", "shown"),
    [("sutherland", "Sutherland"), ("sunder land", "Sunderland"), ("sunderlund", "Sunderland")],
)
def test_a_name_that_the_glossary_lists_is_not_taken_for_one_that_sounds_like_it(said, shown):
    story = "Ministers will meet again in {} before the end of the summit."
    speech, names = story.format(said).lower().rstrip("."), Glossary(["Sutherland", "Sunderland"])
    assert heard(speech, story.format("Sunderland"), glossary=names).text == story.format(shown)


def test_a_storys_rare_names_serve_the_interview_but_an_ordinary_word_stays_small():
    interview = "yes I knew young macateer well and he was always reading books"
    live = heard(
        f"{OPENING} callum mcateer last week {interview.lower()}",
        model=models.Script(capitals=["macateer", "i"]),
    )
    assert live.text.endswith("last week. Yes I knew young McAteer well and he was always reading books.")


def test_a_quotation_is_written_under_news_and_runs_over_its_sentences():
    speech = "his mother said he was the light of our lives we miss him every day the trial starts in may"
    assert heard(f"{OPENING} callum mcateer last week {speech}", display="news").text == COURT


def test_a_quotation_is_closed_where_the_reader_leaves_it():
    speech = (
        "his mother said he was the light sorry we must go straight over to our reporter outside parliament"
    )
    assert (
        "said, “He was the light” sorry we must" in heard(f"{OPENING} callum mcateer last week {speech}").text
    )


def test_copy_in_capitals_gives_marks_and_figures_but_no_case():
    speech = f"{WARNING} seventeen forty five to leeds is cancelled and repairs will cost"
    speech += " four point two million pounds"
    assert heard(speech, TRAINS.upper(), models.Script(capitals=["leeds"])).text == TRAINS


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ("two million pounds", "£2 million"),
        ("four point two billion pounds", "£4.2 billion"),
        ("four point two million euros", "€4.2 million"),
        ("fourteen point two million pounds", "£14.2 million"),
    ],
)
def test_another_figure_is_the_speakers_and_still_ends_the_sentence(said, shown):
    speech = f"{WARNING} train to leeds is cancelled and repairs will cost {said} is the road open yet"
    assert f"will cost {shown}. Is the road" in heard(speech, display="news").text


def test_masking_and_the_glossary_win_over_the_script():
    script = "The new chairman of the football club is Hans Fuchs from van Dyke Holdings."
    speech = "the new chairman of the football club is hans fucks from van dyke holdings"
    live = heard(speech, script, display="news", glossary=Glossary(["Van Dyke"]))
    assert live.text == "The new chairman of the football club is Hans F**** from Van Dyke Holdings."


def test_a_pause_lets_a_sentences_last_word_out():
    live = Live(models.Script(), script=Script(RUNDOWN)).speak(words := timed(SAID_OF_BRIDGE)[:10])
    assert live.pending == "overturned."
    assert live.push(partial([], time=words[-1].end + 1.0)).text.endswith("overturned.")


@pytest.mark.parametrize(
    ("language", "script", "speech"),
    [
        (
            "es",
            "Nuestra compañera Rocío Vega está en la A-49. Rocío, ¿qué dicen los vecinos? ¡Qué miedo!",
            "nuestra compañera rocio vega está en la a cuarenta y nueve "
            "rocío qué dicen los vecinos qué miedo",
        ),
        (
            "de",
            "Die Abgeordneten der CDU stimmen am 3. März über 2,5 Millionen Euro ab.",
            "die abgeordneten der c d u stimmen am dritten märz über zwei komma fünf millionen euro ab",
        ),
        (
            "fr",
            "Depuis ce matin, la circulation est difficile. L'A63 reste coupée à 19 h 30.",
            "depuis ce matin la circulation est difficile "
            "l'a soixante-trois reste coupée à dix-neuf heures trente",
        ),
        (
            "pl",
            "Wisła Kraków pokonała Legię 3:2. Euro kosztuje 4,32 zł.",
            "wisła kraków pokonała legię trzy do dwóch euro kosztuje cztery złote trzydzieści dwa grosze",
        ),
        (
            "nl",
            "Volgens de politie raakten gisteren in IJmuiden 42 mensen gewond, onder wie twee kinderen.",
            "volgens de politie raakten gisteren in eimuiden "
            "tweeënveertig mensen gewond onder wie twee kinderen",
        ),
    ],
)
def test_other_languages_keep_their_own_marks_and_figures(language, script, speech):
    assert heard(speech, script, models.SpanishScript(), language=language).text == script


def test_an_edit_in_mid_story_is_taken_up_at_once():
    live = Live(models.Script(), script=Script(RUNDOWN)).speak((words := timed(SAID_OF_BRIDGE))[:8])
    edited = f"{TRAINS}\n\n{BRIDGE.replace('overturned. Drivers', 'overturned, and drivers')}"
    live.config = Live(models.Script(), script=Script(edited)).config
    live.reload().speak(words[8:]).push(Hypothesis(close=True))
    assert live.text == BRIDGE.replace("overturned. Drivers", "overturned, drivers")
    assert live.updates[0].config != live.updates[-1].config


def test_a_saved_stream_holds_no_word_that_was_not_said():
    live = Live(models.Script(), script=Script(RUNDOWN)).push(final(timed(SAID_OF_BRIDGE)[:8]))
    state = live.session.save()
    assert b'"script"' in state
    assert not any(word in state.lower() for word in (b"lorry", b"drivers", b"mcateer"))


def test_a_script_must_be_a_script():
    with pytest.raises(SettingsError, match=r"as in Script\(text\)"):
        Settings(script="rundown.txt")
