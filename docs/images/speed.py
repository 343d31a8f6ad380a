"""Draws speed.png from the tables in performance.md. It needs Matplotlib.

Usage: python docs/images/speed.py
"""

from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

HERE = Path(__file__).parent


def speed_ups_at_4k(page: str, peer: str) -> dict[str, float]:
    """From the first table that has a column for `peer`."""
    table = next(block for block in page.split("\n\n") if f"| {peer} | Speed-up |" in block)
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines())
    cells = {row[0]: row[header.index("Speed-up")] for row in rows if not row[0].startswith("**")}
    return {name: float(cell.split("/")[1]) for name, cell in cells.items() if cell != "-"}


def draw(axes: Any, title: str, speed_ups: dict[str, float]) -> None:
    names = sorted(speed_ups, key=lambda name: speed_ups[name])
    values = [speed_ups[name] for name in names]
    colours = ["#2a6fb0" if value >= 1 else "#c4462d" for value in values]
    bars = axes.barh(names, [value - 1 for value in values], left=1, color=colours)
    axes.bar_label(bars, [f"{value:.1f}" for value in values], padding=3, fontsize=8)
    axes.set(xscale="log", xlim=(0.5, 1.6 * values[-1]), ylim=(-1, len(names)), title=title)
    ticks = [tick for tick in (1, 2, 5, 10, 20) if tick < 1.6 * values[-1]]
    axes.set_xticks(ticks, [f"{tick}x" for tick in ticks])
    axes.minorticks_off()
    axes.axvline(1, color="black", linewidth=0.8)
    axes.tick_params(axis="y", labelsize=8, length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)


def main() -> None:
    page = (HERE.parent / "reference/performance.md").read_text()
    figure, (gpu, cpu) = plt.subplots(1, 2, figsize=(12, 8), layout="constrained")
    draw(gpu, "H100: speed-up over NPP at 4K", speed_ups_at_4k(page, "NPP"))
    draw(cpu, "2 CPU cores: speed-up over OpenCV at 4K", speed_ups_at_4k(page, "OpenCV"))
    figure.savefig(HERE / "speed.png", dpi=100)


if __name__ == "__main__":
    main()
