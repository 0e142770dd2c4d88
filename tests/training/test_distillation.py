"""Learning from a teacher that has another tokenizer and other labels."""

import shutil
from random import Random

import numpy as np
import pytest
import torch

from support.training import (
    SAMPLE_BUNDLE,
    SAMPLE_RUN,
    prepare,
    restore,
    run,
    source,
    spoken,
    torch_scores,
    toy_text,
    write_encoder,
    write_lines,
    write_recipe,
)
from virgule.errors import InputError, ModelError
from virgule.model.encoder import Encoder
from virgule.text.labels import Mark
from virgule_training import recipe as recipes
from virgule_training.data.labelling import LabelledWord
from virgule_training.fit.checkpoint import Checkpoint
from virgule_training.fit.examples import make_example
from virgule_training.fit.feed import Feed
from virgule_training.fit.sampling import Excerpt, Sampler
from virgule_training.fit.teacher import load_teacher


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return write_encoder(tmp_path_factory.mktemp("bert"), "bert")


def excerpt(language, seen, future=""):
    return Excerpt([*map(LabelledWord, seen.split())], language, future=[*map(LabelledWord, future.split())])


@pytest.mark.parametrize("teacher", [SAMPLE_BUNDLE, SAMPLE_RUN], ids=["bundle", "checkpoint"])
@pytest.mark.slow
def test_a_student_learns_marks_that_only_its_teacher_knows(teacher, bert, tmp_path):
    random = Random(0)
    write_lines(tmp_path / "pl.jsonl", [{"text": spoken(toy_text("pl", 6, random))} for _ in range(40)])
    keys = {"teacher": {"model": teacher, "weight": 1.0}, "augment": {"word_errors": 0}}
    bundle = run(write_recipe(tmp_path / "r.toml", {"encoder": bert}, [source("pl")], 150, **keys), tmp_path)
    text = "Wiem, że lekarz czeka. Ten raport jest w Krakowie. Wiem, że pociąg czeka."
    assert restore(bundle, "pl", text) == text
    assert f"**Teacher:** `{teacher.name}`" in (bundle / "README.md").read_text()


@pytest.mark.usefixtures("exact_products")
@pytest.mark.parametrize(
    ("name", "rounding"), [(SAMPLE_RUN, 1e-3), (SAMPLE_BUNDLE, 0.02)], ids=["run", "bundle"]
)
def test_soft_targets_are_word_for_word_and_come_from_a_wider_view(name, rounding, bert, corpora, tmp_path):
    model = {"encoder": bert, "label_percentile": 0, "vocabulary_size": 1}  # letters only: many tokens a word
    _, _, student = prepare(write_recipe(tmp_path / "r.toml", model, [source("pl")]), corpora)
    student.languages.append("uk")
    del student.vocabulary
    settings = recipes.TeacherSettings(model=str(name), context_words=2)
    teacher = load_teacher(settings, student, tmp_path, torch.device("cpu"))
    excerpts = [excerpt("uk", "a b"), excerpt("pl", "dla nas oto nowy raport dla nas", "czy to")]
    examples = [make_example(student, it, 16) for it in excerpts]
    assert [len(example.labels) for example in examples] == [2, 3]

    soft_targets = teacher.soft_targets(teacher.batch_for(excerpts, examples))
    own = Checkpoint.load(SAMPLE_RUN).student
    view = make_example(own, excerpt("pl", "oto nowy raport dla nas czy to"), 32)
    odds = torch_scores(own, view)[2:5]
    by_mark = [odds[:, [at for at, it in enumerate(own.labels) if it.mark is mark]].sum(1) for mark in Mark]
    assert soft_targets.rows.tolist() == [2, 3, 4]
    np.testing.assert_allclose(soft_targets.marks[:, :4], np.transpose(by_mark), atol=rounding)
    np.testing.assert_allclose(soft_targets.cases, odds[:, -4:], atol=rounding)
    assert teacher.batch_for(excerpts[:1], examples[:1]) is None


