"""From written text to labels, in each scheme, and the scores on them."""

from collections import Counter

import pytest

from support.training import restore, run, source, write_lines, write_recipe
from virgule.scoring.metrics import class_f1, detection, ruzicka
from virgule.text.labels import BASIC_LABELS, Label
from virgule_training.data.document import Document
from virgule_training.data.inventory import induce_labels, mixed_spellings
from virgule_training.data.labelling import nearest_label
from virgule_training.data.mixture import Corpus
from virgule_training.data.schemes import joint_class
from virgule_training.fit.checkpoint import Checkpoint
from virgule_training.recipe import ModelSettings, Source


def labelled(text, language="en", **model):
    corpus = Corpus(
        Source(path="", language=language), [Document.from_text(text)], ModelSettings(encoder="any", **model)
    )
    [document] = corpus.documents
    return corpus.label(document, range(len(document.tokens)))


def shown(words):
    return "|".join(word.written + str(word.label) for word in words)


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", 'He said, "Go (now)."', "He |said, “|Go (|now).”"),
        (
            "en",
            "Mr. Li left the U.S. The rest--not all--stayed.",
            "Mr.․ |Li |left |the |U.S.. |The |rest– |not |all– |stayed.",
        ),
        ("en", "The players' well-known 49.8% [music] rose.", "The |players' |well-known |49.8% |rose."),
        ("fr", "Il dit : « Où ? »", "Il |dit: “|Où?”"),
        ("pl", "To „nowy” dom — np. ten.", "To “|nowy” |dom– |np.․ |ten."),
        (
            "de",
            "Am 3. Oktober kamen 12. Die Zahl stieg 2019. Polizei kam.",
            "Am |3․ |Oktober |kamen |12. |Die |Zahl |stieg |2019. |Polizei |kam.",
        ),
        ("en", "It ends at 3. October is next.", "It |ends |at |3. |October |is |next."),
        ("en", "Yes.\n– No, [cough], a 'quiet day'.", "Yes. |No, |a “|quiet |day”."),
        ("gl", "Ben. ¿Onde?", "Ben. |Onde?"),
    ],
)
def test_a_label_is_the_run_of_marks_in_neutral_typography(language, text, expected):
    assert shown(labelled(text, language)).strip() == expected


def test_an_inverted_mark_belongs_to_the_word_that_it_opens():
    words = labelled("¿Viene? Pero, « ¡ qué bien! » ¿[tos] Y usted?", "es")
    assert [word.opener.written + word.written for word in words] == "¿Viene Pero ¡qué bien ¿Y usted".split()
    assert shown(words) == "Viene? |Pero, “|qué |bien!” |Y |usted? "


def test_a_dutch_proclitic_passes_the_sentences_start_on():
    words = labelled("Het regent. 's Avonds is 't Utrecht.", "nl")
    assert [word.written for word in words if word.starts_sentence] == ["Het", "'s", "Avonds"]


def test_the_split_option_cuts_at_every_other_character():
    words = labelled("Mr. Li's well-known 49.8%, in the U.S. Army.", split_words=True)
    assert shown(words) == "Mr․ |Li'|s |well-|known |49․|8%, |in |the |U․|S․ |Army. "


def test_twelve_classes_are_six_marks_with_or_without_a_capital():
    words = labelled("Què fas? Mira: això, «Pau»; bé! Sí…", "ca", labels="12-class")
    assert shown(words) == "Què |fas? |Mira: |això, |Pau. |bé! |Sí. "
    assert [joint_class(word) for word in words] == [1, 6, 11, 2, 5, 8, 5]


def test_the_speech_scheme_learns_the_guidelines_marks():
    words = labelled("He's, he's out of line! It is red, white, and blue.", labels="speech")
    assert shown(words) == "He's |he's |out |of |line. |It |is |red, |white |and |blue. "


@pytest.mark.parametrize(("percentile", "added"), [(0, ""), (90, ""), (95, ":"), (99, ":;"), (100, ":;!")])
def test_the_label_set_covers_the_percentile(percentile, added):
    counts = Counter(
        {Label(mark): count for mark, count in {"": 900, ",": 50, ".": 40, ":": 6, ";": 3, "!": 1}.items()}
    )
    assert induce_labels(counts, percentile) == [*BASIC_LABELS, Label("․"), *map(Label, added)]


