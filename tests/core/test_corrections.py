"""Finals that change words which are already on air."""

import pytest

from support.corrections import corrected_stream, first_difference, wrong_figures
from support.messages import Live, final, partial, timed
from support.models import Script
from support.revising import Habits
from virgule import Hypothesis, Reader, RunningText, Word, limits
from virgule.wire import dump_json, update_to_json

pytestmark = pytest.mark.usefixtures("with_and_without_a_gate")


def revised(aired, said, model=None, **settings):
    live = Live(model or Script(), **settings).push(partial(aired)).flush().reload()
    return live.push(final(said)).reload().close()


def corrections(live):
    made = (correction for update in live.updates for correction in update.corrections)
    return [(own.index, own.replaces, [word.text for word in own.words], own.display) for own in made]


def corrected(live):
    text, reader = RunningText(), Reader()
    for update in live.updates:
        text.add(reader.read(dump_json(update_to_json(update))))
    assert text.committed == live.text
    return text.corrected


@pytest.mark.parametrize(
    ("aired", "said", "expected"),
    [
        ("he will resign today", "he will not resign today", [(2, 0, ["not"], "-- will not resign --")]),
        ("he will not resign", "he will resign", [(2, 1, [], "-- will resign --")]),
        ("some fifteen people came", "some fifty people came", [(1, 1, ["fifty"], "-- some 50 people --")]),
        ("snow in whales today", "snow in wales today", [(2, 1, ["Wales"], None)]),
        ("up three percent today", "up 3% today", []),
        ("on the twenty first we", "on the 21st we", []),
        ("it was minus five today", "it was -5 today", []),
        (
            "it was five degrees",
            "it was minus five degrees",
            [(2, 2, ["minus", "five", "degrees"], "-- it was -5 degrees --")],
        ),
        ("nothing changes here", "nothing changes here", []),
    ],
)
def test_a_correction_says_what_changed_and_is_shown_if_the_meaning_did(aired, said, expected):
    assert corrections(revised(aired, said, Script(capitals=["wales"]), display="news")) == expected


def test_a_corrected_number_is_written_as_it_would_have_been_in_its_place():
    live = revised("it cost half a million pounds", "it cost half a billion pounds", display="news")
    assert corrected(live) == "It cost half a billion pounds"


def test_without_a_house_style_a_correction_is_made_but_not_shown():
    live = revised("he will resign today", "he will not resign today")
    assert (live.text, corrections(live)) == ("He will resign today", [(2, 0, ["not"], None)])


@pytest.mark.parametrize(
    ("aired", "said", "expected"),
    [
        ("we saw whales then left", "we saw wales then left", "We saw wales. Then left"),
        ("we saw some whales then left", "we saw some then left", "We saw some. Then left"),
        ("saw whales then left", "we saw whales then left", "We saw whales. Then left"),
        ("so we saw it all", "we saw it all", "We saw it all"),
    ],
)
def test_marks_and_capitals_stay_in_their_places(aired, said, expected):
    assert corrected(revised(aired, said, Script(whales=". "))) == expected


def test_a_span_is_corrected_whole():
    live = revised(
        "it cost two point five million pounds in all",
        "it cost two point nine million pounds in all",
        display="news",
    )
    assert (live.text, corrected(live)) == ("It cost £2.5 million in all", "It cost £2.9 million in all")


def test_a_number_that_went_out_in_pieces_is_corrected():
    live = revised("at least two", "at least 200 people died", Script(two=". "), display="news")
    assert live.text == "At least two. Hundred people died."
    assert (corrected(live), corrections(live)[0][3]) == (
        "At least 200 people died.",
        "-- least 200 people --",
    )


def test_a_correction_that_takes_in_a_pending_word_waits_for_it():
    live = (
        Live(Script())
        .push(partial("some ice"))
        .flush()
        .push(partial("some ice cream"), final("some icecream"))
    )
    assert not corrections(live)
    assert corrected(live.reload().close()) == "Some icecream."


def test_a_correction_shows_no_masked_word():
    live = revised("it is fucking good", "it is not fucking good", display="news")
    [(*_, shown)] = corrections(live)
    assert ("not" in shown, "fuck" in shown + corrected(live)) == (True, False)


