"""Reading recipes, ours and users'."""

import re

import pytest
from pydantic import BaseModel

from support.commands import ROOT
from support.training import SAMPLE_RECIPE
from virgule.errors import InputError
from virgule.model.bundle import shipped_bundles
from virgule_training import recipe as recipes
from virgule_training.download.sources import public_files
from virgule_training.recipe import SHIPPED, load_recipe

NAMES = sorted(path.relative_to(SHIPPED).with_suffix("").as_posix() for path in SHIPPED.rglob("*.toml"))
DOCS = ROOT / "docs" / "training.md"


def load(text, tmp_path):
    (tmp_path / "r.toml").write_text(text, encoding="utf-8")
    return load_recipe(str(tmp_path / "r.toml"))


@pytest.mark.parametrize("name", NAMES)
def test_a_shipped_recipe_learns_from_public_train_splits_and_is_watched_on_dev_splits(name):
    recipe = load_recipe(name)
    assert name.rpartition("/")[2].startswith(recipe.name)
    assert all(".train." in source.path for source in recipe.train)
    assert all(".dev." in source.path for source in recipe.dev)
    assert set(recipe.paths) <= public_files().keys()
    assert all(source.credit and source.licence for source in recipe.train)


@pytest.mark.parametrize("bundle", shipped_bundles().values(), ids=shipped_bundles())
def test_a_shipped_card_names_shipped_recipes(bundle):
    [line] = re.findall(r"(?m)^- \*\*Recipe:\*\* (.*)", (bundle / "README.md").read_text(encoding="utf-8"))
    named = re.findall("`(.*?)`", line)
    assert set(named) <= set(NAMES)
    assert load_recipe(named[0]).name == bundle.name


def test_the_experiments_on_base_encoders_have_one_budget():
    experiments = [load_recipe(name) for name in NAMES if re.fullmatch("experiments/.*(?<!-large)", name)]
    assert {(it.training.steps, it.training.batch_tokens) for it in experiments if it.train} == {(320, 512)}


def test_extending_merges_tables_and_replaces_lists_and_the_budget(tmp_path):
    recipe = load(
        f"extends = '{SAMPLE_RECIPE}'\n[training]\nminutes = 5\n[[train]]\npath = 'a'\nlanguage = 'fr-CA'",
        tmp_path,
    )
    assert (recipe.training.steps, recipe.training.minutes, recipe.training.batch_tokens) == (None, 5, 256)
    assert [(source.path, source.language) for source in recipe.train] == [("a", "fr")]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("[training]\nsteps = 1\nminutes = 1", "training: give the budget as either steps or minutes"),
        ("[training]\nlerning_rate = 1", "training.lerning_rate: there is no such key"),
        ("[training]\nlearning_rate = inf", "training.learning_rate: Input should be a finite number"),
        ("[model]\nencoder = ''", "model: name an encoder or a bundle"),
        ("[[train]]\npath = 'a'\nlanguage = 'English'", "train.1.language: 'English' is not a language"),
        ("mix.uk = 1", "mix: 'uk': give a weight for any of: ca, de, en"),
        ("[[train]]\npath = 'a'\nlanguage = 'en'\nwords = 'recognised'", "needs hypotheses"),
        ("gate.word = 1", "gate.word: there is no such key"),
        ("word_lists.sv = 'sv.toml'", "word_lists is for 'sv', but no train source"),
        ("word_lists.fr = 'fr.toml'", "whose lists come with Virgule"),
        ("train = []", "there is nothing to learn from"),
        ("name = '../up'", "name: String should match"),
        ("format_version = 2", "from a later Virgule"),
        ("name = ", "is not TOML in UTF-8: Invalid value (at line 2"),
    ],
)
def test_a_mistake_is_named_with_its_key(change, message, tmp_path):
    with pytest.raises(InputError, match=re.escape(message)):
        load(f"extends = '{SAMPLE_RECIPE}'\n{change}\n", tmp_path)


def test_a_later_parent_overrides_an_earlier_one(tmp_path):
    (tmp_path / "long.toml").write_text("model.adapter_rank = 0\ntraining.steps = 3000")
    short = load_recipe("experiments/labels-en-90")
    long = load("extends = ['experiments/labels-en-90', 'long.toml']", tmp_path)
    assert (short.model.adapter_rank, long.model.adapter_rank, long.training.steps) == (16, 0, 3000)
    assert (long.train, long.model.label_percentile) == (short.train, 90)


def test_a_mix_adds_its_sources_at_the_weight_that_it_is_given(tmp_path):
    recipe = load("extends = 'fast'\nmix.de = 3\n[[train]]\npath = 'a'\nlanguage = 'en'", tmp_path)
    assert [source.path for source in recipe.train if source.language == "en"] == ["a"]
    assert sum(source.weight for source in recipe.train if source.language == "de") == pytest.approx(3)
    assert [source.path for source in recipe.dev] == ["de/ntrex.dev.jsonl.xz"]


def test_a_recipe_cannot_extend_itself(tmp_path):
    with pytest.raises(InputError, match="extends itself"):
        load("extends = 'r.toml'", tmp_path)


def test_the_docs_list_every_key():
    tables = [it for it in vars(recipes).values() if isinstance(it, type) and issubclass(it, BaseModel)]
    keys = {key for table in tables if table is not BaseModel for key in table.model_fields} - {"file"}
    text = DOCS.read_text(encoding="utf-8")
    assert {key for key in keys if not re.search(rf"[`.\[]{key}[`\]]", text)} == set()


def test_the_docs_recipes_load(tmp_path):
    examples = re.findall(r"```toml\n(.*?)```", DOCS.read_text(encoding="utf-8"), re.DOTALL)
    assert [load(example, tmp_path).name for example in examples] == [
        "station",
        "swedish",
        "accurate",
        "fast",
    ]
