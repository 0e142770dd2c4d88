"""Training on from a bundle, with no checkpoint."""

import re

import numpy as np
import pytest

from support.commands import virgule
from support.training import (
    SAMPLE_BUNDLE,
    SAMPLE_RUN,
    example_of,
    restore,
    run,
    source,
    spoken,
    torch_scores,
    write_encoder,
    write_lines,
    write_recipe,
)
from virgule.errors import InputError, ModelError
from virgule.model.bundle import Bundle
from virgule.model.encoder import Encoder
from virgule_training.fit.checkpoint import Checkpoint
from virgule_training.network.student import Student

POLISH = "Oto „nowy minister” dla nas. Wiem, że minister czeka."
NEWS = "The doctor is in London! Anna has a YouTube report!"


@pytest.fixture
def news(tmp_path):
    return {"path": write_lines(tmp_path / "news.jsonl", [{"text": f"{NEWS} {NEWS}"}] * 5), "language": "en"}


def scores_of(bundle, language, text):
    """By label, so that bundles with different label sets can be compared."""
    runtime = Encoder(bundle, "cpu", 1)
    [rows] = runtime.score([example_of(Student.from_bundle(bundle), language, text, 0.1).window])
    return {str(label): rows[:, at] for at, label in enumerate(runtime.labels)}


def test_weights_come_back_to_within_the_rounding():
    trained, read = Checkpoint.load(SAMPLE_RUN).student, Student.from_bundle(SAMPLE_BUNDLE)
    ours, theirs = read.tagger.state_dict(), trained.tagger.state_dict()
    assert ours.keys() == theirs.keys()
    assert max((ours[name] - it).norm() / it.norm() for name, it in theirs.items()) < 0.01
    assert (read.languages, read.labels, read.spellings) == (
        trained.languages,
        trained.labels,
        trained.spellings,
    )
    example = example_of(trained, "pl", POLISH, 0.3)
    np.testing.assert_allclose(torch_scores(read, example), torch_scores(trained, example), atol=0.08)


@pytest.mark.usefixtures("exact_products", "sample_rounding")
def test_new_labels_languages_and_pieces_change_nothing_until_they_are_trained(
    corpora, encoder, news, tmp_path
):
    model = {"bundle": SAMPLE_BUNDLE, "encoder": encoder, "vocabulary_size": 200}
    bundle = run(write_recipe(tmp_path / "r.toml", model, [news, source("uk")], steps=0), corpora)
    before, after = scores_of(SAMPLE_BUNDLE, "pl", POLISH), scores_of(bundle, "pl", POLISH)
    assert after.keys() - before.keys() == {"! "}
    for label, odds in before.items():
        np.testing.assert_allclose(after[label], odds, atol=0.04)


@pytest.mark.slow
def test_a_station_teaches_its_own_marks_and_spellings(corpora, news, tmp_path):
    assert restore(SAMPLE_BUNDLE, "en", NEWS) != NEWS
    text = NEWS.replace("!", "")
    bundle = run(
        write_recipe(tmp_path / "r.toml", {"bundle": SAMPLE_BUNDLE}, [news, source("pl")], 150), corpora
    )
    assert restore(bundle, "en", f"{text} {text}").startswith(NEWS)
    assert restore(bundle, "pl", POLISH) == POLISH
    assert set(Bundle.read(bundle).spellings["en"].values()) == {"iPhone", "YouTube"}
    card = (bundle / "README.md").read_text()
    assert "**Base model:** the bundle `sample 1.0`" in card
    assert "> | `en.jsonl` | 20.0% | Generated |" in card


def test_fine_tuning_prints_the_scores_before_and_after(corpora, tmp_path, capsys):
    swapped = "Well. The train went, to the BBC is the doctor, ready. " * 6
    station = {"path": write_lines(tmp_path / "own.jsonl", [{"text": swapped}] * 5), "language": "en"}
    run(write_recipe(tmp_path / "r.toml", {"bundle": SAMPLE_BUNDLE}, [station], 60, dev=[station]), corpora)
    scores = re.search(r"own\.jsonl: f1 ([\d.]+) before, ([\d.]+) after \(\+", capsys.readouterr().err)
    assert float(scores[1]) < 50 < 90 < float(scores[2])


def test_a_name_learnt_in_one_language_is_known_in_all_unless_it_is_a_word_there(corpora, tmp_path):
    english = write_lines(tmp_path / "en.jsonl", [{"text": "Anna is on LinkedIn, MaPage and PiS. " * 3}])
    french = write_lines(tmp_path / "fr.jsonl", [{"text": "Le mapage est à Paris. " * 5}])
    sources = [{"path": english, "language": "en"}, {"path": french, "language": "fr"}]
    bundle = Bundle.read(
        run(write_recipe(tmp_path / "r.toml", {"bundle": SAMPLE_BUNDLE}, sources, 0), corpora)
    )
    assert {language: set(forms.values()) for language, forms in bundle.spellings.items()} == {
        "en": {"iPhone", "LinkedIn", "MaPage", "PiS"},
        "fr": {"LinkedIn"},
        "pl": {"LinkedIn", "MaPage"},
    }


