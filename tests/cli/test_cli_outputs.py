"""What a run may replace: not the user's files, not good results with empty ones, and not another run's."""

import json
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

TENSOR = "tensor", "d", "--size", 8


@pytest.fixture(autouse=True)
def pictures(pixfuse, cat):
    Path("d").mkdir()
    for index in range(6):
        Image.fromarray(cat // (index + 1)).save(f"d/{index}.png")


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "arguments",
    [
        ("stats", "--plot", "d/0.png", "d/1.png", "d/2.png"),
        ("stats", "d", "--plot", "d/0.png"),
        ("stats", "d", "--plot", "link.png"),
        ("stats", "d", "--plot", "photo.jpg"),
        ("stats", "d", "--plot", "d/preview.png"),
        ("stats", "d", "--rows", "labels.csv"),
        ("stats", "d", "--rows", "labels.jsonl"),
        ("stats", "d", "--summary", "labels.jsonl"),
        ("merge", "s.json", "--plot", "d/0.png"),
        ("merge", "s.json", "-o", "labels.jsonl"),
        ("merge", "s.json", "-o", "./s.json"),
        ("tensor", "--size", 8, "-o", "b.npy", "--preview", "d/0.png", "d/1.png"),
        (*TENSOR, "-o", "b.npy", "--preview", "d/0.png"),
        (*TENSOR, "-o", "batch.npy"),
        ("compare", "d/1.png", "d/1.png", "--heatmap", "d/0.png"),
        ("compare", "d", "d", "--report", "index.html"),
    ],
    ids=lambda arguments: " ".join(map(str, arguments)),
)
def test_a_file_of_the_users_is_replaced_only_by_force(pixfuse, cat, arguments):
    Path("link.png").symlink_to("d/0.png")
    Image.fromarray(cat).save("photo.jpg")
    Path("labels.csv").write_text("path,label\nd/0.png,cat\n")
    Path("labels.jsonl").write_text('{"path":"d/0.png","label":"cat"}\n')
    Path("index.html").write_text("<!DOCTYPE html>\n<title>My page</title>\n")
    np.save("batch.npy", np.zeros((6, 3, 8, 8), "float32"))
    pixfuse.json("tensor", "photo.jpg", "--size", 8, "-o", "other.npy", "--preview", "d/preview.png")
    pixfuse.json("stats", "d", "--summary", "s.json")
    before = contents()
    assert "--force" in pixfuse.error(*arguments)
    assert contents() == before
    pixfuse.json(*arguments, "--force")


@pytest.mark.parametrize(
    ("picture", "rows"), [("png", "csv"), ("jpg", "jsonl"), ("webp", "csv"), ("tif", "csv"), ("ppm", "csv")]
)
def test_a_run_replaces_an_empty_file_and_its_own_earlier_ones(pixfuse, picture, rows):
    drawn = Path(f"d/drawn.{picture}")
    drawn.touch()
    for _ in range(2):
        outputs = "--plot", drawn, "--rows", f"d/rows.{rows}", "--summary", "s.json"
        assert pixfuse.json("stats", *Path("d").iterdir(), *outputs)["images"] == 6
        assert pixfuse.json("merge", "s.json", "-o", "all.json", "--plot", drawn)["images"] == 6
    drawn.unlink()
    for _ in range(2):
        assert pixfuse.json(*TENSOR, "-o", "d/batch.npy", "--preview", drawn)["shape"][0] == 6


def test_merge_does_not_replace_a_summary_that_its_inputs_lack(pixfuse):
    count = 12
    parts = [f"part{index}.json" for index in range(count)]
    images = [
        pixfuse.json("stats", "d", "--shard", f"{i}/{count}", "--summary", parts[i])["images"] for i in range(count)
    ]
    before = contents()
    for victim in (parts[images.index(0)], parts[images.index(max(images))]):
        assert "--force" in pixfuse.error("merge", "-o", victim, *(part for part in parts if part != victim))
    assert contents() == before
    pixfuse.json("merge", *parts[:3], "-o", "all.json", status=1)
    assert pixfuse.json("merge", *parts, "-o", "all.json")["images"] == 6


def test_merge_does_not_replace_a_summary_of_other_arrays(pixfuse):
    px = pytest.importorskip("pixfuse")
    for index in range(3):
        summary = px.Summary()
        summary.add(np.full((4, 4), index, "uint8"))
        summary.save(f"part{index}.json")
    assert "'part0.json' holds totals" in pixfuse.error("merge", "-o", "part0.json", "part1.json", "part2.json")
    for _ in range(2):
        assert pixfuse.json("merge", "part0.json", "part1.json", "part2.json", "-o", "all.json")["mean"] == [1]


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (("typo.png",), 2),
        (("typo", "d"), 2),
        (("empty",), 2),
        (("d", "--mask", "small.png"), 1),
        (("d", "--mask", "black.png"), 2),
        (("d", "--page", 3), 1),
        (("d", "--max-pixels", 1), 1),
        (("empty", "--shard", "0/2"), 2),
    ],
    ids=str,
)
@pytest.mark.parametrize(
    "outputs", [("--rows", "rows.csv"), ("--summary", "s.json"), ("--rows", "r.jsonl", "--summary", "s")]
)
def test_a_run_that_counts_nothing_replaces_nothing(pixfuse, cat, arguments, status, outputs):
    Path("empty").mkdir()
    Image.fromarray(cat[:9]).save("small.png")
    Image.fromarray(cat * 0).save("black.png")
    pixfuse.json("stats", "d", *outputs, "--plot", "plot.png")
    before = contents()
    assert pixfuse.run("stats", *arguments, *outputs, "--plot", "plot.png").returncode == status
    assert contents() == before


def test_a_first_run_saves_its_failures_and_the_rows_of_images_with_no_pixels(pixfuse, cat):
    outputs = "--summary", "s.json", "--rows", "rows.csv"
    for _ in range(2):
        pixfuse.json("stats", "d", "--max-pixels", 1, *outputs, status=1)
        assert len(pixfuse.json("merge", "s.json", status=1)["failed"]) == 6
    Image.fromarray(cat * 0).save("black.png")
    pixfuse.json("stats", "d", "--mask", "black.png", *outputs)
    assert len(Path("rows.csv").read_text().splitlines()) == 7


@pytest.mark.parametrize("started", ["rows.csv", "s.json"])
def test_a_second_run_with_the_same_summary_or_rows_is_refused(pixfuse, long_folder, started):
    pixfuse.json("stats", "d", "--summary", "other.json")
    Path("link.json").symlink_to("s.json")
    command = [pixfuse.program, "stats", "long", "--summary", "s.json", "--rows", "rows.csv", "--threads", "1"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as first:
        while first.poll() is None and not Path(started).exists():
            time.sleep(0.002)
        first.send_signal(signal.SIGSTOP)
        try:
            for second in (
                ("stats", "d", "--rows", "./rows.csv"),
                ("stats", "d", "--summary", "s.json", "--resume"),
                ("stats", "d", "--summary", "link.json", "--force"),
                ("merge", "other.json", "-o", "s.json", "--force"),
            ):
                assert "is in use by another run" in pixfuse.error(*second)
            pixfuse.json("stats", "d", "--summary", "other.json", "--rows", "other.csv")
        finally:
            first.send_signal(signal.SIGCONT)
    assert first.returncode == 0
    assert len(json.loads(Path("s.json").read_text())["files"]["counted"]) == long_folder
    assert len(Path("rows.csv").read_text().splitlines()) == long_folder + 1
    shutil.rmtree("long")
    assert not list(Path().glob(".*"))