@pytest.mark.parametrize(
    ("rare", "nearest"), [(":”", ":"), ("?!”", "?"), (")", ""), (".,", "․,"), ("․?", "?")]
)
def test_a_rare_label_is_taught_as_a_simpler_one(rare, nearest):
    assert nearest_label(Label(rare), [*BASIC_LABELS, Label(":"), Label("․,")]) == Label(nearest)


def test_mixed_spellings_are_those_that_no_rule_gives():
    words = Counter({"iPhone": 5, "iphone": 1, "l'eBay": 2, "BBC": 9, "Paris": 9, "YouTube": 1, "I-I": 4})
    assert mixed_spellings(words, "fr") == ["eBay", "iPhone"]


def test_metrics_on_a_worked_example():
    pairs = Counter([("", ""), ("", ","), (",", ","), (".”", "."), (".", "")])
    assert detection(pairs).f1 == pytest.approx(100 / 3)  # one hit, of three on each side
    assert ruzicka(pairs) == 0.5  # 1, 1/2 and 0
    # The classes score 1/2, 2/3, 0 and 0, and the reference has them 2, 1, 1 and 1 times.
    assert class_f1(pairs) == pytest.approx((175 / 6, 100 / 3))


@pytest.mark.slow
def test_a_twelve_class_run_is_scored_by_its_joint_head_and_still_exports(corpora, encoder, tmp_path):
    model = {"encoder": encoder, "labels": "12-class"}
    recipe = write_recipe(tmp_path / "r.toml", model, [source("uk")], 200, test=[source("uk")])
    bundle = run(recipe, corpora)
    finished = Checkpoint.load(bundle.parent)
    assert [label.after for label in finished.student.labels] == ["", ",", ".", "?", "!", ":"]
    assert finished.progress.test["uk.jsonl"]["weighted_f1"] > 80
    assert restore(bundle, "uk", "Так, лікар чекає.") == "Так, лікар чекає."


@pytest.mark.slow
def test_marks_outside_the_label_set_cost_exact_f1_but_not_basic_f1(encoder, tmp_path):
    write_lines(tmp_path / "en.jsonl", [{"text": "One-two: three, four. " * 8}] * 4)
    scores = {}
    for percentile in (0, 99):
        model = {"encoder": encoder, "label_percentile": percentile, "split_words": True}
        recipe = write_recipe(tmp_path / f"{percentile}.toml", model, [source("en")], 60, test=[source("en")])
        bundle = run(recipe, tmp_path)
        scores[percentile] = Checkpoint.load(bundle.parent).progress.test["en.jsonl"]
    assert scores[0] == {
        "words": 128,
        "f1": 100,
        "case_f1": scores[0]["case_f1"],
        "exact_f1": 57.1,
        "mrs": 50,
        "macro_f1": 66.7,  # of four classes, the colon is never found, and half of the commas are wrong
        "weighted_f1": 66.7,
    }
    assert (scores[99]["f1"], scores[99]["exact_f1"], scores[99]["mrs"]) == (100, 100, 100)
    assert scores[99]["macro_f1"] == 100
    assert restore(bundle, "en", "one two three four") == "One-two: three, four."


def test_a_source_in_one_case_gets_no_case_score(encoder, tmp_path):
    text = "We met Anna, and she left. " * 8
    write_lines(tmp_path / "cased.jsonl", [{"text": text}])
    write_lines(tmp_path / "lower.jsonl", [{"text": text.lower(), "cased": False}])
    both = [source("lower", "en"), source("cased", "en")]
    recipe = write_recipe(tmp_path / "r.toml", {"encoder": encoder}, both[1:], 60, dev=both, test=both)
    card = (run(recipe, tmp_path) / "README.md").read_text()
    dev_rows, test_rows = (part.splitlines()[-2:] for part in card.split("\n\n## Test scores"))
    assert [row.split("|")[3].strip() for row in dev_rows] == ["–", "100.0"]
    assert [row.split("|")[4].strip() for row in test_rows] == ["–", "100.0"]
