"""Functions that run as one pass, and plans that allocate nothing."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import pixfuse._core as _core
from pixfuse._tracing import Tape, Trace
from pixfuse._types import Array, Layout, Outputs, StreamLike

_KEYWORDS = ("out", "layout", "stream", "workspace")
_MAX_SIGNATURES = 256
_MAX_TAPES = 16


class _Fused:
    """A function and its tapes, as the extension reads them."""

    def __init__(self, function: Callable[..., Any]) -> None:
        import inspect

        self.function = function
        self.name: str = getattr(function, "__name__", "fuse")
        self.tapes: dict[tuple[object, ...], tuple[Tape, ...]] = {}
        self.holds_expressions = False
        code = getattr(inspect.unwrap(function), "__code__", None)
        for name in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount] if code else ():
            if name in _KEYWORDS:
                raise TypeError(f"[fuse] every fused function takes {name}= already; rename {self.name}'s parameter")

    def trace(self, signature: tuple[object, ...], inputs: list[object], substitute: Callable[..., Any]) -> object:
        trace = Trace(inputs)
        args, kwargs = substitute(trace.stand_ins)
        outer = _core._swap_tracer(trace)
        try:
            returned = self.function(*args, **kwargs)
        finally:
            _core._swap_tracer(outer)
        tape, result = trace.finish(returned)
        self.holds_expressions |= any(isinstance(constant, _core.Expr) for constant in tape.constants)
        if len(self.tapes) >= _MAX_SIGNATURES:
            self.tapes = {}
        self.tapes[signature] = (tape, *self.tapes.get(signature, ()))[:_MAX_TAPES]
        return result


def fuse(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make a function of arrays and numbers run as one pass.

    The function is called once, with expressions for its arrays, and later calls replay what it did. Sizes, dtypes
    and numbers may change freely. Any other argument must be hashable, and a new value traces the function again.

    Returns
    -------
    callable
        It also takes `out`, `layout`, `stream` and `workspace`. Given an expression, it returns expressions.

    Examples
    --------
    >>> @fuse
    ... def flat_field(raw, dark, gain):
    ...     return cast((raw - dark) * gain, "uint16")
    """
    fused = _Fused(function)
    name, call = fused.name, _core._call_fused

    @functools.wraps(function)
    def wrapper(
        *args: object,
        out: Outputs | None = None,
        layout: Layout | None = None,
        stream: StreamLike | None = None,
        workspace: Array | None = None,
        **kwargs: object,
    ) -> Any:
        return call(fused, name, (args, kwargs), layout, out, stream, workspace, False)

    return wrapper


class Plan:
    """A function that `prepare` has compiled. Arguments of other sizes compile nothing more."""

    def __init__(self, function: Callable[..., Any], layout: Layout | None = None) -> None:
        self._fused = _Fused(function)
        self._layout = layout

    def expressions(self, *args: object, **kwargs: object) -> Any:
        """The function's results for these arguments, not yet evaluated."""
        return _core._call_fused(self._fused, self._fused.name, (args, kwargs), self._layout, None, None, None, True)

    def workspace_bytes(self, *args: object, **kwargs: object) -> int:
        """The scratch that `run` needs for these arguments. Their pixels are not read."""
        size: int = _core.workspace_bytes(self.expressions(*args, **kwargs))
        return size

    def run(
        self,
        *args: object,
        out: Outputs | None = None,
        workspace: Array | None = None,
        stream: StreamLike | None = None,
        **kwargs: object,
    ) -> Any:
        """Evaluate the function. With both `out` and `workspace`, it allocates no memory on the device."""
        fused = self._fused
        return _core._call_fused(fused, fused.name, (args, kwargs), self._layout, out, stream, workspace, False)


def prepare(function: Callable[..., Any], *args: object, layout: Layout | None = None, **kwargs: object) -> Plan:
    """Trace and compile `function` now, for arguments like these and on their device.

    Parameters
    ----------
    function : callable
        As for `fuse`, and fused already or not.
    """
    plan = Plan(function, layout)
    _core.compile(plan.expressions(*args, **kwargs))
    return plan
