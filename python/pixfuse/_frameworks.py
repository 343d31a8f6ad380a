"""What each framework's arrays need beyond DLPack. The extension asks once for each type.

Nothing here imports a framework: one whose array has arrived is already loaded.
"""

import sys
from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

from pixfuse import _torch_tracers

Shape = tuple[int, ...]

# PyTorch has had uint16 and uint32 only since 2.3.
_WIDER = {"uint16": "int32", "uint32": "int64"}


class Traits(NamedTuple):
    """How to treat one type of array. The defaults suit a type of which nothing is known."""

    # From a dtype's name and a GPU's index (None for the CPU) to a function of the shape that makes an
    # array. The partial holds only keywords, which the extension unpacks to call the function itself.
    allocator: Callable[[str, int | None], partial[Any]] | None = None
    takes_strides: bool = False  # That function takes strides after the shape.
    current_stream: Callable[[int], object] | None = None
    mark_written: Callable[[Any], object] | None = None
    mode_probe: Callable[[], object] | None = None  # While it is true, each array goes to check_modes.
    check_modes: Callable[[str, Any], None] | None = None
    number: bool = False
    buffer: bool = False
    immutable: bool = False
    is_torch: bool = False


def _numpy_dtype(name: str) -> Any:
    try:
        return sys.modules["numpy"].dtype(name)
    except TypeError:
        raise TypeError(f"NumPy has no {name} until ml_dtypes is imported; import it, or pass another dtype=") from None


def _numpy(numpy: Any) -> Traits:
    return Traits(lambda name, _: partial(numpy.empty, dtype=_numpy_dtype(name)), buffer=True)


@cache
def _torch(torch: Any) -> Traits:
    # DLPack's allocator would wrap the memory in a tensor that record_stream ignores and that cannot be
    # resized. Of the functions that make an ordinary tensor, empty_strided is the quickest.
    def allocator(name: str, gpu: int | None) -> partial[Any]:
        device = torch.device("cpu") if gpu is None else torch.device("cuda", gpu)
        dtype = getattr(torch, name if hasattr(torch, name) else _WIDER.get(name, name), None)
        if dtype is None:
            raise TypeError(f"PyTorch {torch.__version__} has no {name}; pass another dtype=")
        return partial(torch.empty_strided, dtype=dtype, device=device)

    return Traits(
        allocator,
        takes_strides=True,
        current_stream=torch.cuda.current_stream,
        mark_written=torch.autograd.graph.increment_version,
        mode_probe=_torch_tracers.mode_probe(torch),
        check_modes=_torch_tracers.check_modes,
        is_torch=True,
    )


def _cupy(cupy: Any) -> Traits:
    def empty(shape: Shape, dtype: Any, gpu: int | None) -> Any:
        if cupy.cuda.runtime.getDevice() == gpu:
            return cupy.ndarray(shape, dtype)
        with cupy.cuda.Device(gpu):
            return cupy.ndarray(shape, dtype)

    return Traits(
        lambda name, gpu: partial(empty, dtype=_numpy_dtype(name), gpu=gpu),
        current_stream=cupy.cuda.get_current_stream,
    )


@cache
def _jax(jax: Any) -> Traits:
    enable_x64 = (jax if hasattr(jax, "enable_x64") else jax.experimental).enable_x64  # It moved in JAX 0.8.

    # The output of a compiled function shares its buffer with nothing, so pixfuse can fill it.
    @lru_cache(maxsize=256)
    def compiled(shape: Shape, dtype: str, device: Any) -> Any:
        sharding = jax.sharding.SingleDeviceSharding(device)
        make = jax.jit(lambda: jax.numpy.zeros(shape, dtype), out_shardings=sharding)
        # Without this, JAX would narrow a float64 total or an int64 table.
        with enable_x64(True):
            return make.lower().compile()

    def empty(shape: Shape, dtype: str, device: Any) -> Any:
        return compiled(shape, dtype, device)()

    def allocator(name: str, gpu: int | None) -> partial[Any]:
        devices = jax.local_devices(backend="cpu" if gpu is None else "cuda")
        device = next(device for device in devices if gpu is None or device.local_hardware_id == gpu)
        return partial(empty, dtype=name, device=device)

    return Traits(allocator, immutable=True)


def _is_a(cls: type, module: str, name: str) -> bool:
    base = getattr(sys.modules.get(module), name, None)
    return base is not None and issubclass(cls, base)


def describe(cls: type) -> Traits:
    """The traits of an operand's type."""
    if _is_a(cls, "numpy.ma", "MaskedArray"):
        raise TypeError("a masked array's mask would be ignored; pass x.data, with mask=~numpy.ma.getmaskarray(x)")
    if _is_a(cls, "numpy", "ndarray"):
        return _numpy(sys.modules["numpy"])
    if any(_is_a(cls, "numpy", kind) for kind in ("bool_", "integer", "floating")):
        return Traits(number=True)
    if _is_a(cls, "torch", "Tensor") or _is_a(cls, "torch.fx", "Proxy"):
        _torch_tracers.check_type(cls)
        return _torch(sys.modules["torch"])
    if _is_a(cls, "cupy", "ndarray"):
        return _cupy(sys.modules["cupy"])
    if _is_a(cls, "jax.core", "Tracer"):
        raise TypeError("pixfuse cannot run on a JAX tracer; call it outside jax.jit, jax.grad and jax.vmap")
    if _is_a(cls, "jax", "Array"):
        return _jax(sys.modules["jax"])
    return Traits()


@lru_cache(maxsize=64)
def _name_of_dtype(dtype: Any) -> str:
    if type(dtype).__module__ == "torch":
        return str(dtype).removeprefix("torch.")
    import numpy

    return str(numpy.dtype(dtype))


def name_of_dtype(dtype: object) -> str:
    """NumPy's name for any framework's dtype, or nothing if it is not one."""
    try:
        return _name_of_dtype(dtype) if dtype is not None else ""
    except TypeError:
        return ""
