"""The five promises, over random speech, revisions, cuts, batchings and save points."""

import re
import unicodedata
from dataclasses import dataclass, field
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.messages import Live, committed_text, config_of, final, partial
from support.models import GatedChaos
from virgule import Glossary, Hypothesis, Settings, Word
from virgule.pipeline.processor import Job, Processor
from virgule.settings import rule_of
from virgule.text.casing import is_mixed
from virgule.text.words import is_address, is_tag, split_token
from virgule.wire import dump_json, update_to_json

VOCABULARY = (
    "the a snow roads no no we i uh it's players' u.s. mr. 3,000 $4.50 50% -0.4 [music] <unk> iphone łódź "
    "e\u0301te\u0301 l'eau straße desk@example.org well-known 東京 new york hydroxychloroquinedichloride"
).split()

settings = st.fixed_dictionaries(
    {
        "preset": st.sampled_from(["live", "live", "live", "live", "careful", "offline"]),
        "gate": st.booleans(),
        "style": st.sampled_from(["full", "full", "basic", "speech"]),
        "language": st.sampled_from(["en", "fr", "pl"]),
        "glossary": st.sampled_from([Glossary(), Glossary(["New York", "No Snow Roads"])]),
    }
)
randoms = st.integers(0, 2**32).map(Random)


@dataclass
class Recogniser:
    """Speaks at random. It revises and withdraws only words that are not yet settled, unless `late`."""

    random: Random
    late: bool = False
    said: list = field(default_factory=list)
    """What it has stood by in the end."""

    def hypotheses(self):
        random, clock = self.random, 0.0
        has_times = random.random() < 0.7
        segment, guess = [], []
        for _ in range(random.randint(0, 120)):
            clock = round(clock + random.choice((0.1, 0.2, 0.3, 0.3, 0.9)), 3)
            move = random.random()
            if move < 0.15 and not guess:
                yield partial(random.choice((segment, [])), time=clock)
                continue
            times = (round(clock - 0.1, 3), clock) if has_times else (None, None)
            word = Word(random.choice(VOCABULARY), *times, speaker=random.choice("AAAAAAB"))
            if self.late and segment and random.random() < 0.2:
                at = random.randrange(len(segment))
                segment[at] = Word(f"other{clock}", segment[at].start, segment[at].end)
            if move < 0.3 and not guess:  # a fragment, gone by the next message
                guess = [Word("zz", *times)]
                yield partial(segment + guess, time=clock)
                continue
            segment, guess = [*segment, word], []
            if move < 0.7:
                yield partial(list(segment), time=clock)
                continue
            self.said += segment
            yield final(list(segment), time=clock, break_=random.random() < 0.05)
            segment = []
            if random.random() < 0.05:
                clock = 0.0 if clock > 3 else clock
        self.said += segment
        yield final(segment, time=round(clock + 0.05, 3))
        yield Hypothesis(close=True)


def play(random, settings, *, late=False):
    recogniser = Recogniser(random, late)
    return Live(GatedChaos(), **settings).push(*recogniser.hypotheses()), recogniser.said


def folded(text):
    return unicodedata.normalize("NFC", text).lower()


@given(randoms, settings)
@pytest.mark.slow
def test_each_word_comes_out_once_in_order_changed_only_in_case_and_marks(random, settings):
    live, said = play(random, settings)

    assert [word.source for word in live.words] == said
    for word in live.words:
        before, found, after = folded(word.text).partition(folded(word.source.word))
        assert found
        assert not any(character.isalnum() for character in before + after)
        assert ".." not in word.text


@given(randoms, settings)
@pytest.mark.slow
def test_a_late_revision_neither_doubles_nor_loses_a_word(random, settings):
    live, said = play(random, settings, late=True)

    assert [(word.source.start, word.source.end) for word in live.words] == [
        (word.start, word.end) for word in said
    ]


@given(randoms, settings)
@pytest.mark.slow
def test_updates_are_numbered_and_account_for_every_word_heard(random, settings):
    live, finals, open_words, committed = Live(GatedChaos(), **settings), 0, 0, 0
    for hypothesis in Recogniser(random).hypotheses():
        if hypothesis.words or (hypothesis.final and not hypothesis.close):  # an empty final withdraws
            finals += len(hypothesis.words) * hypothesis.final
            open_words = len(hypothesis.words) * (not hypothesis.final)
        live.push(hypothesis)
        assert len(live.words) + len(live.updates[-1].pending if live.updates else []) == finals + open_words

    for seq, update in enumerate(live.updates):
        assert (update.seq, update.index) == (seq, committed)
        committed += len(update.committed)
    timeline = [update.time + update.shift for update in live.updates]
    assert timeline == sorted(timeline)


