"""The shipped bundle in real CTranslate2."""

import json
import os
import shutil
from random import Random
from unittest.mock import Mock

import ctranslate2
import numpy as np
import pytest

from virgule import ModelError
from virgule.demo.bulletin import bulletin
from virgule.features.timing import TIMING_FEATURES, SpokenWord
from virgule.features.windows import WordInputs
from virgule.model import cuda, device
from virgule.model.batching import PaddedBatcher
from virgule.model.bundle import locate
from virgule.model.encoder import Encoder
from virgule.model.manifest import checksum

WORDS = [word.word for hypothesis in bulletin("news") if hypothesis.final for word in hypothesis.words]
has_gpu = ctranslate2.get_cuda_device_count() > 0


@pytest.fixture(scope="module")
def encoder():
    return Encoder("fast", "cpu", threads=2)


@pytest.fixture(scope="module")
def windows(encoder):
    random = Random(0)
    spans = (WORDS[(start := random.randrange(30)) : start + random.randint(1, 45)] for _ in range(40))
    timed = (
        [SpokenWord(word, at + random.random(), at + 1) for at, word in enumerate(span)] for span in spans
    )
    inputs = (WordInputs().read(words, encoder.tokens) for words in timed)
    return [own.window(encoder.language_ids["en"], range(len(own.tokens))) for own in inputs]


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
def test_a_timing_feature_that_is_missing_or_out_of_range_is_refused(encoder, windows, spoil):
    with pytest.raises(ValueError, match="one timing feature in range"):
        encoder.score([windows[0]._replace(timings=spoil(windows[0].timings))])


@pytest.fixture
def padded(encoder):
    """The GPU's batching, on the CPU."""
    return PaddedBatcher(encoder.batcher.network, encoder.batcher.head, encoder.max_tokens)


def assert_close(ours, theirs):
    """Padding moves int8 scores a little, and a row from the wrong window or word moves them a lot."""
    assert [rows.shape for rows in ours] == [rows.shape for rows in theirs]
    assert np.abs(np.vstack(ours) - np.vstack(theirs)).max() < 0.2


@pytest.mark.parametrize(("batch_tokens", "calls"), [(PaddedBatcher.batch_tokens, 1), (640, 4)])
def test_padded_batches_give_each_window_its_own_scores(encoder, padded, windows, batch_tokens, calls):
    tails = [window._replace(positions=window.positions[-3:]) for window in windows]
    padded.batch_tokens, padded.forward = batch_tokens, Mock(wraps=padded.forward)
    assert_close(padded.score(tails), encoder.score(tails))
    assert padded.forward.call_count == calls
    assert padded.score([]) == []


def test_a_batch_that_runs_out_of_memory_is_halved_and_later_ones_start_small(encoder, padded, windows):
    forward, sizes = padded.forward, []

    def cramped(batch):
        sizes.append(len(batch.windows))
        if len(batch.windows) > 3:
            raise RuntimeError("CUDA failed with error out of memory")
        if sizes[-2:-1] > [3]:  # on an H100, so does the call after one that ran out
            raise RuntimeError("parallel_for failed: cudaErrorInvalidDevice: invalid device ordinal")
        return forward(batch)

    padded.forward = cramped
    assert_close(padded.score(windows[:12]), encoder.score(windows[:12]))
    assert sizes[:5] == [12, 1, 6, 1, 3]
    sizes.clear()
    padded.score(windows[:12])
    assert max(sizes) <= 3


@pytest.mark.parametrize(("error", "calls"), [("out of memory", 5), ("an illegal memory access", 1)])
def test_a_failure_that_halving_cannot_cure_is_reported(padded, windows, error, calls):
    padded.forward = Mock(side_effect=RuntimeError(f"CUDA failed with error {error}"))
    with pytest.raises(ModelError, match=error):
        padded.score(windows[:4])
    assert padded.forward.call_count == calls


def test_an_opener_head_adds_three_columns_with_their_own_softmax(encoder, windows, copy):
    head = dict(np.load(copy / "head.npz"))
    openers = {"opener_weight": 0 * head["weight"][:3], "opener_bias": np.log(np.float32([5, 3, 2]))}
    np.savez(copy / "head.npz", **head, **openers)
    manifest = json.loads((copy / "manifest.json").read_bytes())
    manifest["sha256"]["head.npz"] = checksum((copy / "head.npz").read_bytes())
    (copy / "manifest.json").write_text(json.dumps(manifest))
    [scores], [without] = (model.score(windows[:1]) for model in (Encoder(copy, "cpu", 1), encoder))
    assert np.allclose(scores[:, :-3], without, atol=1e-5)
    assert np.allclose(scores[:, -3:], [0.5, 0.3, 0.2])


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
        ({"format_version": 4}, "upgrade"),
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


@pytest.mark.parametrize(
    ("extensions", "given", "chosen"),
    [
        (["X86_V3", "X86_V4"], None, "AVX512"),
        (["AVX2", "AVX512F", "AVX512_SKX"], None, "AVX512"),
        (["X86_V3"], None, None),
        (["X86_V3", "X86_V4"], "AVX2", "AVX2"),
    ],
)
def test_avx512_is_asked_for_if_the_cpu_has_it_and_the_user_has_not_chosen(
    monkeypatch, extensions, given, chosen
):
    monkeypatch.setattr(os, "environ", {"CT2_FORCE_CPU_ISA": given} if given else {})
    monkeypatch.setattr(np, "show_config", lambda mode: {"SIMD Extensions": {"found": extensions}})
    monkeypatch.setattr(ctranslate2, "Encoder", lambda *_, **__: os.environ.get("CT2_FORCE_CPU_ISA"))
    assert device.on_cpu({}, 1) == chosen


def test_an_unknown_model_is_told_the_choices():
    with pytest.raises(ModelError, match=r"no model 'quick'; give .*fast, a bundle's folder or a hub id"):
        Encoder("quick")


def test_auto_falls_back_to_the_cpu_when_the_gpu_fails_its_trial(monkeypatch, caplog):
    def broken(files):
        raise ModelError("CUDA is not usable: no cuBLAS")

    monkeypatch.setattr(cuda, "has_card", lambda: True)
    monkeypatch.setattr(device, "_on_cuda", broken)
    assert Encoder("fast", "auto").device == "cpu"
    assert "no cuBLAS" in caplog.text


@pytest.mark.gpu
@pytest.mark.skipif(not has_gpu, reason="needs a CUDA device")
def test_the_gpu_agrees_with_the_cpu(encoder, windows):
    labels = len(encoder.labels)
    choices = [
        np.vstack(model.score(windows))[:, :labels].argmax(1) for model in (encoder, Encoder("fast", "cuda"))
    ]
    assert np.mean(choices[0] == choices[1]) > 0.97
