"""Draws a gear and a flawed copy, and has `pixfuse compare` make heatmap.png of them.

Usage: python docs/images/heatmap.py PIXFUSE OUTPUT
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

y, x = np.mgrid[-200:200, -400:400].astype(float)


def gear(centre: float, radius: float, teeth: int, turn: float) -> np.ndarray:
    distance, angle = np.hypot(x - centre, y), np.arctan2(y, x - centre) + turn
    rim = radius + 11 * np.clip(2 * np.sin(teeth * angle), -1, 1) - distance
    spoke = np.abs((angle * 6 / (2 * np.pi)) % 1 - 0.5) * np.pi / 3
    hole = np.hypot(distance * np.cos(spoke) - 0.55 * radius, distance * np.sin(spoke)) - 0.17 * radius
    cover = np.clip(np.minimum(np.minimum(rim, hole), distance - 0.16 * radius), 0, 1)
    return cover * (225 - 50 * distance / radius - 28 * (np.abs(distance / radius - 0.55) < 0.26))


def blot(column: float, row: float, width: float, height: float, slope: float = 0) -> np.ndarray:
    return np.exp(-(((x - column) / width) ** 2) - ((y - row - slope * (x - column)) / height) ** 2)


golden = 24 + gear(-130, 172, 24, 0) + gear(168, 122, 17, np.pi / 17)
flaws = 0.85 * blot(-95, -128, 55, 2.2, 0.3) + 0.55 * blot(-215, 105, 26, 15, 0.5) + 0.7 * blot(262, 38, 8, 8)
part = golden - (golden - 24) * flaws + np.random.default_rng(0).integers(-3, 4, golden.shape)

with tempfile.TemporaryDirectory() as folder:
    files = [Path(folder, name) for name in ("part.png", "golden.png")]
    for file, pixels in zip(files, (part, golden), strict=True):
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(file)
    done = subprocess.run([sys.argv[1], "compare", *files, "--tolerance", "8", "--heatmap", sys.argv[2]], check=False)
    sys.exit(done.returncode != 1)