def test_words_that_a_short_final_carries_over_are_not_withdrawn_unless_they_never_come():
    def after_a_short_final(*more):
        live = Live(Script()).push(partial("we saw the rise")).flush().push(final("we saw"))
        return corrected(live.reload().push(*more).close())

    assert after_a_short_final(final("the rise")) == "We saw the rise"
    assert after_a_short_final(final("the prize")) == "We saw the prize"
    assert after_a_short_final() == "We saw"


@pytest.mark.parametrize("following", ["a b c d", "x y"])
def test_a_final_need_not_restate_what_came_before_a_break(following):
    assert not corrections(
        Live(Script()).push(partial("a b c"), Hypothesis(break_=True), final(following)).close()
    )


def test_words_that_partials_have_dropped_from_their_front_are_not_withdrawn():
    words = timed(" ".join(f"w{number}" for number in range(60)))
    live = Live(Script()).push(*(partial(words[max(0, end - 20) : end]) for end in range(1, 61)))
    assert not corrections(live.push(final(words[40:])).close())


def test_a_long_correction_is_cut_into_updates_that_fit(monkeypatch):
    monkeypatch.setattr(limits, "COMMITTED_BYTES", 200)
    old, new = (
        timed("a b c d " + " ".join(f"{stem}{'x' * n}" for n in range(8)) + " e f g") for stem in "yz"
    )
    live = Live(Script()).push(partial(old)).flush().push(final(new)).close()
    assert len(corrections(live)) > 1
    assert corrected(live).lower().split() == [word.word for word in new]


@pytest.mark.parametrize("seed", [*range(8), 7364])
@pytest.mark.parametrize("timed_partials", [True, False])
def test_the_corrected_text_is_the_finals_whatever_the_partials_said(seed, timed_partials):
    habits = Habits(timed_partials, mishears=0.05, cuts_numbers=0.15)
    updates, words, finals = corrected_stream(seed, habits)
    assert any(update.corrections for update in updates)
    assert first_difference(words, finals) is None
    assert wrong_figures(updates) == []


def test_a_final_that_repeats_the_last_one_and_adds_a_carried_word_withdraws_nothing():
    words = timed("it fell on the twenty first well the market rose")
    live = Live(Script()).push(partial(words[:8])).flush().push(final(words[:6]), partial(words[6:9]))
    live.push(final(words[3:7]), final(words[7:])).close()
    assert (live.spoken, corrections(live)) == ("it fell on the twenty first well the market rose", [])


def test_a_word_sent_again_with_later_times_is_dropped_though_the_next_two_are_joined():
    said = [Word("lot", 0.0, 0.2), Word("of", 0.2, 0.45)]
    heard = [Word("ice", 0.45, 0.7), Word("cream", 0.7, 1.0), Word("for", 1.0, 1.2), Word("all", 1.2, 1.4)]
    again = [
        Word("of", 0.55, 0.8),
        Word("icecream", 0.8, 1.35),
        Word("for", 1.35, 1.55),
        Word("all", 1.55, 1.75),
    ]
    live = Live(Script()).push(final(said), partial(heard)).flush().push(final(again)).close()
    assert corrected(live) == "Lot of icecream for all"


def test_a_word_said_twice_across_two_finals_is_kept_though_its_partial_misheard_it():
    said, heard = timed("it fell to to much"), timed("it fell to two much")
    live = Live(Script()).push(final(said[:3]), partial(heard[3:])).flush().push(final(said[3:])).close()
    assert corrected(live) == "It fell to to much"


@pytest.mark.parametrize(
    ("last", "heard", "start", "length_s", "expected"),
    [
        ("of", "then the city", 0.65, 0.3, "End of the city"),
        ("of", "then the city", 0.35, 0.3, "End of the city"),
        ("no", "no the city", 0.35, 0.25, "End no no the city"),
        ("no", "the city", 0.38, 0.24, "End no no the city"),
    ],
)
def test_a_word_that_keeps_its_length_was_sent_again_and_one_that_does_not_was_said_again(
    last, heard, start, length_s, expected
):
    second = [Word(last, start, round(start + length_s, 2)), *timed("the city", start + length_s)]
    live = Live(Script()).push(final(timed(f"end {last}")), partial(heard)).flush().push(final(second))
    assert corrected(live.close()) == expected


