"""Saved summaries: shards, merging, and resuming after a kill, a full disk or a change to the files."""

import json
import os
import resource
import shutil
import signal
import subprocess
import time
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

RESUME = "--summary", "s.json", "--resume"


def saved(name="s.json"):
    return json.loads(Path(name).read_text())


def add_odd_files(folder, cat):
    Image.fromarray(cat[..., 0].astype(np.uint16) * 200).save(f"{folder}/deep.png")
    for index in range(6):
        tifffile.imwrite(f"{folder}/real{index}.tif", cat[..., index % 3] * np.float32(0.3) ** index)
    Path(f"{folder}/broken.jpg").write_bytes(b"\xff\xd8\xff\xe0")


def test_any_thread_count_and_four_merged_shards_give_the_file_of_one_run(pixfuse, photo_folder, cat):
    add_odd_files("train", cat)
    whole = pixfuse.json("stats", "train", "--summary", "one", "--threads", 1, status=1)
    pixfuse.json("stats", "train", "--summary", "many", "--threads", 7, status=1)
    for index in range(4):
        pixfuse.run("stats", "train", "--shard", f"{index}/4", "--summary", index)
        assert saved(str(index))["files"]["counted"]
    assert pixfuse.json("merge", 2, 0, 3, 1, "--summary", "merged", status=1) | {"device": "cpu"} == whole
    assert Path("one").read_text() == Path("many").read_text() == Path("merged").read_text()
    assert b"only shard 0/4, 2/4" in pixfuse.run("merge", 2, 0).stdout


def shard(pixfuse, folder, part):
    name = f"{folder} {part.replace('/', ' of ')}.json"
    pixfuse.json("stats", folder, "--shard", part, "--summary", name, "--resume")
    return name


def test_merge_refuses_a_shard_twice_from_two_mounts_and_fails_without_one(pixfuse, photo_folder):
    shutil.copytree("train", "mount")
    half = shard(pixfuse, "train", "0/2")
    for again in ("0/2", "2/4", "1/3"):
        assert "overlap" in pixfuse.error("merge", half, shard(pixfuse, "mount", again))
    quarters = [shard(pixfuse, "mount", part) for part in ("1/4", "3/4")]
    assert pixfuse.json("merge", half, quarters[0], status=1)["shards"] == ["0/2", "1/4"]
    assert pixfuse.json("merge", half, *quarters) | {"device": "cpu"} == pixfuse.json("stats", "train")


def test_merge_refuses_a_whole_data_set_and_its_like_from_another_mount(pixfuse, photo_folder):
    shutil.copytree("train", "mount")
    pixfuse.json("merge", shard(pixfuse, "train", "0/2"), shard(pixfuse, "train", "1/2"), "-o", "all.json")
    for part in ("0/2", "0/1"):
        assert "two mount points" in pixfuse.error("merge", "all.json", shard(pixfuse, "mount", part))


def test_shards_of_a_folder_that_has_grown_merge_only_after_a_resume(pixfuse, photo_folder):
    first = shard(pixfuse, "train", "0/2")
    shutil.copy("train/text.png", "train/late.png")
    second = shard(pixfuse, "train", "1/2")
    assert "different lists of files" in pixfuse.error("merge", first, second)
    Path("train/job.out").write_text("a log")
    assert pixfuse.json("merge", shard(pixfuse, "train", "0/2"), second)["images"] == 7


def test_data_sets_with_the_same_names_and_sizes_merge_only_when_whole(pixfuse):
    for value, folder in enumerate("ab"):
        Path(folder).mkdir()
        for index in range(20):
            Image.fromarray(np.full((4, 4), value, "uint8")).save(f"{folder}/{index}.bmp")
    a0, b0, a1, b1 = (shard(pixfuse, folder, part) for part in ("0/2", "1/2") for folder in "ab")
    assert "different lists of files" in pixfuse.error("merge", a0, b1)
    report = pixfuse.json("merge", a0, b0, a1, b1)
    assert (report["images"], report["mean"][0], report["shards"]) == (40, 0.5, [])


def test_a_files_shard_depends_on_neither_the_mount_point_nor_the_other_files(pixfuse, photo_folder):
    def names(folder):
        pixfuse.json("stats", folder, "--shard", "1/2", "--summary", "s.json")
        return {Path(path).name for path, _, _ in saved()["files"]["counted"]}

    before = names("train")
    shutil.copytree("train", "mnt/other")
    shutil.copy("train/chelsea.png", "mnt/other/a new one.png")
    assert names(Path("mnt/other").resolve()) - {"a new one.png"} == before != set()


