"""A contender that is called from Python."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from harness.method import Round, round_of
from harness.native import Array, Workload, aligned_empty

Function = Callable[..., Any]
"""Takes a case's inputs, and then arrays for its images, which it may fill. Returns its results in the case's order,
nested in any way; it may leave out the last statistics."""

TOLERANCE = 1e-4
"""Relative, for float results: peers keep many totals in f32."""


@dataclass(frozen=True)
class Arrays:
    """How a framework holds data."""

    upload: Callable[[Array], Any]
    download: Callable[[Any], Array]
    clone: Callable[[Any], Any]
    wait: Callable[[], Any]


HOST = Arrays(upload=np.asarray, download=np.asarray, clone=np.copy, wait=lambda: None)


@dataclass(frozen=True)
class Leeway:
    """How a peer's results may differ from pixfuse's in one case."""

    levels: int = 0
    """By how much its integers may be off."""
    margin: int = 0
    """The pixels at each edge that are not compared, since it has another border rule."""
    results: int | None = None
    """If not all can be compared, how many of the first."""


ROUNDING = Leeway(levels=1)
LUMA_ONLY = Leeway(levels=1, results=1)


@dataclass(frozen=True)
class Library:
    name: str
    version: str
    arrays: Arrays
    cases: Mapping[str, Function | Sequence[Function]]
    """Where a case has several ways, the fastest is timed."""
    leeway: Mapping[str, Leeway] = field(default_factory=dict)
    fewest_pixels: int = 0
    compiles: bool = False
    """Whether a first call compiles kernels, and several threads may do so at once."""
    binds: bool = False
    """Whether its functions only wrap their arguments, untimed, and return the call to time, which takes none."""

    def prepare(self, workload: Workload) -> Round | None:
        """Checks each way against the results from C++, and returns the fastest."""
        found = self.cases.get(workload.case, ())
        ways = [found] if callable(found) else found
        if not ways or workload.inputs[0].size < self.fewest_pixels:
            return None
        frame = self._frame(workload)
        for way in ways:
            self._check(workload, way(*frame)() if self.binds else way(*frame))
        frames = [frame] + [[self.arrays.clone(array) for array in frame] for _ in range(workload.copies - 1)]
        rounds = [self._round(way, frames) for way in ways]
        return min(rounds, key=lambda run: min(run(1) for _ in range(5))) if len(rounds) > 1 else rounds[0]

    def _round(self, way: Function, frames: Sequence[Sequence[Any]]) -> Round:
        if self.binds:
            return round_of(lambda call: call(), [[way(*frame)] for frame in frames], self.arrays.wait)
        return round_of(way, frames, self.arrays.wait)

    def _frame(self, workload: Workload) -> list[Any]:
        outputs = [] if workload.statistics else [aligned_empty(x.shape, x.dtype) for x in workload.results]
        for output in outputs:
            output.fill(0)
        return [self.arrays.upload(array) for array in workload.inputs + outputs]

    def _flatten(self, results: Any) -> Iterator[Array]:
        if isinstance(results, tuple | list):
            for result in results:
                yield from self._flatten(result)
        else:
            yield self.arrays.download(results).ravel()

    def _check(self, workload: Workload, results: Any) -> None:
        self.arrays.wait()  # A peer may have worked on a stream of its own.
        theirs = list(self._flatten(results))
        if workload.statistics:
            values = np.concatenate(theirs, dtype=np.float64)
            ends = np.cumsum([result.size for result in workload.results])
            theirs = [part for part in np.split(values, ends) if part.size]
        expected = len(workload.results)
        if not (1 if workload.statistics else expected) <= len(theirs) <= expected:
            raise ValueError(f"gives {len(theirs)} results, not {expected}")
        leeway = self.leeway.get(workload.case, Leeway())
        for index, (other, result) in enumerate(zip(theirs[: leeway.results], workload.results, strict=False)):
            inside = (slice(leeway.margin, -leeway.margin or None),) * 2
            ours, other = result[inside].ravel(), other.reshape(result.shape)[inside].ravel()
            if np.array_equal(ours, other):
                continue
            if ours.dtype.kind == "f":
                agree = np.abs(ours - other) <= TOLERANCE * np.maximum(np.abs(ours), 1)
            else:
                agree = np.abs(ours.astype(np.int64) - other) <= leeway.levels
            if not agree.all():
                at = np.argmin(agree)
                raise ValueError(f"result {index}, sample {at} is {other[at]}, where C++ gives {ours[at]}")
