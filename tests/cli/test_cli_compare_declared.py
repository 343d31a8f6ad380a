"""`compare` follows what the files declare: missing data, alpha and the value of white."""

from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image
from tiff_builder import no_data

HOTTEST = (245, 248, 70)


def hottest_in(name):
    return np.argwhere((np.asarray(Image.open(name)) == HOTTEST).all(axis=2)).tolist()


def save_with_mask(name, pixels, valid, **options):
    with tifffile.TiffWriter(name) as writer:
        writer.write(pixels, metadata=None, **options)
        writer.write(pixels[::2, ::2], subfiletype=1, metadata=None)
        writer.write(valid, subfiletype=4, photometric="mask", metadata=None)
        writer.write(valid[::2, ::2], subfiletype=5, photometric="mask", metadata=None)
    return name


@pytest.mark.parametrize(
    ("dtype", "text", "stored"),
    [
        ("uint8", "255", 255),
        ("int16", "-9999.0", -9999),
        ("uint32", "4294967295", 2**32 - 1),
        ("int64", str(1 - 2**63), 1 - 2**63),
        ("float16", "0.1", 0.1),
        ("float32", "nan", np.nan),
        ("float32", "-inf", -np.inf),
        ("float32", "-9999.9", -9999.9),
        ("float32", "-3.40282e+38", np.finfo("float32").min),
        ("float64", "-1.7976931348623157e+308", np.finfo("float64").min),
    ],
)
def test_what_both_files_lack_is_left_out(pixfuse, device, dtype, text, stored):
    a = np.full((2, 20, 30), 7, dtype)
    b = a + 2
    a[:, 15:], b[:, 15:] = stored, 0
    tifffile.imwrite("a.tif", a, **no_data(text))
    tifffile.imwrite("b.tif", b, **no_data(0))
    options = "--tolerance", 2, "--data-range", 100, "--device", device
    reported = pixfuse.json("compare", "a.tif", "b.tif", *options)
    assert [reported[key] for key in ("pixels", "inf", "mse", "missing_in_one")] == [900, 2, 4, 0]
    assert (reported["a"]["min"], reported["a"]["max"], reported["b"]["mean"]) == ([7], [7], [9])
    assert reported["ssim"] == pytest.approx((2 * 7 * 9 + 1) / (49 + 81 + 1), abs=1e-5)


@pytest.mark.parametrize("text", ["-9999", "256", "0.5", "nan", "none", ""])
def test_a_no_data_value_that_no_sample_can_have_leaves_nothing_out(pixfuse, text):
    tifffile.imwrite("a.tif", np.arange(256, dtype=np.uint8)[None], **no_data(text))
    assert pixfuse.json("compare", "a.tif", "a.tif")["pixels"] == 256


def test_data_in_only_one_file_differs_whatever_the_limits(pixfuse, device, cat):
    valid = np.ones(cat.shape[:2], bool)
    valid[:10] = False
    save_with_mask("b.tif", cat * valid[..., None], valid)
    valid[50, 60] = False
    files = "compare", save_with_mask("a.tif", cat, valid), "b.tif", "--device", device
    reported = pixfuse.json(*files, "--tolerance", 255, "--heatmap", "heat.png", "--report", "r.html", status=1)
    assert [reported[key] for key in ("pixels", "differing", "missing_in_one", "inf")] == [121 * 173, 1, 1, 0]
    assert (hottest_in("heat.png"), "<img" in Path("r.html").read_text()) == ([[50, 60]], True)
    assert "only one file" in pixfuse.json(*files, "--min-ssim", 0.5, status=1)["verdict"]
    assert pixfuse.json(*files, "--max-differing", 1)["passed"]
    Image.fromarray(valid).save("mask.png")
    assert pixfuse.json(*files, "--mask", "mask.png")["differing"] == 0


def test_stats_leaves_out_missing_data_too(pixfuse):
    pixels = np.arange(24, dtype=np.int16).reshape(4, 6)
    tifffile.imwrite("a.tif", np.where(pixels > 9, pixels, -9999), **no_data(-9999))
    for name in ("a.tif", save_with_mask("b.tif", pixels, pixels > 9)):
        reported = pixfuse.json("stats", name)
        assert (reported["pixels"], reported["mean"], reported["min"]) == (14, [16.5], [10])


def test_an_internal_mask_turns_with_its_picture(pixfuse):
    pixels = np.arange(72, dtype=np.uint16).reshape(4, 6, 3)
    valid = pixels[..., 0] > 6
    save_with_mask("a.tif", pixels, valid, extratags=[(274, "H", 1, 6, True)])
    save_with_mask("b.tif", np.rot90(pixels, -1), np.rot90(valid, -1))
    assert pixfuse.json("compare", "a.tif", "b.tif")["pixels"] == 21


