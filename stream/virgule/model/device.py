"""Loading the encoder on the best device that works."""

import logging
import os
from collections.abc import Mapping
from typing import Literal, get_args

import ctranslate2
import numpy as np

from virgule.errors import ModelError, SettingsError, quoted
from virgule.features.timing import SpokenWord
from virgule.features.windows import Window, WordInputs
from virgule.model import cuda
from virgule.model.batching import Batcher, EqualLengthBatcher, PaddedBatcher
from virgule.model.bundle import Bundle

Device = Literal["auto", "cpu", "cuda"]

_TRIAL_TEXT = "good evening is it true that paris has flooded yes it has but not badly said the mayor"
_TRIAL_TOLERANCE = 0.05
"""How far a probability may be from the CPU's in float32. Another word's are wrong by nearly 1."""

log = logging.getLogger(__name__)


def load_batcher(bundle: Bundle, device: Device, replicas: int) -> Batcher:
    """Load the bundle's encoder, with the batching that suits its device."""
    if device not in get_args(Device):
        raise SettingsError(
            f"there is no device {quoted(device)}; choose from: {', '.join(get_args(Device))}"
        )
    if device == "cuda" or (device == "auto" and cuda.has_card()):
        try:
            return _on_cuda(bundle)
        except ModelError as error:
            if device == "cuda":
                raise
            log.warning("running on the CPU: %s", error)
    network = on_cpu(bundle.encoder_files, replicas)
    return EqualLengthBatcher(network, bundle.head, bundle.manifest.max_tokens, replicas)


def on_cpu(files: Mapping[str, bytes], replicas: int, compute_type: str = "int8") -> ctranslate2.Encoder:
    _allow_avx512()
    try:
        return ctranslate2.Encoder(
            "bundle", compute_type=compute_type, intra_threads=1, inter_threads=replicas, files=dict(files)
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


def _on_cuda(bundle: Bundle) -> Batcher:
    """Take the GPU only if real windows, scored as they will be on air, come out as they do on the CPU."""
    if obstacles := cuda.obstacles():
        raise ModelError(f"CUDA is not usable: {'; and '.join(obstacles)}, or use --device cpu")
    if warning := cuda.cache_warning():
        log.warning(warning)
    files, head, max_tokens = bundle.encoder_files, bundle.head, bundle.manifest.max_tokens
    windows = _trial_windows(bundle)
    expected = np.vstack(EqualLengthBatcher(on_cpu(files, 1, "float32"), head, max_tokens, 1).score(windows))
    try:
        supported = ctranslate2.get_supported_compute_types("cuda")
        compute_type = "float16" if "float16" in supported else "float32"
        network = ctranslate2.Encoder("bundle", device="cuda", compute_type=compute_type, files=dict(files))
        batcher = PaddedBatcher(network, head, max_tokens)
        gap = np.abs(np.vstack(batcher.score(windows)) - expected).max()
        if not gap <= _TRIAL_TOLERANCE:  # an overflow gives NaN
            raise ModelError(f"its scores differ from the CPU's by {gap:.2f}")
    except Exception as error:  # whatever fails in a driver or a copy, the CPU still works
        raise ModelError(f"CUDA is not usable: {error}; check `nvidia-smi`, or use --device cpu") from None
    return batcher


def _trial_windows(bundle: Bundle) -> list[Window]:
    """Ragged windows that want only their later words, so that the copy back must skip rows and tokens."""
    inputs = WordInputs().read([*map(SpokenWord, _TRIAL_TEXT.split())], bundle.vocabulary.tokens)
    language, budget = next(iter(bundle.manifest.languages.values())), bundle.manifest.max_tokens
    ends = range(3, len(inputs.tokens) + 1, 3)
    return [inputs.window(language, inputs.reach_back(budget, end), end - 6) for end in ends]
