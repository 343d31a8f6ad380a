"""Finds NVRTC in NVIDIA's wheels, and the GPU that a pointer belongs to."""

import os
import sys
from functools import cache
from typing import Any

import pixfuse._core as _core

_DEVICE_ORDINAL = 9  # CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL


def add_nvrtc_wheels() -> None:
    """Tell the library where NVIDIA's wheels put NVRTC. Nothing is loaded until a GPU is used."""
    for root in sys.path:
        for wheel in ("cu13", "cuda_nvrtc"):
            folder = os.path.join(root, "nvidia", wheel, "lib")
            if os.path.isdir(folder):
                _core.add_nvrtc_folder(os.path.abspath(folder))


@cache
def _driver() -> Any:
    import ctypes

    try:
        return ctypes.CDLL("libcuda.so.1")
    except OSError:
        raise RuntimeError(f"an array says that it is on a GPU, but {_core.cuda_info().problem}") from None


def device_of(address: int) -> int:
    """The GPU that holds an address, which `__cuda_array_interface__` does not say."""
    import ctypes

    index = ctypes.c_int(0)
    if address and _driver().cuPointerGetAttribute(ctypes.byref(index), _DEVICE_ORDINAL, ctypes.c_uint64(address)):
        raise ValueError(f"__cuda_array_interface__ gives the address {address:#x}, which is not CUDA memory")
    return index.value
