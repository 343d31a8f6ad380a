"""Records the calls that a fused function makes, as a tape that the extension replays.

Replaying rebuilds the expressions from new arguments, so sizes and the values of numbers are never fixed. If the
function looks at one (a shape, or a number in an `if`), the tape checks that it is the same, and is otherwise not used.
"""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import pixfuse._core as _core

# What stands in a signature for a number, and for an array.
MARKS = (object(), object())


class Step(NamedTuple):
    """One call. A reference is the index of a slot, or the complement of the index of a constant."""

    function: Callable[..., Any]
    arguments: tuple[int, ...]
    target: int  # The slot that takes the result, or the constant that it must equal.


class Tape(NamedTuple):
    """The calls from a function's inputs, which fill the first slots, to its result."""

    constants: tuple[object, ...]
    steps: tuple[Step, ...]
    slots: int
    result: int


class Trace:
    """One run of a function on stand-ins for its arguments."""

    def __init__(self, inputs: list[object]) -> None:
        self.constants: list[object] = []
        self._steps: list[Step] = []
        self._values: list[object] = []
        self._slots: dict[int, int] = {}
        self.stand_ins = [self._keep(value) for value in inputs]

    def call(self, function: Callable[..., Any], *arguments: object) -> Any:
        """Record a call, and return a stand-in for its result."""
        references, value = self._run(function, arguments)
        self._steps.append(Step(function, references, len(self._values)))
        return self._keep(value)

    def observe(self, function: Callable[..., Any], *arguments: object) -> Any:
        """Return the plain result of a call, and record that it must not change."""
        references, value = self._run(function, arguments)
        self._steps.append(Step(function, references, self._constant(value)))
        return value

    def finish(self, result: object) -> tuple[Tape, object]:
        """The tape without the steps that nothing needs, and the result's real value."""
        reference = self._refer(result)
        needed = {reference}
        steps = []
        for step in reversed(self._steps):
            if step.target < 0 or step.target in needed:
                needed.update(step.arguments)
                steps.append(step)
        return Tape(tuple(self.constants), tuple(steps[::-1]), len(self._values), reference), self._value(reference)

    def _run(self, function: Callable[..., Any], arguments: tuple[object, ...]) -> tuple[tuple[int, ...], Any]:
        references = tuple(self._refer(argument) for argument in arguments)
        outer = _core._swap_tracer(None)
        try:
            return references, function(*map(self._value, references))
        finally:
            _core._swap_tracer(outer)

    def _keep(self, value: object) -> object:
        slot = len(self._values)
        self._values.append(value)
        if not isinstance(value, _core.Expr | tuple | list | dict):
            return Number(self, slot)
        self._slots[id(value)] = slot
        if isinstance(value, tuple):
            for index, part in enumerate(value):
                if isinstance(part, _core.Expr | tuple) and id(part) not in self._slots:
                    self.call(operator.itemgetter(index), value)
        return value

    def _refer(self, value: object) -> int:
        if isinstance(value, Number):
            if value.trace is not self:
                raise TypeError("a number from one fused function was kept and used in another; pass it as an argument")
            return value.slot
        if id(value) in self._slots:
            return self._slots[id(value)]
        if isinstance(value, dict):
            return self._refer(self.call(dict, list(value.items())))
        if isinstance(value, tuple | list):
            return self._refer(self.call(_core._pack, type(value), *value))
        return self._constant(value)

    def _constant(self, value: object) -> int:
        self.constants.append(value)
        return ~(len(self.constants) - 1)

    def _value(self, reference: int) -> object:
        return self._values[reference] if reference >= 0 else self.constants[~reference]


class Number:
    """Stands for a number given to a fused function. Arithmetic on it is Python's, done again at each call."""

    def __init__(self, trace: Trace, slot: int) -> None:
        self.trace = trace
        self.slot = slot

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        """What `isinstance` falls back on, so that the function takes the branch that it would for the number."""
        return self.trace.observe(type, self)

    def __array_ufunc__(self, ufunc: Callable[..., Any], method: str, *inputs: object, **options: object) -> Any:
        return self.trace.call(ufunc, *inputs) if method == "__call__" and not options else NotImplemented

    def __repr__(self) -> str:
        return "<a number given to a fused function>"


def _define(name: str, function: Callable[..., Any], *, reflected: bool = False, observed: bool = False) -> None:
    def method(self: Number, *others: object) -> Any:
        record = self.trace.observe if observed else self.trace.call
        return record(function, *others, self) if reflected else record(function, self, *others)

    setattr(Number, f"__{name}__", method)


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lshift", "rshift", "and", "or", "xor"):
    _define(_name, getattr(operator, f"__{_name}__"))
    _define(f"r{_name}", getattr(operator, f"__{_name}__"), reflected=True)
for _name in ("neg", "pos", "abs", "invert", "eq", "ne", "lt", "le", "gt", "ge"):
    _define(_name, getattr(operator, _name))
_define("round", round)
for _function in (bool, int, float, hash, format, operator.index):
    _define(_function.__name__, _function, observed=True)