def test_an_empty_shard_is_fine(pixfuse, cat):
    Image.fromarray(cat).save("a.png")
    counts = [pixfuse.json("stats", "a.png", "--shard", f"{i}/2", "--summary", i)["images"] for i in range(2)]
    assert (sorted(counts), pixfuse.json("merge", 0, 1)["images"]) == ([0, 1], 1)


def test_merge_refuses_summaries_that_overlap_or_measured_different_things(pixfuse, photo_folder):
    pixfuse.json("stats", "train", "--summary", "all")
    pixfuse.json("stats", Path("train/launch").resolve(), "--summary", "part")
    pixfuse.json("stats", "train/chelsea.png", "--page", 0, "--summary", "paged")
    message = pixfuse.error("merge", "all", "part", "--summary", "merged")
    assert all(words in message for words in ("'part'", "overlap: both counted 2", "logo.png"))
    assert "given twice" in pixfuse.error("merge", "all", "./all")
    assert "every page, and the other page 0" in pixfuse.error("merge", "part", "paged")
    assert not Path("merged").exists()


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_run_that_is_killed_and_resumed_gives_the_files_of_one_run(pixfuse, long_folder, cat, stop):
    add_odd_files("long", cat)
    arguments = "stats", "long", "--rows", "rows.csv", "--summary", "s.json"
    pixfuse.json(*arguments, status=1)
    expected = {name: Path(name).read_text() for name in ("s.json", "rows.csv")}
    Path("s.json").unlink()

    with subprocess.Popen([pixfuse.program, *arguments, "--threads", "1"], stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not (Path("s.json").exists() and saved()["files"]["counted"]):
            time.sleep(0.005)
        time.sleep(0.05)
        process.send_signal(stop)
    assert process.returncode == -stop
    partial = pixfuse.json("merge", "s.json", status=1)
    assert 0 < partial["images"] < long_folder
    assert partial["pending"] > 0
    assert "add --resume" in pixfuse.error(*arguments)

    for _ in range(2):
        pixfuse.json(*arguments, "--resume", status=1)
        assert {name: Path(name).read_text() for name in expected} == expected


def test_resume_counts_new_and_mended_files_and_none_twice(pixfuse, photo_folder, cat):
    Path("train/late.png").touch()
    assert pixfuse.json("stats", "train", *RESUME, status=1)["images"] == 6
    for name in ("train/late.png", "train/a.png"):
        Image.fromarray(cat).save(name)
    Path("alias").symlink_to("train")
    assert pixfuse.json("stats", Path.cwd() / "alias", *RESUME) == pixfuse.json("stats", "train")
    Path("train").rename("moved")
    assert pixfuse.json("stats", "moved", *RESUME) == pixfuse.json("stats", "moved")


def test_resume_stops_at_what_may_be_a_copy_and_at_files_that_have_changed_or_gone(pixfuse, photo_folder):
    pixfuse.json("stats", "train", *RESUME)
    Path("train/chelsea.png").rename("train/launch/chelsea.png")
    os.utime("train/launch/chelsea.png", (1, 1))
    assert "may be a copy of" in pixfuse.error("stats", "train", *RESUME)
    Path("train/launch/chelsea.png").unlink()
    assert "chelsea.png' has gone since it was counted" in pixfuse.error("stats", "train", *RESUME)
    Path("train/camera.png").write_bytes(b"other")
    assert "camera.png' has changed since it was counted" in pixfuse.error("stats", "train", *RESUME)
    done = pixfuse.run("stats", "train", *RESUME, "--force")
    assert (done.returncode, done.stdout[:8]) == (0, b"6 images")
    assert b"2 counted file(s)" in done.stderr


def test_resume_refuses_other_settings_and_missing_rows(pixfuse, photo_folder):
    pixfuse.json("stats", "train", *RESUME, "--rows", "rows.csv")
    assert "would count every page under a mask" in pixfuse.error("stats", "train", *RESUME, "--mask", "train/text.png")
    assert "lacks the rows" in pixfuse.error("stats", "train", *RESUME, "--rows", "other.csv")
    os.truncate("rows.csv", 200)
    assert "lacks the rows" in pixfuse.error("stats", "train", *RESUME, "--rows", "rows.csv")


@pytest.mark.parametrize(("rows", "limit"), [((), 5000), (("--rows", "rows.csv"), 700)])
def test_a_full_disk_leaves_the_last_good_summary(pixfuse, photo_folder, rows, limit):
    pixfuse.json("stats", "train/launch", *RESUME, *rows)
    before, files = Path("s.json").read_text(), set(Path().iterdir())

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    assert "cannot be written: File too large" in pixfuse.error("stats", "train", *RESUME, *rows, preexec_fn=fill_disk)
    assert (Path("s.json").read_text(), set(Path().iterdir())) == (before, files)
    assert pixfuse.json("stats", "train", *RESUME, *rows) == pixfuse.json("stats", "train")
    if rows:
        assert [line.count('"train/') for line in Path("rows.csv").read_text().splitlines()] == [0] + [1] * 6


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda text: text[:-99], "is damaged"),
        (lambda text: text.replace("rocket", "pocket"), "is damaged"),
        (lambda text: text.replace('"version": 2', '"version": 3'), "is a summary of version 3"),
        (lambda _: '{"mean": [1]}', "is not a pixfuse summary"),
    ],
)
def test_a_damaged_or_newer_summary_is_refused_by_name_and_kept(pixfuse, photo_folder, spoil, words):
    pixfuse.json("stats", "train", *RESUME)
    text = spoil(Path("s.json").read_text())
    Path("s.json").write_text(text)
    for arguments in (("merge", "s.json"), ("stats", "train", *RESUME), ("stats", "train", *RESUME[:2])):
        assert f"'s.json' {words}" in pixfuse.error(*arguments)
    assert Path("s.json").read_text() == text
    assert "'absent' cannot be read: No such file" in pixfuse.error("merge", "absent")


