"""Functions that run as one pass, and plans that allocate nothing."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

import pixfuse._core as _core
from pixfuse._types import Array, Layout, Outputs, StreamLike

_KEYWORDS = ("out", "layout", "stream", "workspace")

# The generated stub leaves out private functions.
_call_fused = vars(_core)["_call_fused"]


def _checked_name(function: Callable[..., Any]) -> str:
    """The function's name in messages. None of its parameters may hide a keyword that fusing adds."""
    import inspect

    name: str = getattr(function, "__name__", "fuse")
    code = getattr(inspect.unwrap(function), "__code__", None)
    for parameter in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount] if code else ():
        if parameter in _KEYWORDS:
            raise TypeError(f"[fuse] every fused function takes {parameter}= already; rename {name}'s parameter")
    return name


def fuse(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make a function of arrays and numbers run as one evaluation, in as few passes as possible.

    Each call runs the function, with expressions in place of its arrays, and evaluates what it returns. Other
    arguments are passed as they are. New sizes and numbers compile nothing more.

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
    name, call = _checked_name(function), _call_fused

    @functools.wraps(function)
    def wrapper(
        *args: object,
        out: Outputs | None = None,
        layout: Layout | None = None,
        stream: StreamLike | None = None,
        workspace: Array | None = None,
        **kwargs: object,
    ) -> Any:
        return call(function, name, args, kwargs, layout, out, stream, workspace, False)

    vars(wrapper)["_fuses"] = function
    return wrapper


def _picklable(function: Callable[..., Any]) -> Callable[..., Any]:
    """Pickle finds a function by its name, which `fuse(f)` shares with `f`. A plan can use whichever has the name."""
    inner: Callable[..., Any] = getattr(function, "_fuses", function)
    if inner is not getattr(function, "__wrapped__", None) or hasattr(function, "__self__"):
        return function
    named: Any = sys.modules.get(function.__module__)
    for part in function.__qualname__.split("."):
        named = getattr(named, part, None)
    is_named: bool = named is function
    return function if is_named else inner


class Plan:
    """A function that `prepare` has compiled. Arguments of other sizes compile nothing more.

    A plan can be pickled if its function can. The copy compiles on first use.
    """

    def __init__(self, function: Callable[..., Any], layout: Layout | None = None) -> None:
        self._function = function
        self._name = _checked_name(function)
        self._layout = layout

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_function": _picklable(self._function)}

    def expressions(self, *args: object, **kwargs: object) -> Any:
        """The function's results for these arguments, not yet evaluated."""
        return _call_fused(self._function, self._name, args, kwargs, self._layout, None, None, None, True)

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
        return _call_fused(self._function, self._name, args, kwargs, self._layout, out, stream, workspace, False)


def prepare(function: Callable[..., Any], *args: object, layout: Layout | None = None, **kwargs: object) -> Plan:
    """Compile `function` now, for arguments like these and on their device.

    Parameters
    ----------
    function : callable
        As for `fuse`, and fused already or not.
    """
    plan = Plan(function, layout)
    _core.compile(plan.expressions(*args, **kwargs))
    return plan
