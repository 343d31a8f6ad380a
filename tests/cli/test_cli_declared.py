"""`stats` and `tensor` honour what a file says that its samples mean."""

import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image


def save_pgm(name, pixels, maximum):
    height, width = pixels.shape
    samples = pixels.astype(">u2" if maximum > 255 else "u1")
    Path(name).write_bytes(f"P5 {width} {height} {maximum}\n".encode() + samples.tobytes())
    return name


def only_row():
    return json.loads(Path("rows.jsonl").read_text())


@pytest.mark.parametrize(("dtype", "no_data"), [("int16", -9999), ("float32", -9999), ("float32", np.nan)])
def test_no_data_is_left_out_of_the_totals_and_the_rows(pixfuse, device, cat, dtype, no_data):
    heights, known, lit = cat[..., 0].astype(dtype), cat[..., 1] > 60, cat[..., 2] > 50
    stored = np.where(known, heights, no_data).astype(dtype)
    tifffile.imwrite("a.tif", stored, extratags=[(42113, "s", 0, str(no_data))])
    Image.fromarray(lit).save("lit.png")
    g = np.where(known, heights, np.nan).astype(float)
    laplacian = g[:-2, 1:-1] + g[2:, 1:-1] + g[1:-1, :-2] + g[1:-1, 2:] - 4 * g[1:-1, 1:-1]
    for option, mask in (((), np.ones_like(lit)), (("--mask", "lit.png"), lit)):
        report = pixfuse.json("stats", "a.tif", "--rows", "rows.jsonl", "--device", device, *option)
        samples, row = g[known & mask], only_row()
        assert report["pixels"] == row["pixels"] == len(samples)
        assert [*report["mean"], row["mean"]] == pytest.approx([samples.mean()] * 2, rel=1e-12)
        assert report["percentiles"]["1"] == pytest.approx([np.percentile(samples, 1)], rel=1e-12)
        assert row["sharpness"] == pytest.approx(np.nanvar(laplacian[mask[1:-1, 1:-1]]), rel=1e-9)


@pytest.mark.parametrize("maximum", [100, 1023])
def test_a_declared_maximum_is_1_on_the_unit_scale(pixfuse, cat, maximum):
    grey = np.minimum(cat[..., 0].astype(int) * maximum // 200, maximum)
    report = pixfuse.json("stats", save_pgm("a.pgm", grey, maximum), "--rows", "rows.jsonl", "--summary", "a.json")
    assert (report["max"], report["depths"][0]["full_scale"]) == ([maximum], maximum)
    assert only_row()["clipped"] == pytest.approx(np.isin(grey, [0, maximum]).mean(), rel=1e-12)
    pixfuse.json("stats", save_pgm("b.pgm", cat[..., 1], 255), "--summary", "b.json")
    both = np.stack([grey / maximum, cat[..., 1] / 255])
    unit = pixfuse.json("merge", "a.json", "b.json")["unit"]
    assert [*unit["mean"], *unit["std"]] == pytest.approx([both.mean(), both.std()], rel=1e-10)

    pixfuse.json("tensor", "a.pgm", "b.pgm", "-o", "b.npy", "--size", "131x173", "--gray", "--preview", "seen.png")
    np.testing.assert_allclose(np.load("b.npy")[:, 0], both, atol=1e-6)
    np.testing.assert_allclose(Image.open("seen.png"), np.hstack(both) * 255, atol=0.501)


def test_a_data_range_that_is_given_overrides_a_declared_one(pixfuse):
    save_pgm("a.pgm", np.full((2, 2), 500), 1023)
    assert pixfuse.json("stats", "a.pgm", "--data-range", 1000)["unit"]["mean"] == [0.5]
    pixfuse.json("tensor", "a.pgm", "-o", "b.npy", "--size", 2, "--data-range", 1000)
    np.testing.assert_allclose(np.load("b.npy"), 0.5, atol=1e-7)


@pytest.mark.parametrize("count", [2, 4])
def test_a_last_channel_that_is_not_alpha_is_measured_and_never_dropped(pixfuse, cat, count):
    bands = np.dstack([cat, 255 - cat])[..., :count]
    options = {"photometric": "minisblack", "planarconfig": "contig", "extrasamples": ["unspecified"] * (count - 1)}
    tifffile.imwrite("bands.tif", bands, **options)
    assert b"alpha" not in pixfuse.run("stats", "bands.tif", "--rows", "rows.jsonl").stdout
    assert only_row()["mean"] == pytest.approx(bands.mean(), rel=1e-12)
    Image.fromarray(cat).save("cat.png")
    pixfuse.json("stats", "bands.tif", "cat.png", "--summary", "s.json")
    report = pixfuse.json("merge", "s.json")
    assert ([depth["channels"] for depth in report["depths"]], report["unit"]) == ([3, count], None)
    assert "not grey or RGB" in pixfuse.error("tensor", "bands.tif", "-o", "b.npy", "--size", 8)


def test_indices_and_colours_of_a_palette_are_not_totalled_together(pixfuse, cat):
    labels = Image.fromarray(cat).quantize(5)
    labels.save("a.png")
    report = pixfuse.json("stats", "a.png", "--palette-indices", "--summary", "s.json")
    assert report["mean"] == pytest.approx([np.asarray(labels).mean()], rel=1e-12)
    assert "palettes as indices" in pixfuse.error("stats", "a.png", "--summary", "s.json", "--resume")
