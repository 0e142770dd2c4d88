"""What can be tested of the GPU's code without one. benchmarks/gpu_check.py does the rest on a real card."""

import ctypes
import re
import subprocess
import sys
from functools import partial
from types import SimpleNamespace
from unittest import mock

import ctranslate2
import numpy as np
import pytest
from click.testing import CliRunner

from support.commands import PATIENCE_S, ROOT, environment
from virgule import ModelError
from virgule.cli import main
from virgule.model import cuda
from virgule.model.encoder import Encoder


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """A machine with an H100 and all that it needs, which a test can then spoil."""
    machine = SimpleNamespace(version=12_080, capability=9, cards=1, missing=set(), opened=[])

    def open_library(name):
        machine.opened.append(name)
        if name in machine.missing:
            raise OSError(f"{name}: cannot open shared object file")
        return mock.Mock(
            cuDriverGetVersion=lambda result: setattr(result._obj, "value", machine.version),
            cuDeviceGetAttribute=lambda result, *_: setattr(result._obj, "value", machine.capability),
        )

    monkeypatch.setattr(cuda, "ctypes", SimpleNamespace(**vars(ctypes) | {"CDLL": open_library}))
    monkeypatch.setattr(ctranslate2, "get_cuda_device_count", lambda: machine.cards)
    monkeypatch.setattr(cuda, "platform", SimpleNamespace(system=lambda: "Linux", machine=lambda: "x86_64"))
    monkeypatch.setattr(cuda, "files", mock.Mock(side_effect=cuda.PackageNotFoundError))
    monkeypatch.setattr(cuda, "cublas", cuda.cublas.__wrapped__)
    for name in ("CUDA_VISIBLE_DEVICES", "CUDA_CACHE_DISABLE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("CUDA_CACHE_PATH", str(tmp_path / "not" / "made" / "yet"))
    return machine


@pytest.mark.parametrize(
    ("change", "remedies"),
    [
        ({}, []),
        ({"missing": {"libcublas.so.12"}}, ["virgule[cuda]"]),
        ({"missing": {"libcublas.so.12", "libcuda.so.1"}}, ["no NVIDIA driver", "virgule[cuda]"]),
        ({"version": 12_040}, ["only CUDA 12.4; upgrade it to release 570"]),
        ({"version": 12_040, "capability": 8}, []),
        ({"version": 11_080, "capability": 8}, ["only CUDA 11.8; upgrade it to release 525"]),
        ({"cards": 0}, ["shows no GPU"]),
    ],
)
def test_each_thing_that_is_missing_is_named_with_its_remedy(machine, change, remedies):
    vars(machine).update(change)
    for remedy, obstacle in zip(remedies, cuda.obstacles(), strict=True):
        assert remedy in obstacle


def test_asking_for_cuda_without_cublas_names_the_extra(machine):
    machine.missing = {"libcublas.so.12"}
    with pytest.raises(ModelError, match=r"CUDA is not usable: cuBLAS 12 .*virgule\[cuda\]"):
        Encoder("fast", "cuda")


def test_the_cublas_of_the_extra_is_loaded_by_its_path(machine, monkeypatch):
    library = SimpleNamespace(name="libcublas.so.12", locate=lambda: "/site/nvidia/libcublas.so.12")
    monkeypatch.setattr(cuda, "files", lambda _: [SimpleNamespace(name="libcublasLt.so.12"), library])
    cuda.cublas()
    assert machine.opened == ["/site/nvidia/libcublas.so.12"]


def test_a_compile_cache_that_cannot_be_written_matters_only_to_a_card_that_needs_one(
    machine, monkeypatch, tmp_path
):
    assert cuda.cache_warning() is None
    (tmp_path / "not").write_text("a folder")
    assert "CUDA_CACHE_PATH" in cuda.cache_warning()
    monkeypatch.setenv("CUDA_CACHE_DISABLE", "1")
    assert "CUDA_CACHE_DISABLE" in cuda.cache_warning()
    machine.capability = 8
    assert cuda.cache_warning() is None


def doctor(*options):
    with mock.patch("virgule.cli.doctor._check_kafka", mock.AsyncMock(return_value=[])):
        return CliRunner().invoke(main, ["doctor", "--threads", "1", *options])


def test_doctor_names_all_that_the_gpu_lacks_and_still_checks_the_model(machine):
    machine.missing, machine.version = {"libcublas.so.12"}, 12_040
    done = doctor("--model", "fast")
    driver, library, model = done.output.splitlines()
    assert done.exit_code == 1
    assert driver.startswith("FIX  GPU: the NVIDIA driver supports only CUDA 12.4")
    assert library.startswith("FIX  GPU: cuBLAS 12")
    assert re.fullmatch(r"ok   model fast-.* runs on cpu", model)


def test_doctor_names_a_compile_cache_that_cannot_be_written(machine, tmp_path):
    (tmp_path / "not").write_text("a folder")
    assert "FIX  GPU: the compile cache" in doctor("--model", "none", "--device", "cuda").output


def test_doctor_tries_every_bundle_that_auto_may_choose():
    done = doctor("--device", "cpu")
    assert (done.exit_code, re.findall(r"ok   model (\w+)", done.output)) == (0, ["fast", "accurate"])


@pytest.fixture
def card(machine, monkeypatch):
    """The CPU's encoder passed off as a GPU's. Its float16 output can be had only through `card.copy`."""

    def get_matrix(rows, columns, size, source, source_height, target, target_height):
        for at in range(columns):
            ctypes.memmove(
                target + at * target_height * size, source + at * source_height * size, rows * size
            )
        return 0

    def load(path, device="cpu", **options):
        network = real(path, **options | ({"compute_type": "float32"} if device == "cuda" else {}))

        def forward_batch(*arguments, **options):
            states = np.array(network.forward_batch(*arguments, **options).last_hidden_state, np.float16)
            view = SimpleNamespace(device="cuda", __cuda_array_interface__=states.__array_interface__)
            view.owner = states
            return SimpleNamespace(last_hidden_state=view)

        return SimpleNamespace(device="cuda", forward_batch=forward_batch) if device == "cuda" else network

    real, card = ctranslate2.Encoder, SimpleNamespace(cublasGetMatrix=get_matrix)
    monkeypatch.setattr(ctranslate2, "Encoder", load)
    monkeypatch.setattr(ctranslate2, "get_supported_compute_types", lambda _: {"float16"})
    monkeypatch.setattr(cuda, "cublas", lambda: card)
    return card


def test_the_copy_from_the_gpu_takes_the_right_windows_and_tokens(card):
    states = np.arange(5 * 8 * 3, dtype=np.float16).reshape(5, 8, 3)
    on_gpu = SimpleNamespace(__cuda_array_interface__=states.__array_interface__)
    assert np.array_equal(cuda.copy_to_host(on_gpu, range(1, 4), range(5, 7)), states[1:4, 5:7])


@pytest.mark.parametrize("model", ["fast", "accurate"])
def test_auto_takes_a_gpu_that_agrees_with_the_cpu(card, model):
    assert Encoder(model, "auto", 1).device == "cuda"


def fill(byte):
    def get_matrix(copy, rows, columns, size, source, source_height, target, target_height):
        ctypes.memset(target, byte, rows * columns * size)

    return get_matrix


BAD_COPIES = {
    "zeros": fill(0),
    "NaN": fill(0xFF),
    "a wrong stride": lambda copy, rows, *rest: copy(rows, *rest[:3], rows, *rest[4:]),
    "a failure": lambda *_: 11,
    "an exception": lambda *_: {}["data"],
}


@pytest.mark.parametrize("fault", BAD_COPIES)
def test_a_gpu_whose_scores_do_not_come_back_right_is_not_used(card, caplog, fault):
    card.cublasGetMatrix = partial(BAD_COPIES[fault], card.cublasGetMatrix)
    assert Encoder("fast", "auto", 1).device == "cpu"
    assert "running on the CPU: CUDA is not usable" in caplog.text
    with pytest.raises(ModelError, match="use --device cpu"):
        Encoder("fast", "cuda", 1)


def gpu_check(*options, **variables):
    command = [sys.executable, ROOT / "benchmarks" / "gpu_check.py", "--model", "fast", *options]
    env = environment(**variables)
    return subprocess.run(command, capture_output=True, text=True, env=env, timeout=2 * PATIENCE_S)


@pytest.mark.slow
def test_every_part_of_the_gpu_check_passes_on_the_cpu(broker):
    done = gpu_check("--device", "cpu", "--streams", "2", "--words", "60", VIRGULE_TEST_BROKER=broker.address)
    assert (done.returncode, done.stdout.count(") passed\n")) == (0, 6), done.stdout + done.stderr


@pytest.mark.slow
def test_the_gpu_check_goes_on_after_a_part_fails():
    done = gpu_check("--part", "start", "--part", "memory", CUDA_VISIBLE_DEVICES="")
    assert (done.returncode, done.stdout.count("FAILED: CUDA is not usable")) == (1, 2)
