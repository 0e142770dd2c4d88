import random
from collections import Counter

import pytest
from sklearn.metrics import (
    brier_score_loss,
    cohen_kappa_score,
    confusion_matrix,
    f1_score,
    precision_score,
    recall_score,
)

from support.speech import prose, repunctuated
from virgule import RestoredWord, Update, Word
from virgule.scoring.evaluation import CLASSES
from virgule.scoring.metrics import kappa
from virgule.scoring.stability import Stability, calibration, live_scores
from virgule.scoring.tables import plain_json

MARKS = {"comma": ",", "period": ".", "question": "?"}


def near(value):
    return pytest.approx(value, abs=1e-3)


def marks_of(tokens):
    return [token[-1] if token[-1] in ",.?" else "none" for token in tokens]


@pytest.fixture
def score(figures):
    return lambda reference, output: figures(
        "evaluate", "out", "--reference", "ref", ref=reference, out=output
    )


def test_precision_recall_f1_and_kappa_are_scikit_learns(score):
    reference = prose(2000)
    output = repunctuated(reference, 0.2)
    expected, predicted = marks_of(reference), marks_of(output)

    result = score(" ".join(reference), " ".join(output))

    for name, measure in (("f1", f1_score), ("precision", precision_score), ("recall", recall_score)):
        assert result[name] == near(100 * measure(expected, predicted, labels=list(",.?"), average="micro"))
        for mark, written in MARKS.items():
            assert result["marks"][mark][name] == near(
                100 * measure(expected, predicted, labels=[written], average="micro")
            )
    assert result["kappa"] == near(cohen_kappa_score(expected, predicted))


def test_the_twelve_classes_are_scored_as_by_scikit_learn(score):
    chance = random.Random(0)
    expected = chance.choices(CLASSES, [30, 8, *[2] * 10], k=1000)
    predicted = [name if chance.random() < 0.6 else chance.choice(CLASSES) for name in expected]

    def text(classes):
        return " ".join(
            f"{'W' if name[-1] == 'u' else 'w'}{at}{name[:-1]}" for at, name in enumerate(classes)
        )

    result = score(text(expected), text(predicted))

    assert result["macro_f1"] == near(100 * f1_score(expected, predicted, average="macro"))
    assert result["weighted_f1"] == near(100 * f1_score(expected, predicted, average="weighted"))
    assert result["confusion"]["counts"] == confusion_matrix(expected, predicted, labels=CLASSES).tolist()


def test_kappa_by_mark_and_for_any_mark_is_scikit_learns(figures):
    first = prose(2000)
    second = repunctuated(first, 0.15)
    left, right = marks_of(first), marks_of(second)

    result = figures("agreement", "a", "b", a=" ".join(first), b=" ".join(second))

    def binary(mark):
        return cohen_kappa_score([own == mark for own in left], [own == mark for own in right])

    assert result["kappa"] == near(cohen_kappa_score(left, right))
    assert result["kappa_by_mark"] == {name: near(binary(mark)) for name, mark in MARKS.items()}
    assert result["kappa_any_mark"] == near(binary("none"))


def test_slot_error_rate_counts_a_swapped_mark_once(score):
    # Four marks: one right, one swapped, two missed. One more is added.
    result = score("a, b. c d? e f.", "a, b, c, d e f")
    assert result["slot_error_rate"] == 100


def test_exact_labels_and_ruzicka_see_the_marks_that_f1_merges(score):
    result = score('a: "b!" c... d. e', "a, b!” c. d. e,")

    assert result["f1"] == near(100 * 2 * 4 / (4 + 5))
    assert result["exact_f1"] == near(100 * 2 * 2 / (4 + 5))
    assert result["ruzicka"] == near((0 + 1 + 1 / 3 + 1) / 4)


def test_case_f1_needs_the_very_spelling_and_skips_misheard_words(score):
    # The reference has: The, BBC, iPhone. Predicted: The, Bbc, Sold, iPhone.
    result = score("The BBC sold an iPhone to Wales.", "The Bbc Sold an iPhone to whales.")
    assert result["case_f1"] == near(100 * 2 * 2 / (3 + 4))


def test_a_measure_with_nothing_to_measure_is_null(score):
    result = score("so, it goes.", "so it goes")

    assert (result["f1"], result["precision"], result["case_f1"]) == (0, None, None)
    assert result["marks"]["question"]["f1"] is None
    assert (result["live"], result["calibration"], result["intervals"]["f1"]) == (None, None, None)
    assert kappa(Counter({("", ""): 9})) is None


def test_several_references_are_averaged_and_taken_leniently(figures):
    files = {"first": "a, b c. d e.", "second": "a b, c. d e.", "out": "a, b, c d? e."}

    result = figures("evaluate", "out", "--reference", "first", "second", **files)

    assert [scores["f1"] for scores in result["by_reference"]] == [near(400 / 7), near(400 / 7)]
    assert result["f1"] == near(400 / 7)
    # Each comma has a reference on its side. Only the missed period and the question mark are wrong.
    assert result["lenient"]["f1"] == near(100 * 2 * 3 / (4 + 4))


def test_the_average_is_of_figures_and_not_of_counts(figures):
    files = {"first": "a b c d.", "second": "a, b, c, d.", "out": "a b c d."}
    assert figures("evaluate", "out", "--reference", "first", "second", **files)["f1"] == (100 + 40) / 2


def update(time, committed, pending, late_revisions=0):
    ends = {"one": 1.0, "two": 2.0, "three": 3.0, "four": 4.0}

    def words(text):
        return [
            RestoredWord(Word(token, 0, ends.get(token.lower().strip(",."))), token, 0.9)
            for token in text.split()
        ]

    return Update(
        **dict.fromkeys(("seq", "index", "shift", "offset"), 0),
        stream="news",
        run="0",
        cause="input",
        config="",
        language="en",
        closed=False,
        time=time,
        committed=words(committed),
        pending=words(pending),
        late_revisions=late_revisions,
    )


def test_delay_rewrites_and_erasure():
    stability = Stability()
    for sent in (
        update(1.0, "", "One"),
        update(2.0, "", "One two"),
        update(3.0, "", "One, two three"),  # an added comma rewrites nothing, but moves `two`
        update(4.0, "One. Two", "three four", late_revisions=1),  # two rewritten, so all three erased
        update(4.5, "three four.", ""),
    ):
        stability.add(sent)

    assert plain_json(live_scores([stability])) == {
        "delay_words": {"mean": 1.5, "p50": 1.5, "p95": near(2.85)},  # 3, 2, 1, 0
        "delay_s": {"mean": 1.75, "p50": 1.75, "p95": near(2.85)},  # 3, 2, 1.5, 0.5
        "rewrites_per_word": 2 / 4,
        "normalised_erasure": (1 + 3) / 4,
        "late_revisions": 1,
    }


def test_a_retracted_word_is_erased():
    stability = Stability()
    stability.add(update(2.0, "", "One two"))
    stability.add(update(2.5, "One", ""))

    assert live_scores([stability]).normalised_erasure == 1


def test_calibration():
    outcomes = [(0.9, True), (0.95, True), (1.0, True), (0.95, False), (0.5, True), (0.5, False)]

    result = plain_json(calibration(outcomes))

    assert result["bins"] == [
        {"words": 2, "score": 0.5, "right": 0.5},
        {"words": 4, "score": near(0.95), "right": 0.75},
    ]
    assert result["error"] == near(100 * 0.2 * 4 / 6)
    assert result["brier"] == near(
        brier_score_loss([value for _, value in outcomes], [value for value, _ in outcomes])
    )