def test_the_future_is_what_follows_the_students_words(encoder, tmp_path):
    write_lines(tmp_path / "en.jsonl", [{"text": " ".join(map(str, range(5000)))}])
    keys = {
        "teacher": {"model": "any", "lookahead_words": 3},
        "augment": {"word_errors": 0, "spelled_numbers": 0},
    }
    path = write_recipe(tmp_path / "r.toml", {"encoder": encoder}, [source("en")], **keys)
    recipe, sources, _ = prepare(path, tmp_path)
    sampler, random = Sampler(sources, recipe), Random(0)
    for [drawn] in (sampler.draw(random, 24) for _ in range(50)):
        last = int(drawn.words[-1].written)
        assert [int(word.written) for word in drawn.future] == [last + 1, last + 2, last + 3]


def test_a_teacher_of_other_languages_is_refused(encoder, corpora, tmp_path):
    path = write_recipe(
        tmp_path / "r.toml", {"encoder": encoder}, [source("uk")], teacher={"model": SAMPLE_RUN}
    )
    with pytest.raises(ModelError, match="knows only en, fr, pl"):
        run(path, corpora)


@pytest.fixture
def teacher(tmp_path):
    return shutil.copytree(SAMPLE_BUNDLE, tmp_path / "teacher")


@pytest.fixture
def learn(teacher, encoder, corpora, tmp_path):
    """Runs a student of three batches at a steady rate, and gives its weights."""

    def learn(steps, work="work", batches=3, **keys):
        keys |= {"teacher": {"model": teacher, "batches": batches}, "training": {"warm_up": 0, "decay": 0}}
        path = write_recipe(tmp_path / "r.toml", {"encoder": encoder}, [source("pl")], steps, **keys)
        run(path, corpora, tmp_path / work)
        return Checkpoint.load(tmp_path / work).student.tagger.state_dict()

    return learn


@pytest.fixture
def questions(monkeypatch):
    """Each batch that a bundle is asked to score."""
    asked, score = [], Encoder.score
    monkeypatch.setattr(Encoder, "score", lambda self, windows: asked.append(windows) or score(self, windows))
    return asked


def test_a_stopped_run_ends_the_same_without_its_teacher_who_read_each_batch_once(learn, teacher, questions):
    whole = learn(8, "whole")
    assert len(questions) == 3
    learn(4)
    shutil.rmtree(teacher)
    torch.testing.assert_close(learn(8), whole, rtol=0, atol=0)
    with pytest.raises(ModelError, match=r"is gone.* set teacher.batches = 3"):
        learn(10, batches=20)
    with pytest.raises(ModelError, match="there is no model"):
        learn(1, "new")


def test_answers_are_not_reused_for_other_words_or_another_teacher(learn, teacher, questions):
    learn(3)
    learn(6, seed=1)
    assert len(questions) == 6
    shutil.copytree(SAMPLE_BUNDLE.with_name("bundle-2"), teacher, dirs_exist_ok=True)
    learn(9, seed=1)
    assert len(questions) == 9


def test_each_lap_has_every_batch_in_a_new_order(encoder, corpora, tmp_path):
    teacher = {"model": "any", "batches": 6}
    path = write_recipe(tmp_path / "r.toml", {"encoder": encoder}, [source("pl")], teacher=teacher)
    recipe, sources, student = prepare(path, corpora)
    feed = Feed(recipe, student, Sampler(sources, recipe), None)
    laps = [[feed[6 * lap + at].batch.tokens.tolist() for at in range(6)] for lap in range(3)]
    assert sorted(laps[0]) == sorted(laps[1]) == sorted(laps[2])
    assert laps[0] != laps[1] != laps[2]
    assert len({feed[step].dropout_seed for step in range(18)}) == 18


def test_damaged_answers_are_named(learn, tmp_path):
    learn(1)
    (tmp_path / "work" / "answers.sqlite").write_text("not a database, though long enough for one" * 9)
    with pytest.raises(InputError, match=r"answers.sqlite: file is not a database"):
        learn(2)