def test_a_band_that_both_lack_does_not_hide_the_others(pixfuse, device):
    a = np.full((4, 5, 3), 50, np.int16)
    b = a.copy()
    a[1, 2], b[1, 2] = (-1, 50, 58), (-2, 50, 50)
    tifffile.imwrite("a.tif", a, **no_data(-1))
    tifffile.imwrite("b.tif", b, **no_data(-2))
    reported = pixfuse.json("compare", "a.tif", "b.tif", "--device", device, status=1)
    assert [reported[key] for key in ("pixels", "differing", "missing_in_one", "l1")] == [20, 1, 0, 8]


def test_an_8_bit_colour_lacks_data_only_if_all_its_channels_do(pixfuse):
    tifffile.imwrite("a.tif", np.uint8([[[0, 0, 0], [200, 0, 0], [0, 100, 50]]]), **no_data(0))
    assert pixfuse.json("compare", "a.tif", "a.tif")["a"]["mean"] == [100, 50, 25]


def test_files_with_no_data_at_all_do_not_pass(pixfuse):
    tifffile.imwrite("a.tif", np.zeros((12, 12), np.uint8), **no_data(0))
    assert "holds data" in pixfuse.json("compare", "a.tif", "a.tif", "--report", "r.html", status=1)["verdict"]


def cutouts(dtype="uint8", channels=4):
    """Two pictures that differ only where their last channel is 0."""
    a = np.ones((20, 20, channels), dtype)
    a[:5, :, -1] = 0
    b = a.copy()
    b[:5, :, :-1] = 90
    return a, b


def save_bands(kind, *pictures):
    for name, pixels in zip(("a.tif", "b.tif"), pictures, strict=True):
        photometric = "rgb" if pixels.shape[2] == 4 else "minisblack"
        extras = [0] * (pixels.shape[2] - (4 if photometric == "rgb" else 2)) + [kind]
        tifffile.imwrite(name, pixels, photometric=photometric, planarconfig="contig", extrasamples=extras)
    return "compare", "a.tif", "b.tif", "--data-range", 255


@pytest.mark.parametrize(
    ("dtype", "channels"), [("uint8", 2), ("uint8", 4), ("uint16", 4), ("float32", 4), ("uint8", 6)]
)
def test_colours_under_declared_alpha_0_are_equal(pixfuse, device, dtype, channels):
    files = *save_bands("unassalpha", *cutouts(dtype, channels)), "--device", device
    reported = pixfuse.json(*files, "--heatmap", "heat.png")
    assert (reported["inf"], reported["ssim"], hottest_in("heat.png")) == (0, 1, [])
    assert pixfuse.json(*files, "--ignore-alpha", status=1)["differing"] == 100


@pytest.mark.parametrize("channels", [2, 4])
def test_a_last_band_that_is_not_alpha_hides_nothing_and_is_never_dropped(pixfuse, channels):
    a, b = cutouts(channels=channels)
    assert pixfuse.json(*save_bands("unspecified", a, b), status=1)["differing"] == 100
    b = a.copy()
    b[9, 9, -1] = 5
    assert pixfuse.json(*save_bands("unspecified", a, b), "--ignore-alpha", status=1)["differing"] == 1


def test_a_colour_that_one_file_shows_is_compared(pixfuse):
    a, b = cutouts()
    b[0, 0, 3] = 1
    reported = pixfuse.json(*save_bands("unassalpha", a, b), status=1)
    assert (reported["differing"], reported["inf"]) == (1, 89)


def test_wholly_transparent_files_are_compared_by_their_colours(pixfuse):
    a, b = cutouts()
    assert pixfuse.json(*save_bands("unassalpha", a[:5], b[:5]), status=1)["differing"] == 100


def save_pgm(name, largest, samples):
    Path(name).write_text(f"P2 {len(samples)} 1 {largest} " + " ".join(map(str, samples)))
    return name


@pytest.mark.parametrize(("largest", "full"), [(100, 255), (1000, 65535)])
def test_the_maximum_of_a_pgm_is_its_white(pixfuse, device, largest, full):
    samples = [0, 1, 37, largest]
    files = "compare", "--device", device, save_pgm("a.pgm", largest, samples)
    assert pixfuse.json(*files, save_pgm("b.pgm", full, samples), status=1)["inf"] == full - largest
    assert pixfuse.json(*files, save_pgm("b.pgm", full, np.ravel(Image.open("a.pgm"))))["passed"]
    reported = pixfuse.json(*files, save_pgm("b.pgm", largest, [2, *samples[1:]]), status=1)
    assert reported["psnr"] == pytest.approx(20 * np.log10(largest))


def test_the_same_nan_or_infinity_is_no_difference_in_any_measure_or_picture(pixfuse, device):
    a = np.ones((30, 30), np.float32)
    a[3, 4:7] = np.nan, np.inf, -np.inf
    tifffile.imwrite("a.tif", a)
    options = "--data-range", 1, "--device", device
    assert pixfuse.json("compare", "a.tif", "a.tif", *options, "--min-ssim", 1)["inf"] == 0
    a[20, 21] = 2
    tifffile.imwrite("b.tif", a)
    assert pixfuse.json("compare", "a.tif", "b.tif", *options, "--heatmap", "heat.png", status=1)["differing"] == 1
    assert hottest_in("heat.png") == [[20, 21]]
