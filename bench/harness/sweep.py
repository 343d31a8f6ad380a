"""Runs the sweep, and ranks its draws by their time over the floor."""

import json
import statistics
import subprocess
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from harness.draws import Draw
from harness.method import Method
from harness.native import NativeError
from harness.report import Report, figure, print_header, print_row


def sweep_cpp(command: Sequence[str], report: Report) -> list[Draw]:
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode not in (0, 1):
        raise NativeError
    report.failures += done.returncode
    return [Draw.parse(json.loads(line)) for line in done.stdout.splitlines()]


def sweep_python(draws: Sequence[Draw], device: str, method: Method, report: Report) -> list[Draw]:
    from harness.replay import can_hold, replay

    replayed = []
    for draw in draws:
        try:
            replayed += [replay(draw, device, method)] if can_hold(draw, device) else []
        except Exception as error:
            report.fail(f"Python, {draw.title}", error)
    return replayed


def grouped(draws: Iterable[Draw], names_of: Callable[[Draw], Iterable[str]]) -> dict[str, list[Draw]]:
    """Each group has its slowest draw first."""
    groups = defaultdict(list)
    for draw in sorted(draws, key=lambda draw: -draw.ratio):
        for name in names_of(draw):
            groups[name].append(draw)
    return groups


def print_quantiles(title: str, groups: Iterable[tuple[str, Sequence[Draw]]]) -> None:
    print_header(title, "Draws", "Median", "9 in 10 within", "Worst", "Beyond 3")
    for name, draws in groups:
        ratios = [draw.ratio for draw in draws]
        quantiles = (statistics.median(ratios), ratios[len(ratios) // 10], ratios[0])
        print_row(name, str(len(ratios)), *map(figure, quantiles), str(sum(ratio > 3 for ratio in ratios)))


def print_ranking(draws: Sequence[Draw], rows: int) -> None:
    groups = sorted(grouped(draws, lambda draw: [draw.group]).items())
    print_quantiles("Time over the floor", groups)
    for name, members in groups:
        kinds = [kind for kind in grouped(members, Draw.traits).items() if len(kind[1]) >= 3]
        kinds.sort(key=lambda kind: -statistics.geometric_mean(draw.ratio for draw in kind[1]))
        if kinds:
            print_quantiles(f"{name}: the slowest kinds", kinds[:rows])
        print_header(f"{name}: the slowest draws", "Time", "Floor", "Ratio")
        for draw in members[:rows]:
            print_row(draw.title, *map(figure, (draw.time, draw.floor, draw.ratio)))