@given(randoms, settings)
@pytest.mark.slow
def test_no_word_waits_past_the_limits(random, settings):
    live, rule = Live(GatedChaos(), **settings), rule_of(Settings(**settings))
    clock, heard_at = 0.0, []
    for _ in range(150):
        clock = round(clock + 0.25, 3)
        words = [Word(random.choice(VOCABULARY))] if random.random() < random.choice((0.1, 0.9)) else []
        live.push(Hypothesis(words, time=clock))
        heard_at += [clock] * len(words)
        waiting = heard_at[len(live.words) :]
        assert len(waiting) <= rule.max_words
        assert all(clock + 0.25 - since <= rule.max_wait_s for since in waiting)


@given(randoms, settings)
@pytest.mark.slow
def test_a_sentence_starts_with_a_capital(random, settings):
    live, _ = play(random, settings)
    starts = True
    for update in live.updates:
        for word in update.committed:
            stem = split_token(word.text, settings["language"]).word
            if is_tag(word.source.word):
                assert word.text == word.source.word
                continue
            if starts and not is_mixed(stem) and not is_address(stem):
                assert not next(filter(str.isalnum, stem)).islower()
            starts = word.sentence_end
        starts |= update.cause == "break"


@given(randoms, settings, st.booleans())
@pytest.mark.slow
def test_every_closer_has_an_opener_and_every_opener_is_closed_in_time(random, settings, flushes):
    live = Live(GatedChaos(), **settings)
    for hypothesis in Recogniser(random).hypotheses():
        live.push(hypothesis)
        if flushes and random.random() < 0.1:
            live.flush()

    opener, closer = {"en": "“”", "fr": "«»", "pl": "„”"}[settings["language"]]
    pairs, unclosed = {closer: opener, ")": "("}, []
    for update in live.updates:
        for at, word in enumerate(update.committed, update.index):
            for mark in re.findall(f"[(){opener}{closer}]", word.text):
                if mark in pairs:
                    opened, since = unclosed.pop()
                    assert opened == pairs[mark]
                    assert at - since < 60
                else:
                    unclosed.append((mark, at))
        assert not unclosed or update.cause == "input"


@given(randoms, settings, st.booleans())
@pytest.mark.slow
def test_a_restored_stream_goes_on_byte_for_byte(random, settings, late):
    unbroken, restored = Live(GatedChaos(), **settings), Live(GatedChaos(), **settings)
    for hypothesis in Recogniser(random, late).hypotheses():
        unbroken.push(hypothesis)
        restored.push(hypothesis)
        if random.random() < 0.5:
            restored.reload()

    assert as_bytes(restored.updates) == as_bytes(unbroken.updates)


@given(randoms, settings)
@pytest.mark.slow
def test_batching_changes_nothing(random, settings):
    streams = {name: list(Recogniser(random, late=True).hypotheses()) for name in "abc"}
    alone = {name: Live(GatedChaos(), **settings).push(*own).text for name, own in streams.items()}

    turns = [name for name, own in streams.items() for _ in own]
    random.shuffle(turns)
    jobs = [Job(name, streams[name].pop(0), offset) for offset, name in enumerate(turns)]
    config = config_of(GatedChaos(), **settings)
    engine, done = Processor(lambda _: config), 0
    while done < len(jobs):
        engine.run(batch := jobs[done : done + random.randint(1, 40)])
        done += len(batch)

    updates = [update for job in jobs for update in job.updates]
    assert {
        name: committed_text(update for update in updates if update.stream == name) for name in streams
    } == alone
    assert not engine.streams


@given(randoms, settings)
def test_a_hurried_stream_keeps_every_final_word(random, settings):
    recogniser, config = Recogniser(random), config_of(GatedChaos(), **settings)
    jobs = []
    for offset, hypothesis in enumerate(recogniser.hypotheses()):
        jobs.append(Job("a", hypothesis, offset, cause="overload"))
        jobs += [Job("a", cause="overload")] * (random.random() < 0.1)
    Processor(lambda _: config).run(jobs)

    updates = [update for job in jobs for update in job.updates]
    assert [word.source for update in updates for word in update.committed] == recogniser.said
    assert "input" not in {update.cause for update in updates}


@given(st.lists(st.text(max_size=12), max_size=30), settings, st.booleans())
def test_any_text_at_all_keeps_its_letters(tokens, settings, keep_marks):
    live = (
        Live(GatedChaos(), **settings, keep_marks=keep_marks).speak([Word(token) for token in tokens]).close()
    )

    def letters(text):
        return [
            letter for letter in unicodedata.normalize("NFKD", text.casefold()).casefold() if letter.isalnum()
        ]

    assert letters(live.text) == letters(" ".join(tokens))
    assert "\n" not in live.text
    live.reload()


def as_bytes(updates):
    return [dump_json(update_to_json(update)) for update in updates]
