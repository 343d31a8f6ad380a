"""The manual and the help text tell the truth."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import skimage.data
from PIL import Image

DOCS = Path(__file__).resolve().parents[2] / "docs"
MANUAL = (DOCS / "cli.md").read_text() + (DOCS / "inspection.md").read_text()
EXAMPLES = re.findall(r"^\$ (.*)\n((?:(?!\$ |```).*\n)*)", MANUAL, re.MULTILINE)


def draw_examples():
    golden = skimage.data.camera()
    part = golden + np.arange(golden.size).reshape(golden.shape) % 5 - 2
    part[40:42, 300:380] -= 60
    Image.fromarray(golden).save("golden.png")
    Image.fromarray(part.clip(0, 255).astype(np.uint8)).save("part.png")
    Image.fromarray(golden > 64).save("lit.png")
    Image.fromarray(skimage.data.chelsea()).save("cat.png")
    for folder, camera in (("new", "part.png"), ("old", "golden.png")):
        Path(folder).mkdir()
        shutil.copy(camera, f"{folder}/camera.png")
        shutil.copy("cat.png", folder)
    shutil.copy("lit.png", "new")


@pytest.mark.parametrize(("command", "output"), EXAMPLES, ids=[command for command, _ in EXAMPLES])
def test_an_example_prints_what_the_manual_shows(pixfuse, command, output):
    draw_examples()
    environment = {**os.environ, "PATH": f"{pixfuse.program.parent}:{os.environ['PATH']}"}
    assert (
        subprocess.run(
            f"({command}) 2>&1", shell=True, env=environment, capture_output=True, text=True, check=False
        ).stdout
        == output
    )


@pytest.mark.parametrize(
    "arguments",
    [
        ["compare", "golden.png", "golden.png"],
        ["stats", "cat.png"],
        ["merge", "s"],
        ["devices"],
        ["tensor", "cat.png", "-o", "b.npy", "--size", "8"],
    ],
)
def test_every_option_and_key_is_in_the_manual(pixfuse, arguments):
    draw_examples()
    pixfuse.json("stats", "cat.png", "--summary", "s")
    pages = MANUAL + (DOCS / "datasets.md").read_text()
    assert arguments[0].encode() in pixfuse.run("--help").stdout
    shown = pixfuse.run(arguments[0], "--help")
    options = re.findall(r"--[a-z-]+", shown.stdout.decode())
    assert (shown.returncode, "--json" in options) == (0, True)
    assert [name for name in [*options, *pixfuse.json(*arguments)] if f"`{name}" not in pages] == []


def test_the_heat_map_in_the_manual_is_what_the_program_draws(pixfuse):
    subprocess.run([sys.executable, DOCS / "images/heatmap.py", pixfuse.program, "heat.png"], check=True)
    assert pixfuse.json("compare", "heat.png", DOCS / "images/heatmap.png", "--max-differing", "0.1%")["passed"]
