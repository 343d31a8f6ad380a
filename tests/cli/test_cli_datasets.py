"""`stats` over folders and lists: its figures, what it skips, and what it writes."""

import csv
import json
import os
import pty
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image


def save(name, pixels):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(name, "PNG")
    return name


def dots(*names):
    """Files of one pixel whose values are 1, 2, 4 and so on, so that a sum shows which were counted."""
    for index, name in enumerate(names):
        save(name, np.uint8([[1 << index]]))


def total(report):
    return round(report["mean"][0] * report["pixels"])


def rgb_samples(path):
    pixels = np.atleast_3d(np.asarray(Image.open(path)))
    return pixels[..., [0, 1, 2] if pixels.shape[2] > 2 else [0, 0, 0]].reshape(-1, 3)


def assert_figures(report, samples):
    assert report["pixels"] == len(samples)
    assert report["mean"] == pytest.approx(samples.mean(0), rel=1e-12)
    assert report["std"] == pytest.approx(samples.std(0), rel=1e-9)
    assert (report["min"], report["max"]) == (samples.min(0).tolist(), samples.max(0).tolist())
    for percent, values in report["percentiles"].items():
        assert values == pytest.approx(np.percentile(samples, float(percent), axis=0), rel=1e-9)


def test_a_mixed_folder_of_photos_gives_numpys_figures_over_all_pixels(pixfuse, device, photo_folder):
    samples = np.concatenate([rgb_samples(path) for path in photo_folder])
    report = pixfuse.json("stats", "train", "--device", device, "--percentiles", "0.1,50,99.5")
    assert (report["images"], report["ignored"], report["failed"]) == (len(photo_folder), 1, [])
    assert [(group["channels"], group["images"]) for group in report["groups"]] == [(1, 2), (3, 3), (4, 1)]
    assert list(report["percentiles"]) == ["0.1", "50", "99.5"]
    assert_figures(report, samples)
    assert report["unit"]["mean"] == pytest.approx(samples.mean(0) / 255, rel=1e-12)
    assert report["unit"]["std"] == pytest.approx(samples.std(0) / 255, rel=1e-9)


@pytest.mark.parametrize(("option", "scale"), [((), 65535), (("--data-range", 4095), 4095)])
def test_several_depths_are_each_reported_and_pooled_only_on_the_unit_scale(pixfuse, cat, option, scale):
    deep = cat[:50, :, 1].astype(np.uint16) * 16
    arguments = "stats", save("a.png", cat), save("b.png", deep), *option
    report = pixfuse.json(*arguments)
    assert [report[key] for key in ("mean", "std", "min", "max", "dtype")] == [None] * 5
    assert [depth["full_scale"] for depth in report["depths"]] == [255, scale]
    assert_figures(report["depths"][0], cat.reshape(-1, 3))
    assert_figures(report["depths"][1], deep.reshape(-1, 1))
    samples = np.concatenate([cat.reshape(-1, 3) / 255, rgb_samples("b.png") / scale])
    text = pixfuse.run(*arguments).stdout.decode()
    for name, expected in (("mean", samples.mean(0)), ("std", samples.std(0))):
        assert report["unit"][name] == pytest.approx(expected, rel=1e-10)
        assert json.loads(re.search(rf"{name} = (.*)", text)[1]) == pytest.approx(expected, rel=1e-5)
    assert ("--data-range says" in text) == (not option)


