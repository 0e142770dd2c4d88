"""Spans, hidden words and masking as a stream's updates carry them."""

import re

import pytest

from support.messages import Live, config_of, final, partial, timed
from support.models import Script
from virgule import Glossary, Word, limits, text_of
from virgule.wire import load_json, update_to_json

pytestmark = pytest.mark.usefixtures("with_and_without_a_gate")


@pytest.fixture
def house(tmp_path):
    """Make a style that extends `news` by the given lines."""

    def write(*lines):
        path = tmp_path / "house.toml"
        path.write_text("\n".join(["format_version = 1", 'extends = "news"', *lines]), encoding="utf-8")
        return path

    return write


def news(text, display="news", keep_marks=False, **labels):
    return Live(Script(**labels), display=display, keep_marks=keep_marks).speak(text).close()


def heartbeats(start, end):
    return [partial([], time=quarter / 4) for quarter in range(int(start * 4) + 1, int(end * 4) + 1)]


def test_a_span_is_committed_in_one_update_and_its_first_word_carries_it():
    live = news("up two point five percent it was", percent=". ")
    [update] = [update for update in live.updates if any(word.display for word in update.committed)]
    words = [
        (word.text, word.display, word.sentence_end)
        for word in update.committed
        if word.text not in ("It", "was.")
    ]
    assert words == [
        ("two", "2.5%.", False),
        ("point", "", False),
        ("five", "", False),
        ("percent.", "", True),
    ]
    assert live.spoken == "up two point five percent it was"


def test_without_a_style_updates_gain_no_field_and_no_words_are_kept():
    live = Live(Script()).speak("um two point five percent of the fucking lot")
    assert load_json(live.session.save())["recent"] == []
    records = [update_to_json(update) for update in live.close().updates]
    words = [word for record in records for word in record["committed"] + record["pending"]]
    assert {name for word in words for name in word} == {"word", "text", "score", "sentence_end"}


def test_config_is_the_same_in_every_process_and_follows_the_styles_content(house):
    def config(**settings):
        return config_of(Script(), **settings).stages_for("en").name

    assert config() == "fake-1/eb258a"
    assert config(display="news") == config(display=house("# only a comment"))
    assert (
        len({config(), config(gate=False), config(display="news"), config(display=house('mask = "off"'))})
        == 4
    )


def test_a_span_waits_past_the_word_limit_but_a_plain_word_does_not():
    live = Live(Script(), display="news").speak(
        "about nine hundred and ninety nine thousand nine hundred and one"
    )
    assert (live.text, live.pending) == ("About", "999,901")
    assert live.speak("people came here").text.startswith("About 999,901 people")


def test_a_span_waits_for_the_word_that_ends_it_to_settle():
    live = Live(Script(), display="news").push(final("about twenty"), partial("fi"))
    assert live.text == "About"
    assert live.push(final("five people came")).close().text == "About 25 people came."


def test_a_number_that_is_cut_off_by_silence_stays_in_words_and_so_does_its_rest():
    live = Live(Script(), display="news").push(final(timed("about two hundred")), *heartbeats(0.9, 3.5))
    assert live.text == "About"
    assert live.push(*heartbeats(3.5, 4)).text == "About two hundred"

    live = Live(Script(), display="news").speak("about two hundred").flush().speak("and fifty people").close()
    assert live.text == "About two hundred and fifty people."


def test_a_number_that_ends_a_sentence_does_not_wait_for_more():
    live = Live(Script(twenty=". "), display="news").push(
        final(timed("he is twenty")), *heartbeats(0.9, 2.25)
    )
    assert live.text == "He is 20."


def test_no_span_crosses_a_speaker_or_a_sentence():
    words = [Word("twenty", speaker="a"), Word("five", speaker="b"), Word("percent", speaker="b")]
    assert [word.display for word in Live(Script(), display="news").push(final(words)).close().words][2] == ""
    assert Live(Script(), display="news").push(final(words)).close().text.startswith("20")
    live = Live(Script(twenty=". "), display="news").push(final(timed("twenty / five percent left"))).close()
    assert live.text == "20. Five percent left."  # which may be the tail of the number


def test_a_span_is_not_parted_when_many_words_need_several_updates(monkeypatch):
    monkeypatch.setattr(limits, "COMMITTED_BYTES", 500)
    live = Live(Script(), display="news").push(final("up two point five percent " * 20, close=True))
    assert len(live.updates) > 5
    assert all(update.committed[0].display != "" for update in live.updates)
    assert live.text.count("2.5%") == 20


