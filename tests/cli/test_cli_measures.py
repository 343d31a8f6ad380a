"""`compare` and `stats` against NumPy, on each device."""

import numpy as np
import pytest
import tifffile
from PIL import Image

PHOTOS = ["camera.png", "chelsea.png", "coffee.png", "hubble_deep_field.jpg", "retina.jpg", "rocket.jpg", "text.png"]


def save(name, pixels):
    Image.fromarray(pixels).save(name, compress_level=1)
    return name


def assert_statistics(reported, pixels, mask):
    selected = np.atleast_3d(pixels)[mask].astype(np.float64)
    for key, reduce in (("mean", np.mean), ("std", np.std), ("min", np.min), ("max", np.max)):
        assert reported[key] == pytest.approx(reduce(selected, axis=0), rel=1e-9), key


def assert_comparison(reported, a, b, mask, data_range=255, tolerance=0):
    difference = np.abs(np.atleast_3d(a).astype(np.float64) - np.atleast_3d(b))
    selected = difference[mask]
    mse = np.mean(selected**2)
    y, x = np.unravel_index(np.argmax(np.where(mask, difference.max(axis=2), -1)), mask.shape)
    assert reported["pixels"] == mask.sum()
    assert reported["differing"] == (selected.max(axis=1) > tolerance).sum()
    assert reported["worst"] == {"x": x, "y": y}
    assert [reported[key] for key in ("inf", "l1", "l2", "mse", "psnr")] == pytest.approx(
        [selected.max(), selected.sum(), np.linalg.norm(selected), mse, 10 * np.log10(data_range**2 / mse)],
        rel=1e-6 if a.dtype == np.float32 else 1e-10,
    )


@pytest.mark.parametrize("name", PHOTOS)
def test_stats_of_a_photo_are_numpys(pixfuse, device, photos, name):
    pixels = np.asarray(Image.open(photos / name))
    reported = pixfuse.json("stats", photos / name, "--device", device)
    assert (reported["images"], reported["failed"], reported["device"]) == (1, [], device)
    assert reported["pixels"] == pixels.shape[0] * pixels.shape[1]
    assert_statistics(reported, pixels, np.ones(pixels.shape[:2], bool))


@pytest.mark.parametrize("name", PHOTOS)
def test_masked_comparison_of_a_photo_is_numpys(pixfuse, device, photos, name):
    a = np.asarray(Image.open(photos / name))
    Image.fromarray(a).save("b.jpg", quality=40)
    b = np.asarray(Image.open("b.jpg"))
    mask = np.atleast_3d(a).max(axis=2) > 60
    reported = pixfuse.json(
        "compare", photos / name, "b.jpg", "--mask", save("mask.png", mask), "--device", device, status=1
    )
    assert_comparison(reported, a, b, mask)
    assert_statistics(reported["a"], a, mask)
    assert_statistics(reported["b"], b, mask)
    assert (reported["passed"], reported["device"]) == (False, device)


@pytest.mark.parametrize("dtype", ["uint16", "int16", "int32", "float32", "float64"])
def test_deep_samples_keep_their_values(pixfuse, device, dtype):
    a, b = (np.random.default_rng(1).random((2, 37, 53, 3)) * 4095).astype(dtype)
    tifffile.imwrite("a.tif", a, photometric="rgb")
    tifffile.imwrite("b.tif", b, photometric="rgb")
    reported = pixfuse.json(
        "compare", "a.tif", "b.tif", "--data-range", 4095, "--tolerance", 2000.5, "--device", device, status=1
    )
    assert_comparison(reported, a, b, np.ones((37, 53), bool), data_range=4095, tolerance=2000.5)


def test_psnr_is_not_guessed_for_deep_samples(pixfuse):
    files = save("a.png", np.full((4, 4), 1000, np.uint16)), save("b.png", np.full((4, 4), 1002, np.uint16))
    reported = pixfuse.json("compare", *files, status=1)
    assert (reported["mse"], reported["psnr"]) == (4, None)
    assert b"needs --data-range" in pixfuse.run("compare", *files).stdout


def test_equal_images_pass_with_no_finite_psnr(pixfuse, device, cat):
    reported = pixfuse.json("compare", save("a.png", cat), save("b.bmp", cat), "--device", device)
    assert [reported[key] for key in ("inf", "l1", "l2", "differing", "psnr", "passed")] == [0, 0, 0, 0, None, True]


@pytest.mark.parametrize(("tolerance", "status"), [(0, 1), (2.9, 1), (3, 0), (300, 0), (1e30, 0)])
def test_a_difference_passes_up_to_the_tolerance(pixfuse, tolerance, status):
    files = save("a.png", np.uint8([[10, 20]])), save("b.png", np.uint8([[10, 23]]))
    assert pixfuse.json("compare", *files, "--tolerance", tolerance, status=status)["differing"] == status


def test_a_mask_that_selects_nothing_does_not_pass(pixfuse, device, cat):
    arguments = save("a.png", cat), "--mask", save("mask.png", cat * 0), "--device", device
    reported = pixfuse.json("compare", "a.png", *arguments, status=1)
    assert [reported[key] for key in ("pixels", "l1", "mse", "worst")] == [0, 0, None, {"x": -1, "y": -1}]
    stats = pixfuse.json("stats", *arguments)
    assert (stats["pixels"], stats["mean"]) == (0, [None] * 3)


def test_nan_differs_unless_the_mask_excludes_it(pixfuse, device):
    tifffile.imwrite("a.tif", np.float32([[3, np.nan, 4, np.inf]]))
    tifffile.imwrite("b.tif", np.zeros((1, 4), np.float32))
    arguments = "compare", "a.tif", "b.tif", "--tolerance", 5, "--device", device
    reported = pixfuse.json(*arguments, status=1)
    assert (reported["inf"], reported["differing"], reported["worst"]) == (None, 2, {"x": 1, "y": 0})
    reported = pixfuse.json(*arguments, "--mask", save("mask.png", np.uint8([[1, 0, 1, 0]])))
    assert (reported["l1"], reported["l2"], reported["inf"]) == (7, 5, 4)


