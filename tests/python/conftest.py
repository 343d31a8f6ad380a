import os

import pytest
from hypothesis import HealthCheck, Phase, settings

import kinds

# Otherwise each pytest worker's JAX would claim three quarters of the GPU.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

# On a GPU nearly every example compiles a kernel.
settings.register_profile(
    "pixfuse",
    max_examples=12 if kinds.has_gpu() else 60,
    phases=[Phase.generate] if kinds.has_gpu() else list(Phase),
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("pixfuse")


@pytest.fixture(params=kinds.ALL, scope="session")
def kind(request):
    """Each framework on each device."""
    return kinds.make(request.param)


@pytest.fixture(params=["numpy", "image-cuda"], scope="session")
def device(request):
    """One kind of array for each back end."""
    return kinds.make(request.param)


@pytest.fixture
def torch():
    """PyTorch, with a GPU."""
    return kinds.make("torch-cuda").module


@pytest.fixture
def cupy():
    return kinds.make("cupy-cuda").module
