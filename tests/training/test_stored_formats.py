"""Recipes, checkpoints and bundles of version 1 must open, and give the same result, for ever."""

import hashlib
import shutil
from random import Random

import numpy as np
import pytest

from support.commands import json_lines, virgule
from support.training import (
    SAMPLE_BUNDLE,
    SAMPLE_RECIPE,
    SAMPLE_RUN,
    example_of,
    run,
    source,
    spoken,
    write_recipe,
)
from virgule.model.bundle import Bundle
from virgule.model.encoder import Encoder
from virgule.text.labels import Opener
from virgule_training.data.archive import Archive
from virgule_training.data.mixture import Corpus
from virgule_training.export.bundle import write_bundle
from virgule_training.fit.batches import predict, stack
from virgule_training.fit.checkpoint import Checkpoint
from virgule_training.fit.examples import make_example
from virgule_training.fit.sampling import Sampler
from virgule_training.recipe import load_recipe

TYPESET = {
    "en": "Is the minister ready? Anna has an iPhone and a minister.",
    "fr": "Elle dit\xa0: «\xa0Bonjour le ministre\xa0». Où est le train\xa0?",
    "pl": "Oto „nowy minister” dla nas. Wiem, że minister czeka.",
}


def test_the_bundle_writes_each_language_in_its_own_typography():
    messages = [
        {"stream": language, "language": language, "words": [{"word": word} for word in spoken(text).split()]}
        for language, text in TYPESET.items()
    ]
    done = virgule("stream", "--model", SAMPLE_BUNDLE, "--threads", 1, "--preset", "careful", stdin=messages)
    assert done.returncode == 0, done.stderr
    words = [(it["stream"], word["text"]) for it in json_lines(done.stdout) for word in it["committed"]]
    assert {name: " ".join(text for stream, text in words if stream == name) for name in TYPESET} == TYPESET


@pytest.mark.usefixtures("exact_products")
def test_the_bundle_gives_the_same_scores():
    student = Checkpoint.load(SAMPLE_RUN).student
    windows = [example_of(student, "en", "one two three", gap_s).window for gap_s in (None, 0.0, 0.8)]
    periods = [rows[1, 2] for rows in Encoder(SAMPLE_BUNDLE, "cpu", 1).score(windows)]
    assert periods == pytest.approx([0.09, 0.001, 0.965], abs=0.02)


def test_the_recipe_draws_the_same_examples(corpora):
    recipe, student, random = load_recipe(str(SAMPLE_RECIPE)), Checkpoint.load(SAMPLE_RUN).student, Random(0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("virgule_training.augment.timing._SAMPLED_PASSAGES", 1500)
        sampler = Sampler(
            [Corpus(it, Archive(corpora).read(it), recipe.model) for it in recipe.train], recipe
        )
    examples = (make_example(student, *sampler.draw(random, 32), 32) for _ in range(300))
    drawn = repr([(tuple(it.window), it.labels, it.cases) for it in examples])
    assert hashlib.sha256(drawn.encode()).hexdigest()[:16] == "1f6f652d306a4ce8"


@pytest.mark.usefixtures("exact_products")
@pytest.mark.parametrize(("rounded_alike", "tolerance"), [(True, 1e-4), (False, 0.03)])
def test_the_checkpoint_exports_the_same_bundle(rounded_alike, tolerance, request, tmp_path):
    if rounded_alike:
        request.getfixturevalue("sample_rounding")
    write_bundle(Checkpoint.load(SAMPLE_RUN), tmp_path / "bundle")
    old, new = Bundle.read(SAMPLE_BUNDLE), Bundle.read(tmp_path / "bundle")
    assert (new.labels, new.spellings, new.manifest.languages) == (
        old.labels,
        old.spellings,
        old.manifest.languages,
    )
    window = example_of(Checkpoint.load(SAMPLE_RUN).student, "fr", TYPESET["fr"], 0.2).window
    scores = [Encoder(folder, "cpu", 1).score([window])[0] for folder in (SAMPLE_BUNDLE, tmp_path / "bundle")]
    np.testing.assert_allclose(*scores, atol=tolerance)


def test_a_checkpoint_of_version_2_keeps_its_opener_head_and_its_first_scores():
    checkpoint = Checkpoint.load(SAMPLE_RUN.with_name("checkpoint-2"))
    assert checkpoint.progress.before.keys() == {"es.jsonl"}
    example = example_of(checkpoint.student, "es", "Ya va Eva. ¿Es Ana?")
    openers = predict(checkpoint.student.tagger.eval(), stack([example])).openers.argmax(-1)
    assert openers.tolist() == [0, 0, 0, Opener.QUESTION, 0]


def test_the_checkpoint_resumes_with_a_longer_budget(corpora, tmp_path):
    work = shutil.copytree(SAMPLE_RUN, tmp_path / "work")
    recipe = tmp_path / "longer.toml"
    recipe.write_text(f"extends = '{SAMPLE_RECIPE}'\n[training]\nsteps = 2005\n")
    run(recipe, corpora, work)
    curve = Checkpoint.load(work).progress.curve
    assert [point["step"] for point in curve] == [1000, 2000, 2005]
    assert curve[-1]["dev"]["fr.jsonl"]["f1"] > 95


def test_the_bundle_of_version_3_brings_its_languages_quotes():
    bundle = SAMPLE_BUNDLE.with_name("bundle-3")
    done = virgule("punctuate", "--model", bundle, "--language", "sk", stdin=spoken(TYPESET["pl"]))
    assert done.stdout.strip() == "Oto »nowy minister« dla nas. Wiem, że minister czeka.", done.stderr


def test_a_run_of_version_3_goes_on_from_its_teachers_answers_and_keeps_its_word_lists(corpora, tmp_path):
    work = shutil.copytree(SAMPLE_RUN.with_name("checkpoint-3"), tmp_path / "work")
    keys = {"teacher": {"model": "teacher", "batches": 2}, "gate": False}
    sources = [source("pl", "sk"), source("pl")]
    bundle = run(write_recipe(tmp_path / "r.toml", {"bundle": "start"}, sources, 84, **keys), corpora, work)
    assert Checkpoint.load(work).progress.step == 84
    assert Bundle.read(bundle).word_lists == {"sk": 'quotes = ["»", "«"]\n'}
