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
MANUAL = (DOCS / "reference/cli.md").read_text() + (DOCS / "guides/inspection.md").read_text()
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


SECTIONS = dict(re.findall(r"^## `?(.*?)`?\n(.*?)(?=^## |\Z)", (DOCS / "reference/cli.md").read_text(), re.M | re.S))
RUNS = {
    "compare": ["golden.png golden.png", "old old"],
    "stats": ["cat.png"],
    "merge": ["s"],
    "tensor": ["cat.png -o b.npy --size 8"],
    "devices": [""],
}


def options_in(text):
    return set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", text))


def listed_options(name):
    """Those in the first column of the subcommand's tables, and the shared ones that are its own."""
    shared = re.findall(r"^\| (`-.*?) \| (.*?) \|", SECTIONS["Shared options"], re.M)
    cells = re.findall(r"^\| (`-.*?) \|", SECTIONS[name], re.M)
    return options_in(" ".join(cells + [cell for cell, owners in shared if owners == "All" or f"`{name}`" in owners]))


def test_every_subcommand_has_a_section_in_the_reference(pixfuse):
    shown = pixfuse.run("--help").stdout.decode()
    assert re.findall(r"^  ([a-z]+)  ", shown, re.M) == list(RUNS) == list(SECTIONS)[1:]
    assert options_in(shown) <= options_in(SECTIONS["Shared options"])


@pytest.mark.parametrize("name", RUNS)
def test_the_reference_lists_exactly_a_subcommands_options(pixfuse, name):
    shown = pixfuse.run(name, "--help").stdout.decode()
    assert listed_options(name) == options_in(" ".join(re.findall(r"^ +(-[\w-]+(?:, *--[\w-]+)?)", shown, re.M)))


@pytest.mark.parametrize("name", RUNS)
def test_the_reference_lists_every_key_of_a_subcommands_json(pixfuse, name):
    draw_examples()
    pixfuse.json("stats", "cat.png", "--summary", "s")
    keys = [key for arguments in RUNS[name] for key in pixfuse.json(name, *arguments.split())]
    assert [key for key in keys if f"`{key}`" not in SECTIONS["stats" if name == "merge" else name]] == []


def test_the_heat_map_in_the_manual_is_what_the_program_draws(pixfuse):
    subprocess.run([sys.executable, DOCS / "images/heatmap.py", pixfuse.program, "heat.png"], check=True)
    assert pixfuse.json("compare", "heat.png", DOCS / "images/heatmap.png", "--max-differing", "0.1%")["passed"]
