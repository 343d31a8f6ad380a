"""Markdown tables, and the geometric means that end a run."""

import math
import statistics
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field


def figure(value: float) -> str:
    """Three digits, or all that stand before the point. NaN is a figure that was not measured."""
    return "-" if math.isnan(value) else f"{value:.{2 if abs(value) < 9.995 else 1 if abs(value) < 99.95 else 0}f}"


def figures(values: Iterable[float]) -> str:
    """One figure for each size."""
    cells = [figure(value) for value in values]
    return " / ".join(cells) if set(cells) != {"-"} else "-"


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


@dataclass
class Report:
    failures: int = 0
    _ratios: dict[tuple[str, str], list[Sequence[float]]] = field(default_factory=dict)

    def fail(self, what: str, error: Exception) -> None:
        self.failures += 1
        print(f"bench: {what}: {type(error).__name__}: {str(error)[:400]}", file=sys.stderr, flush=True)

    def add(self, title: str, sizes: str, ratios: Sequence[float]) -> None:
        """Counts a row's ratios, one for each size, if all were measured."""
        if not any(map(math.isnan, ratios)):
            self._ratios.setdefault((title, sizes), []).append(ratios)

    def print_means(self) -> None:
        if self._ratios:
            print_header("Ratio", "Sizes", "Geometric mean", "Lowest", "Highest", "Cases")
        for (title, sizes), rows in self._ratios.items():
            columns = list(zip(*rows, strict=True))
            summaries = [figures(map(summary, columns)) for summary in (statistics.geometric_mean, min, max)]
            print_row(title, sizes, *summaries, str(len(rows)))