def test_bad_images_are_listed_with_their_causes_and_skipped(pixfuse, cat):
    whole = Path(save("d/good.png", cat)).read_bytes()
    save("d/huge.png", np.zeros((400, 400), np.uint8))
    Path("d/cut.png").write_bytes(whole[:5000])
    Path("d/cut without an extension").write_bytes(whole[:5000])
    Path("d/broken.png").write_bytes(whole[:5000] + bytes(300) + whole[5300:])
    Path("d/empty.JPG").touch()
    Path("d/page.jpg").write_text("<html>404</html>")
    Path("d/phone.heic").write_bytes(b"\0\0\0\x18ftypheic")
    Path("d/gone.jpg").symlink_to("nowhere")
    Path("d/self.jpg").symlink_to("self.jpg")
    causes = {
        "broken.png": "damaged",
        "cut without an extension": "truncated",
        "cut.png": "truncated",
        "empty.JPG": "is empty",
        "gone.jpg": "No such file",
        "huge.png": "the limit is 100000",
        "page.jpg": "not an image",
        "phone.heic": "not an image in a format that can be read",
        "self.jpg": "symbolic links",
    }
    report = pixfuse.json("stats", "d", "--max-pixels", 100_000, status=1)
    assert [failure["path"] for failure in report["failed"]] == [f"d/{name}" for name in causes]
    assert all(cause in failure["error"] for cause, failure in zip(causes.values(), report["failed"], strict=True))
    assert_figures(report, cat.reshape(-1, 3))
    done = pixfuse.run("stats", "d")
    assert (done.returncode, b"  'd/cut.png' is truncated\n" in done.stdout) == (1, True)


def test_a_file_or_folder_without_permission_is_listed(pixfuse):
    dots("d/a.png", "d/b.png", "d/locked/c.png")
    command = [pixfuse.program, "stats", "d", "--json", "--summary", "s.json", "--resume"]
    if os.geteuid() == 0:
        command = ["setpriv", "--bounding-set=-dac_override,-dac_read_search", *command]
        if not shutil.which("setpriv") or subprocess.run([*command[:2], "true"], check=False).returncode:
            pytest.skip("root reads everything, and cannot give that up here")
    for name in ("d/b.png", "d/locked"):
        Path(name).chmod(0)
    report = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
    for name in ("d/b.png", "d/locked"):
        Path(name).chmod(0o700)
    assert [(f["path"], "Permission denied" in f["error"]) for f in report["failed"]] == [
        ("d/b.png", True),
        ("d/locked", True),
    ]
    assert total(json.loads(subprocess.run(command, capture_output=True, check=True).stdout)) == 7


def test_files_that_are_not_images_are_counted_as_ignored(pixfuse):
    dots("d/a.png", "d/3f2a9c", "d/a.png.bak", "d/.ipynb_checkpoints/a.png")
    Path("d/a.txt").write_text("P1 0.5 0.5 0.1 0.1\n")
    Path("d/Thumbs.db").write_bytes(b"\xd0\xcf\x11\xe0" + bytes(99))
    Path("d/._a.jpg").write_bytes(b"\0\5\x16\7" + bytes(99))
    Path("d/_SUCCESS").touch()
    os.mkfifo("d/pipe.png")
    report = pixfuse.json("stats", "d")
    assert (total(report), report["ignored"]) == (7, 6)


def test_link_loops_end_and_no_folder_or_name_counts_twice(pixfuse):
    dots("d/a.png", "d/sub/b.png", "elsewhere/c.png", "beside.png")
    links = {"d/sub/up": "..", "d/here": ".", "d/above": "..", "d/twin": "sub", "d/out": "../elsewhere"}
    for link, target in {**links, "elsewhere/back": "../d", "d/knot": "knot"}.items():
        Path(link).symlink_to(target)
    assert total(pixfuse.json("stats", "d")) == 7
    assert total(pixfuse.json("stats", "d/", "./d/sub", Path("d/a.png").resolve(), "d/twin/b.png", "d")) == 7


@pytest.mark.parametrize(
    "text",
    [
        "a.png\nd/größe 1.png\n",
        "a.png\nd/größe 1.png",
        "\ufeffa.png\r\n\r\n \r\nd/größe 1.png\r\n",
        "  a.png \nd/größe 1.png\t\n",
        "a.png\rd/größe 1.png\r",
        "./a.png\0d/größe 1.png\0",
        "a.png\nd\n./a.png\nd/größe 1.png\n",
    ],
)
def test_a_list_of_names_reads_however_its_lines_end(pixfuse, text):
    dots("a.png", "d/größe 1.png", "left out.png")
    Path("list").write_bytes(text.encode())
    assert total(pixfuse.json("stats", "--files-from", "list")) == 3
    assert total(pixfuse.json("stats", "left out.png", "--files-from", "-", input=text.encode())) == 7


