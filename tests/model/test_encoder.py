"""The shipped bundle in real CTranslate2."""

import json
import shutil
from random import Random

import ctranslate2
import numpy as np
import pytest

from virgule import ModelError
from virgule.demo.bulletin import bulletin
from virgule.features.timing import TIMING_FEATURES
from virgule.features.windows import WordInput, build_window
from virgule.model import device
from virgule.model.bundle import locate
from virgule.model.encoder import Encoder

WORDS = [word.word for hypothesis in bulletin("news") if hypothesis.final for word in hypothesis.words]
has_gpu = ctranslate2.get_cuda_device_count() > 0


@pytest.fixture(scope="module")
def encoder():
    return Encoder("fast", "cpu", threads=2)


@pytest.fixture(scope="module")
def windows(encoder):
    random = Random(0)
    spans = (WORDS[(start := random.randrange(30)) : start + random.randint(1, 45)] for _ in range(40))
    pieces = (
        [WordInput(encoder.tokens(word), random.randrange(TIMING_FEATURES)) for word in span]
        for span in spans
    )
    return [build_window(encoder.language_ids["en"], it) for it in pieces]


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(locate("fast"), tmp_path / "bundle")


def test_scores_are_the_same_to_the_bit_however_windows_are_batched(encoder, windows):
    alone = [encoder.score([window])[0] for window in windows]
    for model in (encoder, Encoder("fast", "cpu", threads=1)):
        assert all(map(np.array_equal, model.score(windows), alone))
        assert all(map(np.array_equal, model.score(windows[::-3]), alone[::-3]))


@pytest.mark.parametrize(
    "spoil", [lambda timings: timings[:-1], lambda timings: (TIMING_FEATURES, *timings[1:])]
)
def test_a_cue_that_is_missing_or_out_of_range_is_refused(encoder, windows, spoil):
    with pytest.raises(ValueError, match="one cue in range"):
        encoder.score([windows[0]._replace(timings=spoil(windows[0].timings))])


def test_a_batch_that_runs_out_of_memory_is_halved(windows, monkeypatch):
    encoder = Encoder("fast", "cpu", threads=1)
    expected, encode, sizes = encoder.score(windows), encoder.encode, []

    def cramped(batch):
        sizes.append(len(batch))
        if len(batch) > 2:
            raise RuntimeError("CUDA failed with error out of memory")
        return encode(batch)

    monkeypatch.setattr(encoder, "encode", cramped)
    assert all(map(np.array_equal, encoder.score(windows), expected))
    assert max(sizes) > 2


@pytest.mark.parametrize(
    "name", ["encoder-1.ct2", "head.npz", "tokenizer.json", "labels.json", "manifest.json"]
)
def test_a_damaged_or_missing_file_is_named(copy, name):
    (copy / name).write_bytes((copy / name).read_bytes()[:-9])
    with pytest.raises(ModelError, match=f"{name} is damaged"):
        Encoder(copy)
    (copy / name).unlink()
    with pytest.raises(ModelError, match=name):
        Encoder(copy)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "upgrade"),
        ({"languages": {"en": 10**6}}, "out of range"),
        ({"weights": ["../elsewhere"]}, "no checksum"),
        ({"max_tokens": 512}, "does not match"),
    ],
)
def test_a_manifest_that_cannot_be_trusted_is_refused(copy, change, message):
    manifest = copy / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_bytes()) | change))
    with pytest.raises(ModelError, match=message):
        Encoder(copy)


def test_an_unknown_model_is_told_the_choices():
    with pytest.raises(ModelError, match=r"no model 'quick'; give .*fast, a bundle's folder or a hub id"):
        Encoder("quick")


def test_auto_falls_back_to_the_cpu_when_the_gpu_fails_its_trial(monkeypatch, caplog):
    def broken(files):
        raise ModelError("CUDA is not usable: no cuBLAS")

    monkeypatch.setattr(ctranslate2, "get_cuda_device_count", lambda: 1)
    monkeypatch.setattr(device, "_on_cuda", broken)
    assert Encoder("fast", "auto").device == "cpu"
    assert "no cuBLAS" in caplog.text


@pytest.mark.gpu
@pytest.mark.skipif(not has_gpu, reason="needs a CUDA device")
def test_the_gpu_agrees_with_the_cpu(encoder, windows):
    labels = len(encoder.labels)
    choices = [
        np.vstack(it.score(windows))[:, :labels].argmax(1) for it in (encoder, Encoder("fast", "cuda"))
    ]
    assert np.mean(choices[0] == choices[1]) > 0.97
