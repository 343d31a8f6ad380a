"""How a time is taken. native/timing/method.cpp does the same for the tables that need no Python."""

import itertools
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

Round = Callable[[int], float]
"""Makes this many calls back to back, and returns the seconds that each took."""

MOST_CALLS = 10_000


def round_of(function: Callable[..., Any], frames: Sequence[Sequence[Any]], wait: Callable[[], Any]) -> Round:
    """Calls `function` on each frame of arguments in rotation. `wait` returns when the device is idle."""
    rotation = itertools.cycle(frames)

    def run(calls: int) -> float:
        wait()
        start = time.perf_counter()
        for frame in itertools.islice(rotation, calls):
            function(*frame)
        wait()
        return (time.perf_counter() - start) / calls

    return run


@dataclass(frozen=True)
class Method:
    rounds: int
    statistic: str
    round_seconds: float = 4e-3

    def summarize(self, times: Sequence[float]) -> float:
        return min(times) if self.statistic == "min" else statistics.median_high(times)

    def race(self, contenders: Sequence[Round]) -> list[float]:
        """Microseconds a call for each. They take turns, so that a slow spell of the machine falls on all of them."""
        calls = [self._calls_in_a_round(contender) for contender in contenders]
        turns = [[run(count) for run, count in zip(contenders, calls, strict=True)] for _ in range(self.rounds)]
        return [1e6 * self.summarize(times) for times in zip(*turns, strict=True)]

    def _calls_in_a_round(self, contender: Round) -> int:
        calls = 1
        # One call alone overstates the time, by the wait for its device or its threads.
        for _ in range(2):
            calls = max(1, min(int(self.round_seconds / contender(calls)), MOST_CALLS))
        return calls

    def __str__(self) -> str:
        return f"Microseconds a call, {'minimum' if self.statistic == 'min' else 'median'} of {self.rounds} rounds."
