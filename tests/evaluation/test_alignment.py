import random
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from support.speech import bare, prose
from virgule import RestoredWord, Word
from virgule.scoring.alignment import align, overlap
from virgule.scoring.slots import slots_of


def misheard(words, rate, seed=0):
    chance, others = random.Random(seed), iter(bare(prose(2 * len(words), seed=99)))
    heard = []
    for word in words:
        wrong = [[], [next(others)], [word, next(others)]]
        heard += chance.choice(wrong) if chance.random() < rate else [word]
    return heard


def edits(left, right, pairs):
    return len(left) + len(right) - 2 * len(pairs) + sum(left[at] != right[to] for at, to in pairs)


@given(*[st.lists(st.sampled_from("abc"), max_size=300)] * 2)
def test_words_are_paired_and_no_pairs_cross_or_share_a_word(left, right):
    pairs = align(left, right)
    bounded = [(-1, -1), *pairs, (len(left), len(right))]
    assert all(one[0] < other[0] and one[1] < other[1] for one, other in pairwise(bounded))
    assert bool(pairs) == bool(left and right)
    assert align(left, left) == [(at, at) for at in range(len(left))]


def test_it_is_as_good_as_edit_distance_over_the_whole():
    said = bare(prose(5000))
    heard = misheard(said, 0.2)
    assert edits(said, heard, align(said, heard)) == Levenshtein.distance(said, heard)


def test_a_programme_is_found_within_a_long_stream():
    stream = bare(prose(20_000))
    programme = misheard(stream[9000:9500], 0.2)

    pairs = align(programme, stream)

    assert all(8950 <= to < 9550 for _, to in pairs)
    assert len(pairs) > 430


def test_an_advert_that_the_reference_lacks_is_left_out():
    programme, advert = bare(prose(1000)), bare(prose(400, seed=1))
    pairs = align(programme, programme[:500] + advert + programme[500:])
    assert sum(500 <= to < 900 for _, to in pairs) <= 2
    assert len(pairs) == len(programme)


@pytest.mark.parametrize("length", [500, 20_000])
def test_other_speech_overlaps_far_less_than_a_poor_recogniser(length):
    said = bare(prose(500))
    poor, other = misheard(said, 0.5), bare(prose(length, seed=5))
    assert overlap(said, other, align(said, other)) < 0.25 < overlap(said, poor, align(said, poor))


@pytest.mark.parametrize(
    ("text", "language", "slots"),
    [
        ("Mr. Lee of the U.S., yes.", "en", "mr| lee| of| the| u.s|, yes|."),
        ('He said: "No!" (twice)', "en", 'he| said|:" no|!"( twice|)'),
        ("yes—but no -- well... so-so", "en", "yes|– but| no|– well|... so-so|"),
        ("so, [cough], then <unk>. Now", "en", "so|, then|. now|"),
        ("then --> here <!-- so ?>, if a != b <-- no", "en", "then| here| so|, if| a| !=| b| no|"),
        ("Il dit : « Pourquoi ? » L’an", "fr", 'il| dit|:" pourquoi|?" l\'an|'),
        ("the 'quiet night', the boys' room", "en", 'the|" quiet| night|", the| boys\'| room|'),
        ("— Cze\u0301s\u0301, 3.5% th- the", "pl", "czéś|, 3.5%| th| the|"),
    ],
)
def test_words_and_marks_are_told_apart(text, language, slots):
    words = [RestoredWord(Word(token), token, 0) for token in text.split(" ")]
    assert " ".join(f"{slot.key}|{slot.marks}" for slot in slots_of(words, language)) == slots


def test_joined_words_are_one_word():
    words = [RestoredWord(Word("well"), "well-", 1, join=True), RestoredWord(Word("known"), "known.", 1)]
    assert [(slot.key, slot.marks) for slot in slots_of(words, "en")] == [("well-known", ".")]
