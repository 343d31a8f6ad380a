"""The kinds of array that pixfuse takes, behind one interface."""

import os
import subprocess
import sys
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import pytest

import pixfuse as px

ALL = ["numpy", "image-cpu", "torch-cpu", "jax-cpu", "image-cuda", "torch-cuda", "cupy-cuda", "jax-cuda"]


@dataclass(frozen=True)
class Kind:
    name: str
    module: object
    type: type
    put: Callable  # From a NumPy array to a copy of this kind.
    device_of: Callable  # "cpu" or "cuda"

    @property
    def device(self):
        return "cuda" if self.name.endswith("cuda") else "cpu"

    def skip_if(self, framework, reason):
        if self.name.startswith(framework):
            pytest.skip(reason)


@cache
def has_gpu():
    return not px.cuda_info().problem


def need_gpu():
    if not has_gpu():
        pytest.skip("no usable GPU")


def make(name):
    framework, _, device = name.partition("-")
    if device == "cuda":
        need_gpu()
    if framework == "numpy":
        return Kind(name, np, np.ndarray, np.array, lambda _: "cpu")
    if framework == "image":
        return Kind(name, px, px.Image, lambda x: px.to_device(x, device), lambda x: x.device.split(":")[0])
    module = pytest.importorskip(framework)
    if framework == "cupy":
        return Kind(name, module, module.ndarray, module.array, lambda _: "cuda")
    if framework == "torch":
        if device == "cuda" and not module.cuda.is_available():
            pytest.skip("PyTorch has no CUDA")
        put = lambda x: module.from_numpy(np.array(x)).to(device)  # noqa: E731
        return Kind(name, module, module.Tensor, put, lambda x: x.device.type)
    try:
        place = module.devices(device)[0]
    except RuntimeError:
        pytest.skip("JAX has no CUDA")

    def put(x):
        with (module if hasattr(module, "enable_x64") else module.experimental).enable_x64(True):
            return module.device_put(np.array(x), place)

    return Kind(name, module, module.Array, put, lambda x: "cpu" if x.devices().pop().platform == "cpu" else "cuda")


def host(x):
    """Any result as NumPy arrays, read the way that its own framework would."""
    if isinstance(x, tuple):
        parts = [host(part) for part in x]
        return type(x)(*parts) if hasattr(x, "_fields") else tuple(parts)
    if isinstance(x, px.Image):
        return x.numpy()
    if hasattr(x, "cpu"):
        return x.cpu().numpy()
    return x.get() if hasattr(x, "get") else np.asarray(x)


def same(actual, expected):
    """Equal values in an equal shape, with NaN equal to itself."""
    actual, expected = host(actual), np.asarray(expected)
    assert np.shape(actual) == expected.shape
    np.testing.assert_array_equal(actual, expected)


def close(actual, expected, rtol=1e-11, atol=0.0):
    actual, expected = host(actual), np.asarray(expected)
    assert np.shape(actual) == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=rtol, atol=atol)


def noise(shape, dtype="uint8", seed=0):
    rng = np.random.default_rng(seed)
    if dtype == "bool":
        return rng.random(shape) < 0.6
    if np.dtype(dtype).kind == "f":
        return rng.normal(0, 50, shape).astype(dtype)
    limits = np.iinfo(dtype)
    return rng.integers(max(limits.min, -(2**31)), min(limits.max, 2**32), shape, dtype, endpoint=True)


def run_script(source, **environment):
    """Runs source in a fresh interpreter that has `np` and `px`, and returns what it printed."""
    command = [sys.executable, "-c", "import numpy as np, pixfuse as px\n" + textwrap.dedent(source)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()