@pytest.mark.parametrize(
    ("first", "second"), [("L", "RGB"), ("RGBA", "L"), ("RGB", "RGBA"), ("LA", "RGB"), ("LA", "RGBA")]
)
def test_grey_rgb_and_opaque_rgba_of_one_picture_are_equal(pixfuse, device, cat, first, second):
    grey = Image.fromarray(cat).convert("L")
    grey.convert(first).save("a.png")
    grey.convert(second).save("b.png")
    assert pixfuse.json("compare", "a.png", "b.png", "--device", device)["passed"]


@pytest.mark.parametrize("first", ["RGB", "RGBA"])
def test_an_opaque_alpha_does_not_dilute_the_error(pixfuse, cat, first):
    Image.fromarray(cat).convert(first).save("a.png")
    Image.fromarray(cat // 2).convert("RGBA").save("b.png")
    assert pixfuse.json("compare", "a.png", "b.png", "--tolerance", "b.png", status=1)["differing"] > 0
    reported = pixfuse.json("compare", "a.png", "b.png", status=1)
    assert_comparison(reported, cat, cat // 2, np.ones(cat.shape[:2], bool))


@pytest.mark.parametrize(("dtype", "opaque"), [("uint8", 255), ("uint16", 65535), ("float32", 1)])
def test_a_transparent_pixel_differs_from_a_picture_without_alpha(pixfuse, device, dtype, opaque):
    rgba = np.full((5, 6, 4), opaque, dtype)
    rgba[3, 2, 3] = 0
    tifffile.imwrite("a.tif", rgba[..., :3], photometric="rgb")
    tifffile.imwrite("b.tif", rgba, photometric="rgb")
    reported = pixfuse.json("compare", "a.tif", "b.tif", "--device", device, status=1)
    assert (reported["differing"], reported["inf"], reported["worst"]) == (1, opaque, {"x": 2, "y": 3})


@pytest.mark.parametrize("colour", [255, 90, (255, 255, 255), (255, 0, 0)])
def test_a_jpeg_mask_selects_what_was_drawn_and_not_its_ringing(pixfuse, cat, colour):
    y, x = np.indices(cat.shape[:2])
    drawn = np.hypot(x - 70, y - 60) < 33
    Image.fromarray(np.multiply.outer(drawn, colour).astype(np.uint8)).save("mask.jpg", quality=75)
    assert np.count_nonzero(Image.open("mask.jpg").convert("L")) > 1.1 * drawn.sum()
    assert pixfuse.json("stats", save("a.png", cat), "--mask", "mask.jpg")["pixels"] == drawn.sum()


def test_a_jpeg_mask_with_a_dim_region_is_refused(pixfuse, cat):
    labels = np.zeros(cat.shape[:2], np.uint8)
    labels[10:40, 10:40], labels[80:110, 100:150] = 255, 60
    assert "save the mask as a PNG" in pixfuse.error("stats", save("a.png", cat), "--mask", save("mask.jpg", labels))


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "LA", "RGBA"])
def test_a_mask_selects_what_is_visible_and_not_black(pixfuse, mode):
    mask = Image.new(mode, (4, 1))
    if mode == "P":
        mask.putpalette([0, 0, 0, 0, 0, 9])
    rows = {
        "1": [0, 1, 0, 1],
        "L": [0, 1, 0, 255],
        "P": [0, 1, 0, 1],
        "RGB": [(0, 0, 0), (0, 0, 1), (0, 0, 0), (200, 0, 0)],
        "LA": [(0, 255), (9, 255), (255, 0), (255, 1)],
        "RGBA": [(0, 0, 0, 255), (0, 1, 0, 255), (255, 255, 255, 0), (9, 9, 9, 1)],
    }
    mask.putdata(rows[mode])
    mask.save("mask.png")
    reported = pixfuse.json("stats", save("a.png", np.uint8([[1, 20, 100, 40]])), "--mask", "mask.png")
    assert (reported["pixels"], reported["mean"]) == (2, [30])


def test_every_page_is_compared_under_one_mask(pixfuse, device):
    a = np.random.default_rng(2).integers(0, 200, (5, 8, 9), np.uint8)
    b = a.copy()
    b[3, 6, 2] += 40
    b[4, 0, 0] += 50
    mask = np.ones((8, 9), bool)
    mask[0, 0] = False
    tifffile.imwrite("a.tif", a)
    tifffile.imwrite("b.tif", b)
    arguments = "compare", "a.tif", "b.tif", "--mask", save("mask.png", mask), "--device", device
    reported = pixfuse.json(*arguments, status=1)
    assert (reported["pixels"], reported["inf"], reported["worst"]) == (5 * 71, 40, {"x": 2, "y": 6, "page": 3})
    assert_statistics(reported["b"], b.reshape(40, 9), np.tile(mask, (5, 1)))
    assert pixfuse.json(*arguments, "--page", 2)["pixels"] == 71


def test_a_mask_with_pages_follows_the_chosen_page(pixfuse):
    tifffile.imwrite("a.tif", np.uint8([[[1, 2]], [[3, 4]]]))
    tifffile.imwrite("mask.tif", np.uint8([[[1, 0]], [[0, 1]]]))
    assert pixfuse.json("stats", "a.tif", "--mask", "mask.tif")["mean"] == [2.5]
    assert pixfuse.json("stats", "a.tif", "--mask", "mask.tif", "--page", 1)["mean"] == [4]
