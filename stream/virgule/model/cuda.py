"""What CTranslate2 needs from a machine before it can use a GPU, and the copying of results from one."""

import ctypes
import os
import platform
from functools import cache
from importlib.metadata import PackageNotFoundError, files
from pathlib import Path

import ctranslate2
import numpy as np
from numpy.typing import NDArray

from virgule.errors import ModelError

CUBLAS = "libcublas.so.12"
_DRIVER = "libcuda.so.1"
_HIDING_VALUES = ("", "-1")

# CTranslate2's wheel has machine code for cards up to compute capability 8. For later ones the driver
# compiles the wheel's PTX, which it can do only if it knows the CUDA version that the wheel was built with.
_LAST_PREBUILT_CAPABILITY = 8
_COMPILING_CUDA_VERSION = 12_080
_RUNNING_CUDA_VERSION = 12_000
_DRIVER_RELEASES = {_RUNNING_CUDA_VERSION: 525, _COMPILING_CUDA_VERSION: 570}
_COMPUTE_CAPABILITY_MAJOR = 75  # from the driver's `CUdevice_attribute`


@cache
def cublas() -> ctypes.CDLL:
    """Load cuBLAS 12: that of the `cuda` extra, or else the system's.

    CTranslate2 opens the library by name, and pip installs it where the loader does not look. Once it has
    been loaded by its path, the name finds it. PyTorch's cuBLAS 13 has another name and can live beside it.
    """
    try:
        installed = [str(file.locate()) for file in files("nvidia-cublas-cu12") or () if file.name == CUBLAS]
    except PackageNotFoundError:
        installed = []
    library = ctypes.CDLL(installed[0] if installed else CUBLAS)
    size, address = ctypes.c_int, ctypes.c_void_p
    library.cublasGetMatrix.argtypes = (size, size, size, address, size, address, size)
    return library


def has_card() -> bool:
    """Whether the machine offers a GPU, even one that its driver is too old to run CTranslate2 on."""
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in _HIDING_VALUES
    return not is_hidden and (
        ctranslate2.get_cuda_device_count() > 0 or any(Path("/dev").glob("nvidia[0-9]*"))
    )


def obstacles() -> list[str]:
    """Everything that keeps CTranslate2 from using a GPU here, each with its remedy."""
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        return ["Virgule can use a GPU only on Linux for x86-64"]
    found = [obstacle] if (obstacle := _driver_obstacle()) else []
    try:
        cublas()
    except OSError:
        found.append(f"cuBLAS 12 ({CUBLAS}) is missing; run `pip install 'virgule[cuda]'`")
    return found


def cache_warning() -> str | None:
    """Say so if the driver must compile the kernels for this card and has nowhere to keep them."""
    if not _must_compile(ctypes.CDLL(_DRIVER)):
        return None
    consequence = "so the GPU's kernels are compiled again at every start"
    if os.environ.get("CUDA_CACHE_DISABLE") == "1":
        return f"CUDA_CACHE_DISABLE is set, {consequence}; unset it"
    # `Path.expanduser` would raise for a container's user who has no home.
    folder = Path(os.environ.get("CUDA_CACHE_PATH") or os.path.expanduser("~/.nv/ComputeCache"))  # noqa: PTH111
    nearest = next(path for path in (folder, *folder.parents) if os.access(path, os.F_OK))
    if nearest.is_dir() and os.access(nearest, os.W_OK):
        return None
    return f"the compile cache {folder} cannot be written, {consequence}; set CUDA_CACHE_PATH"


def copy_to_host(states: ctranslate2.StorageView, windows: range, tokens: range) -> NDArray[np.floating]:
    """Return `states[windows, tokens]` in its own precision, and leave the rest of it on the GPU.

    CTranslate2 can copy only a whole array. To cuBLAS the wanted part is a matrix with a column a window.
    """
    interface = states.__cuda_array_interface__
    _, width, channels = interface["shape"]
    block = np.empty((len(windows), len(tokens), channels), interface["typestr"])
    source = interface["data"][0] + (windows.start * width + tokens.start) * channels * block.itemsize
    height = len(tokens) * channels
    status = cublas().cublasGetMatrix(
        height, len(windows), block.itemsize, source, width * channels, block.ctypes.data, height
    )
    if status:
        raise ModelError(f"the model failed on cuda: cuBLAS could not copy its output (status {status})")
    return block


def _driver_obstacle() -> str | None:
    if os.environ.get("CUDA_VISIBLE_DEVICES") in _HIDING_VALUES:
        return "CUDA_VISIBLE_DEVICES hides every GPU; unset it"
    try:
        driver = ctypes.CDLL(_DRIVER)
    except OSError:
        return "no NVIDIA driver is installed; install one (in a container, pass the GPU through)"
    version = ctypes.c_int()
    driver.cuDriverGetVersion(ctypes.byref(version))
    needed = _COMPILING_CUDA_VERSION if _must_compile(driver) else _RUNNING_CUDA_VERSION
    if version.value < needed:
        return (
            f"the NVIDIA driver supports only CUDA {version.value // 1000}.{version.value % 1000 // 10}; "
            f"upgrade it to release {_DRIVER_RELEASES[needed]} or later"
        )
    if not ctranslate2.get_cuda_device_count():
        return "the NVIDIA driver shows no GPU; check `nvidia-smi`"
    return None


def _must_compile(driver: ctypes.CDLL) -> bool:
    major = ctypes.c_int()  # it stays 0 if there is no card
    driver.cuInit(0)
    driver.cuDeviceGetAttribute(ctypes.byref(major), _COMPUTE_CAPABILITY_MAJOR, 0)
    return major.value > _LAST_PREBUILT_CAPABILITY