@pytest.mark.parametrize(
    ("spoken", "text"),
    [
        ("um it was uh a complete um shambles um", "It was a complete shambles."),
        ("um uh iphone sales", "iPhone sales."),
        ("good <unk> evening [unk] to %hesitation you", "Good evening to you."),
        ("%hesitation good evening %hesitation", "Good evening."),
        ("um [music] two thirds left", "[music] Two-thirds left."),
        ("twenty <unk> five", "Twenty five."),
        ("two uh million pounds", "£2 million."),
    ],
)
def test_fillers_and_debris_are_hidden(spoken, text):
    assert news(spoken).text == text


def test_a_hidden_word_takes_its_commas_along_and_hands_on_a_full_stop():
    assert news("Um, it was, uh, a shambles, um. Next", keep_marks=True).text == "It was a shambles. Next."


def test_sound_tags_are_kept_or_hidden(house):
    spoken = "goal [crowd cheers loudly] what a goal"
    assert news(spoken).text == "Goal [crowd cheers loudly] what a goal."
    assert news(spoken, house('sound_tags = "hide"')).text == "Goal what a goal."


@pytest.mark.parametrize(
    ("mask", "text"),
    [
        ("stars", "F***, it is s***. The b******'s in scunthorpe."),
        ("bleep", "[bleep], it is [bleep]. The [bleep]'s in scunthorpe."),
        ("hide", "It is. The in scunthorpe."),
        ("off", "Fuck, it is shit. The bastard's in scunthorpe."),
    ],
)
def test_masking_keeps_the_sentences_marks_and_capitals(house, mask, text):
    spoken = "fuck it is shit the bastard's in scunthorpe"
    assert news(spoken, house(f'mask = "{mask}"'), fuck=", ", shit=". ").text == text


def test_a_word_is_masked_while_pending_and_when_spelled_or_compounded():
    live = Live(Script(), display="news").push(partial("oh SHIT"))
    assert live.pending == "Oh s***"
    assert news("a shit-hot s h i t").text == "A s***-hot S***."


@pytest.mark.parametrize(
    ("language", "spoken", "text"),
    [
        ("en", "a clusterfuck in scunthorpe", "A c********** in scunthorpe."),
        ("pl", "nie wkurwiaj mnie chuju", "Nie w******* mnie c****."),
        ("en", "quelle merde", "Quelle m****."),
        ("und", "what the fuck", "what the f***"),
        ("en", "drug traffickers", "Drug traffickers."),
        ("en", "a mishit by that sonofabitch", "A mishit by that s**********."),
        ("en", "cabron riesenarschloch", "C***** r**************."),
        ("nl", "we huren", "we huren"),
        ("nl", "de joden", "de joden"),
        ("nl", "kansen benutten", "kansen benutten"),
        ("fr", "nous collons", "Nous collons."),
        ("pl", "dwie paki", "Dwie paki."),
        ("en", "foden and dikshit", "Foden and dikshit."),
        ("en", "verarscht porras neukte", "V******** p***** n*****."),
        ("pl", "jebnięty gówniarz", "J******* g*******."),
        ("fr", "on va pique-niquer", "On va pique-niquer."),
    ],
)
def test_masking_covers_stems_and_other_languages_but_spares_innocent_words(language, spoken, text):
    assert Live(Script(), display="news").push(final(spoken, language=language)).close().text == text


@pytest.mark.parametrize("word", ["shit", "fucking", "bollocks"])
def test_a_growing_word_is_hidden_while_it_could_become_a_masked_one(word):
    live = Live(Script(), display="news")
    for length in range(2, len(word) + 1):
        assert live.push(partial(f"oh {word[:length]}")).pending.rstrip("*") in ("Oh", f"Oh {word[0]}")
    assert live.push(partial("oh bull market")).pending == "Oh bull market"
    assert live.push(final("oh bull")).close().text == "Oh bull."


@pytest.mark.parametrize("pause_s", [0.5, 2.4, 10])
@pytest.mark.parametrize("cut", range(1, 9))
def test_the_tail_of_a_number_is_no_figure_of_its_own(cut, pause_s):
    said = "two hundred and fifty three point two five billion dollars".split()
    starts = [at / 4 + pause_s * (at >= cut) for at in range(len(said))]
    words = [Word(text, start, start + 0.25) for text, start in zip(said, starts, strict=True)]
    live = Live(Script(), display="news").push(final(words[:cut])).flush().reload()
    assert live.push(final(words[cut:])).close().text.lower().replace(".", "").split() == said