def test_timed_partials_show_that_a_word_they_missed_was_said_twice():
    said = timed("it is very very little this year")
    live = Live(Script()).push(partial(said[:3]), final(said[:3]), partial(said[4:])).flush()
    assert corrected(live.push(final(said[3:])).close()) == "It is very very little this year"


@pytest.mark.parametrize("language", ["en", "fr"])
@pytest.mark.parametrize("has_partials", [False, True])
def test_a_later_segment_after_one_with_no_final_is_new_and_corrects_nothing(language, has_partials):
    live, later = (
        Live(Script()).push(partial(timed("good evening to you all"))).flush(),
        timed("here is the weather", 14),
    )
    live.push(*(partial(later[:end], language=language) for end in range(1, 5) if has_partials))
    live.push(final(later, language=language)).close()
    assert (live.spoken, corrections(live)) == ("good evening to you all here is the weather", [])


@pytest.mark.parametrize(
    ("aired", "said", "phrase"),
    [
        ("it rose twenty", "it rose twenty five percent this year", "-- rose 25% this --"),
        ("at least two", "at least two hundred people died", "-- least 200 people --"),
        ("it cost five", "it cost $5 million this year", "-- cost $5 million this --"),
        ("it was the twenty", "it was the 21st of may", "-- the 21st of --"),
    ],
)
def test_a_number_that_a_flush_cut_is_given_whole(aired, said, phrase):
    live = revised(aired, said, Script(twenty=". ", two=". ", five=". "), display="news")
    assert [display for *_, display in corrections(live)] == [phrase]
    assert "dollars million" not in live.spoken
    assert "twenty one" not in live.spoken


@pytest.mark.parametrize(
    ("aired", "said", "expected"),
    [
        ("it was minus", "it was minus five degrees today", "It was -5 degrees today."),
        ("it was twenty", "it was twenty five degrees today", "It was 25 degrees today."),
        ("it cost two", "it cost two and a half million pounds in all", "It cost £2.5 million in all."),
    ],
)
def test_the_corrected_text_has_a_cut_number_whole_with_its_unit(aired, said, expected):
    assert (
        corrected(revised(aired, said, Script(twenty=". ", two=". ", minus=". "), display="news")) == expected
    )


def test_a_phrase_is_shown_only_after_its_last_word_so_that_none_airs_again():
    live = Live(Script(), display="news").push(partial("some fifteen")).flush()
    live.push(final("some fifty people"))
    assert (live.pending, corrections(live)) == ("people", [])
    live.reload().push(final("came to see the show"))
    assert corrections(live) == [(1, 1, ["fifty"], "-- some 50 people --")]


def test_two_numbers_with_a_pause_between_them_are_left_apart():
    words = timed("he was twenty / / five people died")
    assert not corrections(revised(words[:3], words, Script(twenty=". "), display="news"))


@pytest.mark.parametrize("more", [[], [final("now the weather for you all")]])
def test_a_negation_that_a_final_withdraws_from_its_end_is_shown_in_its_own_sentence(more):
    live = Live(Script(), display="news").push(partial("he said he will not")).flush()
    assert corrections(live.push(final("he said he will"), *more).close()) == [(4, 1, [], "-- he will --")]


def test_a_word_put_in_at_the_time_of_the_last_one_on_air_doubles_nothing():
    live = revised(timed("he is guilty"), timed("he is not guilty"))
    assert (live.spoken, corrected(live)) == ("he is guilty", "He is not guilty")


def test_a_negation_in_two_words_is_one_correction_with_its_pieces_joined():
    live = revised("j 'ai vu cela", "je n 'ai pas vu cela", language="fr", display="news")
    assert ([display for *_, display in corrections(live)], corrected(live)) == (
        ["-- je n'ai pas vu --"],
        "Je n'ai pas vu cela",
    )


def test_a_hidden_filler_gives_a_correction_no_capital():
    assert (
        corrected(revised("he will resign", "he will uh not resign", display="news")) == "He will not resign"
    )