def test_space_around_a_listed_name_stays_if_there_is_such_a_file(pixfuse):
    dots("a.png", "a.png ")
    assert total(pixfuse.json("stats", "--files-from", "-", input=b"a.png \n")) == 2


def test_a_line_that_names_no_file_is_a_failure(pixfuse):
    dots("a.png")
    report = pixfuse.json("stats", "--files-from", "-", input=b"a.png\na.png 3\nb.txt\n", status=1)
    assert [failure["path"] for failure in report["failed"]] == ["a.png 3", "b.txt"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((), "needs a PATH"),
        (("d", "absent"), "'absent' cannot be read: No such file"),
        (("empty",), "found no images"),
        (("--files-from", "absent"), "'absent' cannot be read: No such file"),
        (("--files-from", "d"), "'d' cannot be read: Is a directory"),
        (("--files-from", "wide"), "UTF-16"),
        (("d", "--resume"), "--summary"),
        *[(("d", "--shard", shard), "--shard") for shard in ("4/4", "-1/4", "1", "0/0", "/2", "0/2x")],
        *[(("d", "--percentiles", percent), "--percentiles") for percent in ("101", "5,nan")],
        (("d", "--threads", "0"), "--threads"),
        (("d", "--rows", "rows.xls"), ".csv or .jsonl"),
        (("d", "--plot", "absent/p.png"), "cannot be written: No such file"),
        (("d/a.png", "--plot", "./d/a.png"), "is an input"),
        (("d", "--summary", "d/a.png"), "left as it is"),
    ],
)
def test_bad_arguments_are_an_error_and_nothing_is_lost(pixfuse, arguments, words):
    dots("d/a.png")
    Path("empty").mkdir()
    Path("wide").write_text("d/a.png\n", "utf-16")
    assert words in pixfuse.error("stats", *arguments)
    assert total(pixfuse.json("stats", "d")) == 1


def test_one_mask_serves_a_folder_and_a_picture_of_another_size_fails(pixfuse, cat):
    for name, pixels in {"a": cat, "b": cat[::-1], "c": cat[:9]}.items():
        save(f"d/{name}.png", pixels)
    mask = cat[..., 0] > 150
    report = pixfuse.json("stats", "d", "--mask", save("d/mask.png", mask), status=1)
    assert_figures(report, np.concatenate([cat[mask], cat[::-1][mask]]))
    assert [(f["path"], "sizes differ" in f["error"]) for f in report["failed"]] == [("d/c.png", True)]


def test_rows_describe_each_image(pixfuse, device, cat):
    bright = np.dstack([np.minimum(cat * 2.0, 255).astype(np.uint8), cat[..., :1] * 0])
    save("d/a.png", bright)
    pages = np.stack([cat[..., 0], cat[..., 2]]).astype(np.uint16) * 257
    tifffile.imwrite("d/b.tif", pages)
    for name in ("rows.jsonl", "rows.csv"):
        pixfuse.json("stats", "d", "--rows", name, "--device", device)
    rows = [json.loads(line) for line in Path("rows.jsonl").read_text().splitlines()]
    assert [(r["path"], r["page"], r["width"], r["height"], r["channels"], r["dtype"]) for r in rows] == [
        ("d/a.png", 0, 173, 131, 4, "u8"),
        ("d/b.tif", 0, 173, 131, 1, "u16"),
        ("d/b.tif", 1, 173, 131, 1, "u16"),
    ]
    greys = [np.rint(bright[..., :3] @ [0.299, 0.587, 0.114]), *pages.astype(float)]
    for row, colour, g in zip(rows, [bright[..., :3], *pages], greys, strict=True):
        clipped = np.isin(colour, [0, np.iinfo(colour.dtype).max]).mean()
        expected = [colour.mean(), colour.std(), colour.min(), colour.max(), clipped]
        assert [row[key] for key in ("mean", "std", "min", "max", "clipped")] == pytest.approx(expected, rel=1e-10)
        laplacian = g[:-2, 1:-1] + g[2:, 1:-1] + g[1:-1, :-2] + g[1:-1, 2:] - 4 * g[1:-1, 1:-1]
        assert row["sharpness"] == pytest.approx(laplacian.var(), rel=1e-3)
    assert rows[0]["channel_std"] == pytest.approx(bright.std((0, 1)))
    with Path("rows.csv").open(newline="") as file:
        cells = list(csv.DictReader(file))
    assert [{k: v if k in ("path", "dtype") else json.loads(v) for k, v in row.items()} for row in cells] == rows


