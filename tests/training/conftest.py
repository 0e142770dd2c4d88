import ctranslate2
import pytest

from support.training import write_corpora, write_encoder
from virgule_training.network.centring import find_centres


@pytest.fixture(scope="session")
def corpora(tmp_path_factory):
    return write_corpora(tmp_path_factory.mktemp("corpora"))


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    """The encoder that the sample bundle was made from."""
    return write_encoder(tmp_path_factory.mktemp("encoder"), "xlm-roberta", width=24)


@pytest.fixture(autouse=True)
def _small_samples(monkeypatch):
    """The toy corpora have a dozen sentences, so a small sample of them shows every label and pause."""
    monkeypatch.setattr("virgule_training.data.inventory._SAMPLED_PASSAGES", 100)
    monkeypatch.setattr("virgule_training.augment.timing._SAMPLED_PASSAGES", 100)


@pytest.fixture
def sample_rounding(monkeypatch):
    """Has an export round weights as the sample bundle's were: uncentred, and to 127 levels."""
    monkeypatch.setattr(
        "virgule_training.export.bundle.find_centres", lambda tagger: 0 * find_centres(tagger)
    )
    monkeypatch.setattr("virgule_training.export.encoder._LARGEST_LEVEL", 127)


@pytest.fixture
def exact_products(monkeypatch):
    """Has CTranslate2 multiply by a bundle's int8 weights in float32, so that any CPU gives the same scores.

    Without VNNI, its int8 sums overflow where large weights meet large inputs. In a toy they often do.
    """
    load = ctranslate2.Encoder
    monkeypatch.setattr(
        ctranslate2, "Encoder", lambda *it, **how: load(*it, **how | {"compute_type": "float32"})
    )