def test_a_summary_of_version_1_still_opens(pixfuse):
    report = pixfuse.json("merge", Path(__file__).parents[1] / "data/summary-v1.json", status=1)
    assert (report["images"], report["ignored"], report["shards"]) == (6, 1, ["0/2"])
    assert report["depths"][0]["mean"] == pytest.approx([476 / 6, 377 / 6, 328 / 6])
    assert report["failed"] == [{"path": "data/empty.jpg", "error": "'data/empty.jpg' is empty"}]


def test_a_summary_of_version_1_is_resumed(pixfuse):
    shutil.copy(Path(__file__).parents[1] / "data/summary-v1-floats.json", "s.json")
    kelvin = np.float32(293 + np.arange(1200) * 37 % 1200 / 300).reshape(30, 40)
    assert "293 295 297 The percentiles rest on a summary of version 1" in " ".join(
        pixfuse.run("merge", "s.json").stdout.decode().split()
    )
    Path("moved").mkdir()
    for name, pixels in (("kelvin.tif", kelvin), ("new.tif", kelvin + 10)):
        tifffile.imwrite(f"moved/{name}", pixels)
        os.utime(f"moved/{name}", (1700000000, 1700000000))
    text = saved() | {"files": saved()["files"] | {"counted": saved()["files"]["counted"][1:2]}}
    text["files"]["counted"][0][1] = Path("moved/kelvin.tif").stat().st_size
    del text["checksum"]
    Path("s.json").write_text(json.dumps(text))
    group = pixfuse.json("stats", "moved", *RESUME)["groups"][1]
    both = np.stack([kelvin, kelvin + 10]).astype(float)
    assert (saved()["version"], group["images"]) == (2, 2)
    assert [*group["mean"], *group["std"]] == pytest.approx([both.mean(), both.std()], rel=1e-10)
    assert group["percentiles"]["99"] == pytest.approx([np.percentile(both, 99)], rel=1e-12)


@pytest.mark.parametrize(
    ("dtype", "centre", "sigma"), [("f4", 295, 0.2), ("f4", 0, 1), ("f8", 1e9, 0.2), ("i4", 2e9, 1e6)]
)
def test_percentiles_are_printed_to_their_precision(pixfuse, device, dtype, centre, sigma):
    samples = np.random.default_rng(0).normal(centre, sigma, (700, 700)).astype(dtype)
    tifffile.imwrite("a.tif", samples)
    report = pixfuse.json("stats", "a.tif", "--device", device)
    printed = pixfuse.run("stats", "a.tif", "--device", device).stdout.decode().splitlines()[2].split()[-3:]
    for percent, text in zip(("1", "50", "99"), printed, strict=True):
        expected = np.percentile(samples.astype(float), float(percent))
        [value], [error] = report["percentiles"][percent], report["percentile_errors"][percent]
        assert abs(value - expected) <= error + 1e-15 * abs(expected)
        assert abs(float(text) - expected) < 0.01 * sigma
        assert 10.0 ** Decimal(text).normalize().as_tuple().exponent > error / 2


def test_python_and_the_command_line_share_totals_and_files(pixfuse, photo_folder):
    px = pytest.importorskip("pixfuse")
    summary = px.Summary()
    for path in photo_folder:
        summary.add(np.asarray(Image.open(path)))
    summary.save("arrays.json")
    report = pixfuse.json("stats", "train", *RESUME)
    assert saved("arrays.json")["groups"] == saved()["groups"]
    assert px.Summary.load("s.json").std.tolist() == pixfuse.json("merge", "arrays.json")["std"] == report["std"]
    assert "cannot be resumed" in pixfuse.error("stats", "train", "--summary", "arrays.json", "--resume")
