"""Learning from a teacher that has another tokenizer and other labels."""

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
from virgule.errors import ModelError
from virgule.text.labels import Mark
from virgule_training import recipe as recipes
from virgule_training.data.labelling import LabelledWord
from virgule_training.fit.checkpoint import Checkpoint
from virgule_training.fit.examples import make_example
from virgule_training.fit.sampling import Excerpt, Sampler
from virgule_training.fit.teacher import Teacher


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


def test_soft_targets_are_word_for_word_and_come_from_a_wider_view(bert, corpora, tmp_path):
    model = {"encoder": bert, "label_percentile": 0, "vocabulary_size": 1}  # letters only: many tokens a word
    _, _, student = prepare(write_recipe(tmp_path / "r.toml", model, [source("pl")]), corpora)
    student.languages.append("uk")
    del student.vocabulary
    teacher = Teacher(
        recipes.TeacherSettings(model=str(SAMPLE_RUN), context_words=2), student, torch.device("cpu")
    )
    excerpts = [excerpt("uk", "a b"), excerpt("pl", "dla nas oto nowy raport dla nas", "czy to")]
    examples = [make_example(student, it, 16) for it in excerpts]
    assert [len(example.labels) for example in examples] == [2, 3]

    soft_targets = teacher.soft_targets(teacher.batch_for(excerpts, examples))
    own = Checkpoint.load(SAMPLE_RUN).student
    view = make_example(own, excerpt("pl", "oto nowy raport dla nas czy to"), 32)
    odds = torch_scores(own, view)[2:5]
    by_mark = [odds[:, [at for at, it in enumerate(own.labels) if it.mark is mark]].sum(1) for mark in Mark]
    assert soft_targets.rows.tolist() == [2, 3, 4]
    np.testing.assert_allclose(soft_targets.marks[:, :4], np.transpose(by_mark), atol=1e-3)
    np.testing.assert_allclose(soft_targets.cases, odds[:, -4:], atol=1e-3)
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
