"""Options as people type them, and outputs that would cost an input."""

import os
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

TENSOR = "tensor", "cat.png", "-o", "batch.npy", "--size", 8


@pytest.fixture(autouse=True)
def cat_file(pixfuse, cat):
    Image.fromarray(cat).save("cat.png")


def test_a_whole_number_is_decimal_however_it_is_written(pixfuse):
    tifffile.imwrite("pages.tif", np.arange(12, dtype=np.uint8).repeat(25).reshape(12, 5, 5))
    assert pixfuse.json("stats", "pages.tif", "--page", "010", "--max-pixels", "1e9", "--threads", "08")["max"] == [10]
    [item] = pixfuse.json(*TENSOR, "--fit", "crop", "--short-side", "010")["items"]
    assert item["placement"]["height"] == 10


def test_the_mean_and_std_that_stats_prints_can_be_pasted_into_tensor(pixfuse):
    lines = pixfuse.run("stats", "cat.png").stdout.decode().splitlines()
    mean, std = (line.split(" = ")[1] for line in lines[-2:])
    pixfuse.json("tensor", "cat.png", "-o", "batch.npy", "--size", "131x173", "--mean", mean, "--std", std)
    [tensor] = np.load("batch.npy").astype(np.float64)
    assert tensor.mean(axis=(1, 2)) == pytest.approx([0] * 3, abs=1e-4)
    assert tensor.std(axis=(1, 2)) == pytest.approx([1] * 3, abs=1e-4)


@pytest.mark.parametrize(
    "arguments",
    [
        (*TENSOR, "--mean", "0.4", "0.5", "0.6"),
        (*TENSOR, "--mean", "0.4,", "0.5,", "0.6"),
        (*TENSOR, "--mean", "0.4;0.5;0.6"),
        ("stats", "cat.png", "--percentiles", 5, 95),
    ],
)
def test_a_list_without_its_commas_says_how_to_write_one(pixfuse, arguments):
    assert "has commas and no spaces" in pixfuse.error(*arguments)


def test_a_file_may_be_named_by_a_number(pixfuse):
    os.rename("cat.png", "95")
    assert pixfuse.json("stats", "95")["images"] == 1


def test_an_outputs_extension_may_be_in_capitals(pixfuse):
    pixfuse.json("stats", "cat.png", "--rows", "ROWS.CSV", "--plot", "PLOT.PNG")
    assert Path("ROWS.CSV").read_text().startswith("path,page,")
    assert Image.open("PLOT.PNG").format == "PNG"


@pytest.mark.parametrize(("read", "written"), [("cat.png", "link.png"), ("link.png", "cat.png")])
@pytest.mark.parametrize(
    "command", ["stats {} --plot {}", "tensor {} -o a.npy --size 8 --preview {}", "compare {0} {0} --heatmap {1}"]
)
def test_an_input_is_not_overwritten_through_a_link(pixfuse, command, read, written):
    before = Path("cat.png").read_bytes()
    Path("link.png").symlink_to("cat.png")
    assert f"'{written}' is an input" in pixfuse.error(*command.format(read, written).split())
    assert Path("cat.png").read_bytes() == before


def test_an_error_speaks_of_the_file_and_not_of_the_librarys_function(pixfuse):
    assert pixfuse.error("stats", "absent") == "pixfuse: 'absent' cannot be read: No such file or directory\n"
