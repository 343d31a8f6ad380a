"""Keeps pixfuse out of PyTorch's tracers.

A tracer sees a result being allocated, but not being filled, so its graph would return uninitialised memory.
"""

import sys
from collections.abc import Callable
from typing import Any

_ADVICE = "call pixfuse before or after the traced code, or wrap the call in a torch.library.custom_op"


def check_type(cls: type) -> None:
    """Refuse a class of tensor that decides in Python what its values are, such as FakeTensor and DTensor."""
    torch = sys.modules["torch"]
    if getattr(cls, "__torch_dispatch__", None) is not torch.Tensor.__torch_dispatch__:
        raise TypeError(
            f"pixfuse cannot read a {cls.__name__}, which is no plain tensor in memory; pass one, or {_ADVICE}"
        )


def _jit_tracing(torch: Any) -> Callable[[], object]:
    """torch.jit.trace is being removed from PyTorch."""
    return getattr(torch._C, "_is_tracing", bool)


def mode_probe(torch: Any) -> Callable[[], object]:
    """A function that is quick enough for every call, and false unless `check_modes` may have something to refuse."""
    tracing, dispatch_modes = _jit_tracing(torch), torch._C._len_torch_dispatch_stack
    function_modes, forward_ad = torch._C._len_torch_function_stack, torch.autograd.forward_ad
    return lambda: tracing() or dispatch_modes() or function_modes() or forward_ad._current_level >= 0


def _tracer(torch: Any) -> str | None:
    if _jit_tracing(torch)():
        return "torch.jit.trace"
    # Other modes only watch, as FlopCounterMode does, or set defaults.
    modes = [*torch.utils._python_dispatch._get_current_dispatch_mode_stack()]
    modes += torch.overrides._get_current_function_mode_stack()
    names = {cls.__name__ for mode in modes for cls in type(mode).__mro__}
    if names & {"ProxyTorchDispatchMode", "PreDispatchTorchFunctionMode"}:
        return "make_fx or torch.export"
    return next(iter(names & {"FakeTensorMode", "FunctionalTensorMode"}), None)


def check_modes(operation: str, tensor: Any) -> None:
    """Refuse to run while a graph is being recorded, and on a tensor that carries a forward-mode gradient."""
    torch = sys.modules["torch"]
    if tracer := _tracer(torch):
        raise TypeError(f"[{operation}] cannot run under {tracer}, which would not record its work; {_ADVICE}")
    if torch.autograd.forward_ad.unpack_dual(tensor).tangent is not None:
        raise ValueError(f"[{operation}] an array has a gradient, which pixfuse does not compute; pass its .detach()")
