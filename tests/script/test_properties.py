"""Seeded bulletins whose speech departs from their script, with a model that says anything at all."""

import re
from itertools import pairwise
from random import Random

import pytest

from support.messages import Live, final, partial, timed
from support.models import GatedChaos
from support.models import Script as PlainModel
from virgule import Hypothesis, Script, Settings
from virgule.settings import rule_of
from virgule.wire import dump_json, update_to_json

SUBJECTS = ["Siobhan Kearney", "The council", "Northumbria Police", "Dean O'Rourke", "The hospital trust"]
VERBS = ["confirm", "expect", "report", "announce", "deny", "mention", "predict"]
ENDINGS = [
    "across the county",
    "since the weekend",
    "before the election",
    "at Newton Aycliffe",
    "this winter",
]
NEGATIONS = ["", "", "not", "never"]
FIGURES = {
    "40 cases": "forty cases",
    "42 cases": "forty two cases",
    "14 cases": "fourteen cases",
    "400 cases": "four hundred cases",
    "440 cases": "four hundred and forty cases",
    "40,000 cases": "forty thousand cases",
    "40%": "forty percent",
    "4.5%": "four point five percent",
    "$40": "forty dollars",
    "€40": "forty euros",
    "$40 million": "forty million dollars",
    "$40 billion": "forty billion dollars",
    "$4.2 million": "four point two million dollars",
}


def bulletin(random):
    """A script, what is said, and what that is when it is written down."""
    stories, said, meant = [], [], []
    for _ in range(4):
        sentences = []
        for _ in range(4):
            parts = [
                random.choice(each) for each in (SUBJECTS, ["will"], NEGATIONS, VERBS, [*FIGURES], ENDINGS)
            ]
            sentence = " ".join(filter(None, parts))
            sentences.append(f"“{sentence}.”" if random.random() < 0.2 else f"{sentence}.")
            for at, others in ((2, NEGATIONS), (4, [*FIGURES])):
                parts[at] = random.choice(others) if random.random() < 0.4 else parts[at]
            parts = [part for part in parts[: random.choice((4, 5, 6, 6, 6))] if part]
            said += [FIGURES.get(part, part).lower() for part in parts]
            meant += parts
        stories.append(" ".join(sentences))
    random.shuffle(stories)
    return Script("\n\n".join(stories)), " ".join(said), " ".join(meant)


def as_heard(speech, random):
    """Growing partials whose last word may be a fragment, with pauses, heartbeats and finals."""
    words = timed(" ".join(word + " /" * random.choice([0] * 12 + [1, 3]) for word in speech.split()))
    segment, time = [], 0.0
    for word in words:
        while (time := round(time + 0.25, 3)) < word.end:
            yield partial(segment, time=time)
        time = word.end
        if random.random() < 0.2:
            yield partial([*segment, type(word)(word.word[:3], word.start, word.end)], time=time)
        segment = [*segment, word]
        yield Hypothesis(segment, final=(is_final := random.random() < 0.2), time=time)
        segment = [] if is_final else segment
    yield final(segment, time=time, close=True)


def in_words(text):
    """The words of a text with its figures spelled out again. Marks count only inside a number."""
    text = text.lower()
    for figure in sorted(FIGURES, key=len, reverse=True):
        number = figure.removesuffix(" cases")
        text = re.sub(
            rf"(?<![\d$€]){re.escape(number)}(?![.,]?\d|%| [mb]illion)",
            FIGURES[figure].removesuffix(" cases"),
            text,
        )
    return re.findall(r"[\w'%$€]+", text)


@pytest.mark.parametrize("seed", range(30))
def test_what_is_shown_has_the_meaning_of_the_speech(seed):
    script, said, meant = bulletin(Random(seed))
    plain = Live(PlainModel(), script=script).speak(timed(said)).close()
    assert in_words(plain.text) == said.split()
    assert sum(word.scripted for word in plain.words) > len(plain.words) / 3

    styled = Live(PlainModel(), script=script, display="news").speak(timed(said)).close()
    figures = r"[$€]?\d(?:[\d,.]*\d)?(?:%| [mb]illion)?|\bnot\b|\bnever\b"
    assert re.findall(figures, styled.text.lower()) == re.findall(figures, meant)


@pytest.mark.parametrize("seed", range(16))
def test_a_stream_that_is_restarted_anywhere_goes_on_byte_for_byte(seed):
    script, said, _ = bulletin(random := Random(seed))
    settings = {
        "script": script,
        "display": random.choice((None, "news")),
        "preset": random.choice(("live", "live", "careful", "offline")),
        "gate": random.random() < 0.7,
    }
    unbroken, restored = Live(GatedChaos(), **settings), Live(GatedChaos(), **settings)
    for hypothesis in as_heard(said, random):
        unbroken.push(hypothesis)
        restored.push(hypothesis)
        if random.random() < 0.3:
            restored.reload()

    assert [dump_json(update_to_json(update)) for update in restored.updates] == [
        dump_json(update_to_json(update)) for update in unbroken.updates
    ]
    assert restored.spoken == said
    assert any(word.scripted for word in restored.words)
    assert re.sub("[^“”]", "", restored.text).replace("“”", "") == ""


@pytest.mark.parametrize("seed", range(20))
def test_a_jumble_of_odd_words_comes_out_whole_with_no_hidden_word_outside_a_span(seed):
    random = Random(seed)
    odd = "the a Kearney McAteer N.H.S. 17:45 £4 million “Hi, there.” (so) Mr. & %".split()
    odd += "¿Qué? l'eau uh [VT] 東京 3. -2".split()
    said = "carney n h s seventeen forty five four pounds mac ateer uh [cough] l' 's point and nil".split()
    typed = random.choices(odd + VERBS * 2, k=150)
    speech = [
        word
        for each in typed
        for word in ([each.lower()] if random.random() < 0.8 else random.sample(said, 2))
    ]
    settings = {"display": random.choice((None, "news")), "style": random.choice(("full", "basic", "speech"))}
    plain = Live(GatedChaos(), **settings).speak(timed(" ".join(speech))).close()
    script = Script(" ".join(word + random.choice([""] * 20 + ["\n", ".\n\n"]) for word in typed))
    live = Live(GatedChaos(), script=script, **settings).speak(timed(" ".join(speech))).close()

    assert live.spoken == plain.spoken
    for update in live.updates if not settings["display"] else ():
        for earlier, word in pairwise([None, *update.committed]):
            assert word.display != "" or (earlier and earlier.display is not None)


@pytest.mark.parametrize("seed", range(6))
def test_no_word_waits_past_the_limit_unless_it_is_in_a_number(seed):
    script, said, _ = bulletin(Random(seed))
    live, numbers = Live(GatedChaos(), script=script), set(" ".join(FIGURES.values()).split()) - {"cases"}
    for word in timed(said):
        waiting = [word.source.word for word in live.speak([word]).updates[-1].pending]
        assert len([word for word in waiting[1:] if word not in numbers]) <= rule_of(Settings()).max_words
        assert waiting[0] in numbers if len(waiting) > rule_of(Settings()).max_words + 1 else True