def test_file_names_stay_text_in_rows_and_summaries(pixfuse):
    names = ['=HYPERLINK("x").png', "-1+2.png", "007", "@a.png", 'a,"b"\n\\.png', "größe 100%.png", "\udcff.png"]
    dots(*names)
    for rows in ("rows.jsonl", "rows.csv"):
        pixfuse.json(
            "stats", "--files-from", "-", "--rows", rows, "--summary", "s", input=os.fsencode("\0".join(names))
        )
    shown = sorted(name.replace("\udcff", "\ufffd") for name in names)
    assert [json.loads(line)["path"] for line in Path("rows.jsonl").read_text().splitlines()] == shown
    with Path("rows.csv").open(newline="") as file:
        cells = [row["path"] for row in csv.DictReader(file)]
    assert cells == [f"./{name}" if name[0] in "=-@" else name for name in shown]
    assert len(json.loads(Path("s").read_text())["files"]["counted"]) == len(names)
    assert total(pixfuse.json("stats", ".", "--summary", "s", "--resume")) == 127


def test_the_plot_shows_each_channel_where_its_samples_are(pixfuse):
    save("d/a.png", np.full((9, 9, 3), (30, 128, 220), np.uint8))
    tifffile.imwrite("d/b.tif", np.float32([[np.nan, -1, 3, np.inf]]))
    for _ in range(2):
        assert pixfuse.json("stats", "d", "--plot", "d/plot.png")["images"] == 2
    plot = np.asarray(Image.open("d/plot.png")).astype(int)
    assert plot.shape == (2 * 448, 1152, 3)
    line = plot[200]
    peaks = [np.argmax(2 * line[:, c] - np.delete(line, c, 1).sum(1)) for c in range(3)]
    assert [(peak - 64) // 4 for peak in peaks] == pytest.approx([30, 128, 220], abs=1)


def test_progress_shows_on_a_terminal_and_is_erased(pixfuse, long_folder):
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [pixfuse.program, "stats", "long", "--threads", "1"], stderr=theirs, stdout=theirs
    ) as process:
        os.close(theirs)
        shown = b""
        while b"0..1 scale" not in shown:
            shown += os.read(ours, 4096)
    os.close(ours)
    assert process.returncode == 0
    assert re.match(
        rb"(\r\d+ of %d files, [\d.]+ a second, \d+:\d\d:\d\d left\033\[K)+\r\033\[K\d+ images" % long_folder, shown
    )


def test_the_manuals_examples_print_what_it_shows(pixfuse, photo_folder):
    manual = (Path(__file__).resolve().parents[2] / "docs/guides/datasets.md").read_text()
    examples = re.findall(r"^\$ (.*)\n((?:(?!\$ |```).*\n)*)", manual, re.MULTILINE)
    assert examples
    Path("train/cut.jpg").write_bytes(Path("train/launch/rocket.jpg").read_bytes()[:9000])
    environment = {**os.environ, "PATH": f"{pixfuse.program.parent}:{os.environ['PATH']}"}
    for command, output in examples:
        done = subprocess.run(f"({command}) 2>&1", shell=True, env=environment, capture_output=True, check=False)
        assert done.stdout.decode().replace(str(Path.cwd()), "/data") == output