@pytest.mark.parametrize(
    ("spoken", "text"),
    [
        ("until nine p m / gusts will follow", "Until 9 p.m. Gusts will follow."),
        ("at nine p m / on monday", "At 9 p.m. on monday."),
        ("at nine p m gusts began", "At 9 p.m. gusts began."),
        ("from six a m / the roads close", "From 6 a.m. The roads close."),
        ("from six thirty am / uh roads close", "From 6:30 a.m. Roads close."),
        ("by seven pm / friday", "By 7 p.m. friday."),
        ("ask the p m / questions today", "Ask the PM questions today."),
    ],
)
def test_a_time_before_a_pause_can_end_a_sentence(spoken, text):
    for hypotheses in ([final([word]) for word in timed(spoken)], [final(timed(spoken), close=True)]):
        live = Live(Script(), display="news").push(*hypotheses).close()
        assert live.text == text
        ends = [at for at, word in enumerate(live.words[:-1]) if word.sentence_end]
        assert ends == ([spoken.split().index("/") - 1] if re.search(r"m\. [A-Z]", text) else [])


def test_a_time_ends_its_sentence_when_only_silence_follows():
    live = Live(Script(), display="news").push(final(timed("until nine p m")), *heartbeats(1.3, 4))
    assert live.text == "Until 9 p.m."
    assert live.words[-1].sentence_end


def test_cents_that_follow_a_committed_sum_are_no_figure_of_their_own():
    live = Live(Script(), display="news").speak("just five euros").flush().speak("ninety nine").close()
    assert live.text == "Just €5 ninety nine."


def test_a_glossarys_entry_matches_spelled_letters():
    live = Live(Script(), display="news", glossary=Glossary(["FA Cup", "AZ Alkmaar"]))
    assert live.speak("a z alkmaar won no f a cup").close().text == "AZ Alkmaar won no FA Cup."


def test_a_station_adds_and_allows_words(house):
    style = house('mask_words = ["Blimey"]', 'allow_words = ["bastard"]')
    assert news("blimey the bastard sword is shit", style).text == "B***** the bastard sword is s***."


def test_replacements_wait_for_their_last_word_and_are_not_parted_by_the_models_marks(house):
    style = house("[replacements]", '"Ay oh win" = "Éowyn"', '"van der" = "van der"', '"you know" = ""')
    live = Live(Script(ay=". ", oh=", ", win=", "), display=style).speak("storm ay oh")
    assert live.text == "Storm"
    assert live.speak("win you know and ay oh win's path").close().text == "Storm Éowyn, and Éowyn's path."
    assert news("van der berg left", style).text == "Van der berg left."


def test_a_hidden_abbreviation_does_not_hand_on_its_dot(house):
    assert news("we asked mr smith", house("[replacements]", '"mr" = ""')).text == "We asked smith."


def test_a_span_takes_in_a_word_that_is_joined_to_it():
    assert news("the b b c 's twenty five minute film", five="-").text == "The BBC's 25-minute film."


def test_speakers_get_their_names(house):
    words = [Word("hello", speaker=1), Word("hi", speaker="spk_2"), Word("yes", speaker=3), Word("no")]
    live = Live(Script(), display=house("[speakers]", '1 = "Ana"', 'spk_2 = "Presenter"')).push(final(words))
    assert [word.speaker_name for word in live.close().words] == ["Ana", "Presenter", None, None]
    assert [word.source for word in live.words] == words


def test_news_writes_no_quotation_marks_or_brackets(house):
    spoken, labels = "police said anyone who knows should call", {"said": ", “", "who": " (", "knows": ") "}
    assert news(spoken, **labels).text == "Police said, anyone who knows should call."
    assert (
        news(spoken, house("quotes = true"), **labels).text
        == "Police said, “Anyone who (knows) should call.”"
    )


def test_a_recognisers_own_display_field_is_not_taken_for_the_styles():
    live = Live(Script(), display="news").push(
        {"words": [{"word": "hello", "display": "shit"}], "close": True}
    )
    assert update_to_json(live.updates[0])["committed"][0]["display"] == text_of(live.words) == "Hello."
