"""Batches made by other processes, as they are for a GPU."""

from itertools import islice

import pytest
import torch

from support.training import SAMPLE_RUN, prepare, source, write_recipe
from virgule.errors import InputError
from virgule_training.fit.feed import Feed
from virgule_training.fit.sampling import Sampler
from virgule_training.fit.teacher import Teacher


@pytest.fixture
def feed(corpora, encoder, tmp_path):
    sources = [source("en"), source("counting", "en")]
    path = write_recipe(tmp_path / "r.toml", {"encoder": encoder}, sources, teacher={"model": SAMPLE_RUN})
    recipe, read, student = prepare(path, corpora)
    return Feed(recipe, student, Sampler(read, recipe), Teacher(recipe.teacher, student, torch.device("cpu")))


def test_workers_that_start_at_a_later_step_make_the_same_batches(feed):
    alone = list(islice(feed.steps(0, workers=0), 12))
    assert len({step.dropout_seed for step in alone}) == 12
    torch.testing.assert_close(list(islice(feed.steps(5, workers=2), 7)), alone[5:], rtol=0, atol=0)


def test_a_workers_error_arrives_in_its_own_words(feed, monkeypatch):
    def refuse(*_):
        raise InputError("news.txt has next to no words")

    monkeypatch.setattr(Sampler, "draw", refuse)
    with pytest.raises(InputError, match=r"^news.txt has next to no words$"):
        next(feed.steps(0, workers=1))
