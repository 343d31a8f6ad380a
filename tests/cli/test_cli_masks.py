"""Palette indices, and masks whose meaning depends on how they were saved."""

import numpy as np
import pytest
import tifffile
from PIL import Image
from tiff_builder import no_data

Y, X = np.indices((131, 173))
DISC = np.hypot(X - 70, Y - 60) < 33
PALETTE_FILES = ["m.png", "m.tif", "m.gif", "m.bmp"]


@pytest.fixture
def masked(pixfuse):
    """Compares a picture whose rows rise with itself, under the mask that follows."""
    Image.fromarray(Y.astype(np.uint8)).save("a.png")
    return "compare", "a.png", "a.png", "--mask"


def assert_selects_disc(reported):
    assert (reported["pixels"], reported["a"]["mean"]) == (DISC.sum(), [pytest.approx(Y[DISC].mean())])


def save_palette(name, indices, colours, **options):
    picture = Image.fromarray(indices.astype(np.uint8))
    picture.putpalette(np.uint8(colours).tobytes())
    picture.save(name, optimize=False, **options)
    return name


@pytest.mark.parametrize("count", [2, 4, 16, 256])
@pytest.mark.parametrize(
    ("name", "options"),
    [*[(name, {}) for name in PALETTE_FILES], ("m.png", {"transparency": 1}), ("m.gif", {"transparency": 1})],
)
def test_a_palette_can_be_read_as_its_indices(pixfuse, name, options, count):
    labels = ((X + Y) % count).astype(np.uint8)
    save_palette(name, labels, np.random.default_rng(0).integers(0, 256, (count, 3)), **options)
    np.testing.assert_array_equal(Image.open(name), labels)
    Image.fromarray(labels).save("grey.png")
    reported = pixfuse.json("compare", name, "grey.png", "--palette-indices")
    assert (reported["a"]["channels"], reported["a"]["mean"]) == (1, [pytest.approx(labels.mean())])


@pytest.mark.parametrize("name", PALETTE_FILES)
@pytest.mark.parametrize("colours", [[(68, 1, 84), (253, 231, 37)], [(255,) * 3, (0,) * 3], [(0,) * 3] * 2])
def test_a_palette_mask_whose_black_is_not_index_0_needs_a_choice(pixfuse, masked, name, colours):
    message = pixfuse.error(*masked, save_palette(name, DISC, colours))
    assert all(words in message for words in (name, "ambiguous", "--palette-indices"))
    assert_selects_disc(pixfuse.json(*masked, name, "--palette-indices"))


@pytest.mark.parametrize("name", ["m.png", "m.gif"])
def test_a_transparent_index_0_is_not_ambiguous(pixfuse, masked, name):
    assert_selects_disc(pixfuse.json(*masked, save_palette(name, DISC, [(9, 9, 9), (200, 0, 0)], transparency=0)))


@pytest.mark.parametrize("dtype", ["bool", "uint8", "uint16"])
def test_a_white_is_zero_mask_is_refused(pixfuse, masked, dtype):
    tifffile.imwrite("m.tif", DISC.astype(dtype), photometric=None if dtype == "bool" else "miniswhite")
    assert "minisblack" in pixfuse.error(*masked, "m.tif")
    tifffile.imwrite("m.tif", DISC.astype(dtype), photometric="minisblack")
    assert_selects_disc(pixfuse.json(*masked, "m.tif"))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_nan_is_not_selected(pixfuse, masked, dtype):
    tifffile.imwrite("m.tif", np.where(DISC, -0.5, np.nan).astype(dtype))
    assert_selects_disc(pixfuse.json(*masked, "m.tif"))


def test_no_data_is_not_selected(pixfuse, masked):
    tifffile.imwrite("m.tif", np.where(DISC, 1, 255).astype(np.uint8), **no_data(255))
    assert_selects_disc(pixfuse.json(*masked, "m.tif"))


def test_a_second_band_is_not_alpha(pixfuse, masked):
    bands = np.dstack([DISC & (X < 70), DISC & (X >= 70)]).astype(np.uint8)
    tifffile.imwrite("m.tif", bands, photometric="minisblack", planarconfig="contig", extrasamples=[0])
    assert_selects_disc(pixfuse.json(*masked, "m.tif"))


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("m.webp", "RGB", {}),
        ("m.webp", "RGBA", {}),
        *[("m.tif", mode, {"compression": "jpeg"}) for mode in ("L", "RGB", "YCbCr")],
    ],
)
def test_a_lossy_mask_selects_what_was_drawn_and_not_its_ringing(pixfuse, masked, name, mode, options):
    picture = Image.fromarray(DISC | (mode == "RGBA") & (X > 150)).convert(mode)
    if mode == "RGBA":
        picture.putalpha(Image.fromarray(X <= 140))
    picture.save(name, **options)
    assert np.count_nonzero(np.asarray(Image.open(name).convert("L"))[:, :140]) > DISC.sum()
    assert_selects_disc(pixfuse.json(*masked, name))


def test_a_lossless_webp_mask_keeps_its_faint_labels(pixfuse, masked):
    Image.fromarray((DISC * np.where(X < 70, 1, 255)).astype(np.uint8)).save("m.webp", lossless=True)
    assert_selects_disc(pixfuse.json(*masked, "m.webp"))
