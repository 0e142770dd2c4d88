"""Loading the encoder on the best device that works."""

import logging
import os
from collections.abc import Mapping
from typing import Literal, get_args

import ctranslate2
import numpy as np

from virgule.errors import ModelError, SettingsError, quoted
from virgule.model import cuda

Device = Literal["auto", "cpu", "cuda"]

log = logging.getLogger(__name__)


def load_encoder(files: Mapping[str, bytes], device: Device, replicas: int) -> ctranslate2.Encoder:
    if device not in get_args(Device):
        raise SettingsError(
            f"there is no device {quoted(device)}; choose from: {', '.join(get_args(Device))}"
        )
    _allow_avx512()
    if device == "cuda" or (device == "auto" and cuda.has_card()):
        try:
            return _on_cuda(files)
        except ModelError as error:
            if device == "cuda":
                raise
            log.warning("running on the CPU: %s", error)
    try:
        return ctranslate2.Encoder(
            "bundle", compute_type="int8", intra_threads=1, inter_threads=replicas, files=dict(files)
        )
    except (RuntimeError, ValueError) as error:
        raise ModelError(f"CTranslate2 cannot load the bundle ({error}); export it again") from None


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _allow_avx512() -> None:
    """CTranslate2 multiplies with AVX-512 where it can, but uses it for its own kernels only if told to."""
    extensions = np.show_config("dicts")["SIMD Extensions"].get("found", ())
    if not {"X86_V4", "AVX512_SKX"}.isdisjoint(extensions):  # NumPy has had both names for it
        os.environ.setdefault("CT2_FORCE_CPU_ISA", "AVX512")


def _on_cuda(files: Mapping[str, bytes]) -> ctranslate2.Encoder:
    if obstacles := cuda.obstacles():
        raise ModelError(f"CUDA is not usable: {'; and '.join(obstacles)}, or use --device cpu")
    if warning := cuda.cache_warning():
        log.warning(warning)
    try:
        supported = ctranslate2.get_supported_compute_types("cuda")
        compute_type = "float16" if "float16" in supported else "float32"
        encoder = ctranslate2.Encoder("bundle", device="cuda", compute_type=compute_type, files=dict(files))
        encoder.forward_batch([[0] * 8])  # kernels are compiled, and cuBLAS starts, only on first use
    except (RuntimeError, ValueError) as error:
        raise ModelError(f"CUDA is not usable: {error}; check `nvidia-smi`, or use --device cpu") from None
    return encoder