@pytest.mark.slow
def test_spanish_is_added_with_its_inverted_marks_and_keeps_them_when_tuned_again(corpora, tmp_path):
    spanish = "¿Es Ana? Ya va Eva. Oye, ¿y Ana?"
    bundle = run(write_recipe(tmp_path / "r.toml", {"bundle": SAMPLE_BUNDLE}, [source("es")], 500), corpora)
    assert restore(bundle, "es", spanish) == spanish
    again = run(write_recipe(tmp_path / "again.toml", {"bundle": bundle}, [source("es")], 0), corpora)
    assert restore(again, "es", spanish) == spanish


@pytest.mark.slow
def test_a_language_is_added_with_the_pieces_that_were_pruned_away(corpora, encoder, tmp_path):
    model = {"bundle": SAMPLE_BUNDLE, "encoder": encoder, "vocabulary_size": 200}
    sources = [source("uk"), source("pl")]
    bundle = run(write_recipe(tmp_path / "r.toml", model, sources, 200, dev=[source("fr")]), corpora)
    ukrainian = "Де наш лікар? Це потяг у Києві. Так, міністр чекає."
    assert list(Bundle.read(bundle).manifest.languages) == ["en", "fr", "pl", "uk"]
    assert restore(bundle, "uk", ukrainian) == ukrainian
    assert restore(bundle, "pl", POLISH) == POLISH


@pytest.mark.slow
def test_a_new_languages_word_lists_travel_in_its_bundle_and_in_those_made_from_it(corpora, tmp_path):
    (lists := tmp_path / "sk.toml").write_text('quotes = ["»", "«"]', encoding="utf-8")
    sources, keys = [source("pl", "sk")], {"gate": False, "word_lists": {"sk": lists}}
    first = run(write_recipe(tmp_path / "a.toml", {"bundle": SAMPLE_BUNDLE}, sources, 80, **keys), corpora)
    lists.write_text("quote = 1")
    with pytest.raises(InputError, match=r"word_lists\.sk: .*sk\.toml: 'quote' is no key"):
        run(tmp_path / "a.toml", corpora)
    second = run(write_recipe(tmp_path / "b.toml", {"bundle": first}, sources, 0, gate=False), corpora)

    done = virgule("punctuate", "--model", second, "--language", "sk", stdin=spoken(POLISH))
    assert done.stdout.strip() == "Oto »nowy minister« dla nas. Wiem, że minister czeka.", done.stderr
    assert Bundle.read(second).manifest.format_version == 3


def test_a_language_that_the_vocabulary_cannot_spell_is_refused(corpora, tmp_path):
    with pytest.raises(
        ModelError, match=r"cannot spell 100% of the words in 'uk'; .* larger vocabulary_size"
    ):
        run(write_recipe(tmp_path / "r.toml", {"bundle": SAMPLE_BUNDLE}, [source("uk")]), corpora)


def test_pieces_of_another_encoder_are_refused(corpora, tmp_path):
    other = write_encoder(tmp_path / "other", "bert", width=24)
    model = {"bundle": SAMPLE_BUNDLE, "encoder": other, "vocabulary_size": 200}
    with pytest.raises(ModelError, match="was not made from"):
        run(write_recipe(tmp_path / "r.toml", model, [source("uk")]), corpora)


def test_a_dev_source_needs_a_language_that_the_model_has(corpora, tmp_path):
    recipe = write_recipe(tmp_path / "r.toml", {"bundle": SAMPLE_BUNDLE}, [source("en")], dev=[source("uk")])
    with pytest.raises(InputError, match=r"uk\.jsonl is in 'uk', which the run .* does not know"):
        run(recipe, corpora)


def test_a_bundle_is_scored_with_and_without_times_and_no_training(corpora, tmp_path):
    test = [source("counting", "en"), source("counting", "en", times=False)]
    bundle = run(write_recipe(tmp_path / "r.toml", {"bundle": SAMPLE_BUNDLE}, [], 0, test=test), corpora)
    scores = Checkpoint.load(bundle.parent).progress.test
    assert scores["counting.jsonl"]["words"] == 60 * 24
    assert scores["counting.jsonl"]["f1"] > 95
    assert scores["counting.jsonl without times"]["f1"] < 50
    assert "| `counting.jsonl without times` | 1440 |" in (bundle / "README.md").read_text()
