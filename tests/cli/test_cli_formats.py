"""Each format gives the values that an independent decoder does."""

import io
import struct
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps, ImageSequence


def pypng_pixels(path):
    png = pytest.importorskip("png")
    width, height, rows, info = png.Reader(bytes=path.read_bytes()).read()
    stored = np.array(list(rows)).reshape(height, width, -1)
    if "palette" in info and not info["greyscale"] and info["planes"] == 1:
        return np.uint8(info["palette"])[stored[..., 0]]
    dtype = np.uint16 if info["bitdepth"] == 16 else np.uint8
    full = np.iinfo(dtype).max
    pixels = stored.astype(np.int64) * (full // (2 ** info["bitdepth"] - 1))
    if "transparent" in info:
        pixels = np.dstack([pixels, np.where((stored == info["transparent"]).all(axis=2), 0, full)])
    return pixels.astype(dtype)


@pytest.mark.parametrize("group", ["bas", "bg", "c", "e", "f", "g", "o", "p", "s", "t", "z"])
def test_pngsuite_reads_as_pypng_does(pixfuse, shared_images, group):
    paths = sorted((shared_images / "pngsuite").glob(f"{group}*.png"))
    assert paths
    for path in paths:
        pixfuse.assert_reads(path, pypng_pixels(path))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_rotated_portrait_reads_as_pillow_shows_it(pixfuse, shared_images, orientation):
    path = shared_images / "orientation" / f"Portrait_{orientation}.jpg"
    pixfuse.assert_reads(path, np.asarray(ImageOps.exif_transpose(Image.open(path))))


def exif_with(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.webp"])
def test_every_orientation_is_made_upright(pixfuse, cat, name, orientation):
    Image.fromarray(cat).save(name, exif=exif_with(orientation))
    pixfuse.assert_reads(name, np.asarray(ImageOps.exif_transpose(Image.open(name))))


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_orientation_6_is_a_quarter_turn_clockwise(pixfuse, name):
    Image.fromarray(np.uint8([[1, 2, 3], [4, 5, 6]])).save(name, exif=exif_with(6))
    pixfuse.assert_reads(name, np.uint8([[4, 1], [5, 2], [6, 3]]))


@pytest.mark.parametrize(
    ("name", "mode", "read_as", "options"),
    [
        *[("a.png", mode, mode, {}) for mode in ("L", "LA", "RGB", "RGBA")],
        *[(f"a.{kind}", "1", "L", {}) for kind in ("png", "tif", "bmp", "pbm")],
        *[(f"a.{kind}", "P", "RGB", {}) for kind in ("png", "tif", "bmp", "gif")],
        *[(f"a.{kind}", mode, mode, {}) for kind in ("jpg", "tif", "bmp", "pnm") for mode in ("L", "RGB")],
        *[(f"a.{kind}", "CMYK", "RGB", {}) for kind in ("jpg", "tif")],
        *[("a.tif", "RGB", "RGB", {"compression": c}) for c in ("tiff_lzw", "tiff_adobe_deflate", "packbits", "jpeg")],
        ("a.tif", "1", "L", {"compression": "group4"}),
        ("a.tif", "PA", "RGBA", {}),
        ("a.tif", "YCbCr", "RGB", {"compression": "jpeg"}),
        ("a.jpg", "RGB", "RGB", {"progressive": True}),
        ("a.jpg", "RGB", "RGB", {"subsampling": 0, "restart_marker_rows": 1}),
        ("a.webp", "RGB", "RGB", {}),
        ("a.webp", "RGBA", "RGBA", {"lossless": True, "exact": True}),
    ],
)
def test_a_file_reads_as_pillow_reads_it(pixfuse, cat, name, mode, read_as, options):
    channels = np.dstack([cat, 255 - cat[..., 0]])
    picture = Image.frombytes("CMYK" if mode == "CMYK" else "RGBA", cat.shape[1::-1], channels.tobytes())
    (picture if mode in ("CMYK", "RGBA", "LA") else picture.convert("RGB")).convert(mode).save(name, **options)
    pixfuse.assert_reads(name, np.asarray(Image.open(name).convert(read_as)))


@pytest.mark.parametrize("options", [{}, {"optimize": True}, {"progressive": True}])
def test_a_mostly_flat_jpeg_is_not_taken_for_a_zeroed_one(pixfuse, cat, options):
    Image.fromarray(np.pad(cat[:16, :16], ((400, 400), (400, 400), (0, 0)))).save("a.jpg", **options)
    pixfuse.assert_reads("a.jpg", np.asarray(Image.open("a.jpg")))


def test_full_cyan_in_a_cmyk_jpeg_is_cyan(pixfuse):
    Image.new("CMYK", (8, 8), (255, 0, 0, 0)).save("a.jpg", quality=100)
    assert pixfuse.json("stats", "a.jpg")["mean"] == [0, 255, 255]


def test_16_bit_cmyk_stays_16_bit(pixfuse):
    tifffile.imwrite("a.tif", np.uint16([[[65535, 0, 1000, 0], [0, 0, 65535, 535]]]), photometric="separated")
    pixfuse.assert_reads("a.tif", np.uint16([[[0, 65535, 64535], [65000, 65000, 0]]]))


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.pgm"])
def test_16_bit_grey_keeps_its_values(pixfuse, name):
    pixels = np.uint16([[0, 257, 32896, 65535, 258]])
    cv2.imwrite(name, pixels)
    pixfuse.assert_reads(name, pixels)


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "i8", "f2", "f4", "f8"])
def test_a_tiff_of_each_dtype_keeps_its_values(pixfuse, dtype):
    pixels = (np.random.default_rng(3).random((19, 23)) * 120 - (0 if dtype[0] == "u" else 60)).astype(dtype)
    tifffile.imwrite("a.tif", pixels, byteorder=">")
    pixfuse.assert_reads("a.tif", pixels)


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {"rowsperstrip": 7},
        {"tile": (32, 48)},
        {"rowsperstrip": 7, "compression": "zlib", "predictor": True},
        {"tile": (32, 48), "compression": "zlib", "bigtiff": True, "byteorder": ">"},
    ],
)
def test_strips_tiles_and_planes_give_the_same_pixels(pixfuse, planar, options):
    pixels = np.random.default_rng(4).integers(0, 65536, (45, 100, 5), np.uint16)
    stored = pixels.transpose(2, 0, 1) if planar else pixels
    tifffile.imwrite("a.tif", stored, photometric="minisblack", planarconfig=2 if planar else 1, **options)
    pixfuse.assert_reads("a.tif", pixels)


@pytest.mark.parametrize("options", [{}, {"compression": "tiff_lzw"}, {"compression": "tiff_adobe_deflate"}])
@pytest.mark.parametrize("orientation", [1, 3, 6])
def test_a_ycbcr_tiff_reads_as_rgb(pixfuse, cat, options, orientation):
    Image.fromarray(cat).convert("YCbCr").save("a.tif", tiffinfo={274: orientation}, **options)
    Image.fromarray(cat).save("a.png", exif=exif_with(orientation))
    assert pixfuse.json("compare", "a.tif", "a.png", "--tolerance", 3)["passed"]


def packed_tiff(samples, bits, photometric, **options):
    """Writes a.tif as whole bytes, and then restates its width and its bits."""
    height, width = samples.shape
    rows = np.unpackbits(samples[..., None], axis=2)[..., -bits:].reshape(height, -1)
    tifffile.imwrite("a.tif", np.packbits(rows, axis=1), photometric=photometric, metadata=None, **options)
    with tifffile.TiffFile("a.tif", mode="r+") as file:
        tags = file.pages[0].tags
        tags["ImageWidth"].overwrite(width)
        tags["BitsPerSample"].overwrite(bits)
        if "TileWidth" in tags:
            tags["TileWidth"].overwrite(tags["TileWidth"].value * 8 // bits)
        if "ColorMap" in tags:
            tags["ColorMap"].overwrite(options["colormap"][:, : 2**bits].ravel().tolist())


@pytest.mark.parametrize("options", [{"rowsperstrip": 7, "compression": "zlib"}, {"tile": (16, 16)}])
@pytest.mark.parametrize("bits", [1, 2, 4, 8])
def test_a_tiffs_packed_samples_are_scaled_inverted_or_looked_up(pixfuse, bits, options):
    rng = np.random.default_rng(7)
    samples, colours = rng.integers(0, 2**bits, (19, 147), np.uint8), rng.integers(0, 256, (3, 256), np.uint8)
    grey = samples * np.uint8(255 // (2**bits - 1))
    for photometric, expected in (("minisblack", grey), ("miniswhite", 255 - grey)):
        packed_tiff(samples, bits, photometric, **options)
        pixfuse.assert_reads("a.tif", expected)
    packed_tiff(samples, bits, "palette", colormap=colours * np.uint16(257), **options)
    pixfuse.assert_reads("a.tif", colours.T[samples])


def test_each_page_of_a_tiff_has_its_own_palette(pixfuse):
    indices, ramp = np.uint8([[0, 3, 200]]), np.arange(256, dtype=np.uint16)
    for greys in (ramp * 257, 255 - ramp):
        tifffile.imwrite("a.tif", indices, photometric="palette", colormap=np.stack([greys] * 3), append=True)
    pixfuse.assert_reads("a.tif", np.stack([indices, 255 - indices])[..., None])


def test_16_bit_palettes_stay_16_bit(pixfuse):
    samples = np.uint16([[0, 300, 65535]])
    colours = np.random.default_rng(8).integers(0, 65536, (3, 65536), np.uint16)
    tifffile.imwrite("a.tif", samples, photometric="palette", colormap=colours)
    pixfuse.assert_reads("a.tif", colours.T[samples])


def test_a_long_stack_of_bitmaps_reads(pixfuse):
    masks = np.random.default_rng(9).random((5000, 2, 9)) < 0.5
    tifffile.imwrite("a.tif", masks, photometric="minisblack")
    stats = pixfuse.json("stats", "a.tif")
    assert (stats["pages"], stats["mean"]) == (5000, [pytest.approx(255 * masks.mean())])


@pytest.mark.parametrize("channels", [1, 3])
def test_pfm_is_upright(pixfuse, channels):
    pixels = np.random.default_rng(5).random((5, 7, channels), np.float32)
    cv2.imwrite("a.pfm", pixels[..., ::-1])
    pixfuse.assert_reads("a.pfm", pixels)


@pytest.mark.parametrize(
    ("contents", "expected"),
    [
        (b"P1 3 2 101\n0 1 0", np.uint8([[0, 255, 0], [255, 0, 255]])),
        (b"P2\n# a comment\n3 1 # another\n1000\n1 256 1000", np.uint16([[1, 256, 1000]])),
        (b"P3\r\n1 1\r\n255\r\n7 8 9\r\n", np.uint8([[[7, 8, 9]]])),
        (b"P5 3 1 255\n\n #", np.uint8([[10, 32, 35]])),
        (b"P5 1 1 255\n\x01P5 1 1 255\n\x02", np.uint8([1, 2]).reshape(2, 1, 1, 1)),
        (b"Pf 1 2 1.0\n" + struct.pack(">2f", 1, 2), np.float32([[2], [1]])),
    ],
)
def test_each_form_of_pnm_reads(pixfuse, contents, expected):
    Path("a.pnm").write_bytes(contents)
    pixfuse.assert_reads("a.pnm", expected)


def bmp(width, height, bits, compression, table, pixels):
    header = struct.pack("<IiiHHI20x", 40, width, height, 1, bits, compression) + table
    return struct.pack("<2sI4xI", b"BM", 14 + len(header) + len(pixels), 14 + len(header)) + header + pixels


GREYS = b"".join(bytes([10 * i] * 3 + [0]) for i in range(16))


@pytest.mark.parametrize(
    ("contents", "expected"),
    [
        (bmp(1, -2, 24, 0, b"", bytes([1, 2, 3, 0, 4, 5, 6, 0])), [[[3, 2, 1]], [[6, 5, 4]]]),
        (bmp(3, 1, 4, 0, GREYS, bytes([0x12, 0xF0, 0, 0])), [[10, 20, 150]]),
        (bmp(2, 1, 16, 0, b"", struct.pack("<2H", 0x7C00, 0x001F)), [[[255, 0, 0], [0, 0, 255]]]),
        (bmp(1, 1, 16, 3, struct.pack("<3I", 0xF800, 0x7E0, 0x1F), struct.pack("<2H", 0x7E0, 0)), [[[0, 255, 0]]]),
        (bmp(1, 1, 32, 0, b"", bytes([1, 2, 3, 0])), [[[3, 2, 1]]]),
        (
            bmp(1, 1, 32, 6, struct.pack("<4I", 0xFF, 0xFF00, 0xFF0000, 0xFF << 24), bytes([1, 2, 3, 4])),
            [[[1, 2, 3, 4]]],
        ),
        (
            bmp(4, 2, 8, 1, GREYS, bytes([1, 9, 0, 3, 1, 2, 3, 0, 0, 0, 0, 2, 2, 0, 2, 7, 0, 1])),
            [[0, 0, 70, 70], [90, 10, 20, 30]],
        ),
        (bmp(6, 1, 4, 2, GREYS, bytes([3, 0x12, 0, 3, 0x45, 0x60, 0, 1])), [[10, 20, 10, 40, 50, 60]]),
    ],
    ids=["top-down", "4-bit", "555", "565", "unused byte", "alpha", "runs of 8", "runs of 4"],
)
def test_each_form_of_bmp_reads(pixfuse, contents, expected):
    Path("a.bmp").write_bytes(contents)
    pixfuse.assert_reads("a.bmp", np.uint8(expected))


@pytest.mark.parametrize("name", ["a.bmp", "a.png", "a.tif", "a.jpg"])
def test_a_line_scan_reads(pixfuse, name):
    Image.fromarray(np.random.default_rng(6).integers(0, 256, (40_000, 3), np.uint8)).save(name)
    pixfuse.assert_reads(name, np.asarray(Image.open(name)))


def save_frames(name, cat, **options):
    first, *rest = (Image.fromarray(np.roll(cat, 20 * i, axis=0)) for i in range(3))
    first.save(name, save_all=True, append_images=rest, **options)


@pytest.mark.parametrize("name", ["a.tif", "a.gif", "a.webp"])
def test_frames_read_as_a_batch_or_one_by_one(pixfuse, cat, name):
    save_frames(name, cat, lossless=True)
    mode = "RGBA" if Image.open(name).mode == "RGBA" else "RGB"
    frames = np.stack([np.asarray(frame.convert(mode)) for frame in ImageSequence.Iterator(Image.open(name))])
    pixfuse.assert_reads(name, frames)
    pixfuse.assert_reads(name, frames[2], "--page", 2)
    assert "has no page 3: it has 3" in pixfuse.error("stats", name, "--page", 3)


def save_stereo_jpeg(name, cat):
    buffer = io.BytesIO()
    save_frames(buffer, cat, format="MPO")
    contents = bytearray(buffer.getvalue())
    index = contents.index(b"MPF\0") + 4
    (entries,) = struct.unpack_from("<I", contents, contents.index(b"\x02\xb0\x07\0", index) + 8)
    for i in range(3):
        struct.pack_into("<I", contents, index + entries + 16 * i, 0x020002)
    Path(name).write_bytes(contents)


@pytest.mark.parametrize(("name", "save"), [("a.png", save_frames), ("a.mpo", save_stereo_jpeg)])
def test_frames_that_cannot_be_read_are_never_dropped_silently(pixfuse, cat, name, save):
    save(name, cat)
    assert "has 3 frames" in pixfuse.error("stats", name)
    pixfuse.assert_reads(name, np.asarray(Image.open(name)), "--page", 0)


@pytest.mark.parametrize(
    "options",
    [{"volumetric": True}, {"volumetric": True, "tile": (1, 16, 16), "compression": "zlib"}],
)
def test_a_tiff_volume_is_never_read_as_its_first_slice_unasked(pixfuse, options):
    volume = np.random.default_rng(10).integers(0, 256, (5, 30, 40), np.uint8)
    tifffile.imwrite("a.tif", volume, photometric="minisblack", **options)
    assert "has 5 frames" in pixfuse.error("stats", "a.tif")
    pixfuse.assert_reads("a.tif", volume[0], "--page", 0)


def test_tiles_of_several_slices_are_refused(pixfuse):
    tifffile.imwrite("a.tif", np.ones((5, 30, 40), np.uint8), volumetric=True, tile=(2, 16, 16))
    assert "2 slices deep" in pixfuse.error("stats", "a.tif", "--page", 0)


def test_pages_of_two_sizes_need_a_choice(pixfuse, cat):
    tifffile.imwrite("a.tif", cat)
    tifffile.imwrite("a.tif", cat[:10, :20], append=True)
    message = pixfuse.error("stats", "a.tif")
    assert all(part in message for part in ("2 pages", "173 x 131", "20 x 10", "--page"))
    pixfuse.assert_reads("a.tif", cat[:10, :20], "--page", 1)


def test_a_thumbnail_is_not_a_page(pixfuse, cat):
    tifffile.imwrite("a.tif", cat)
    tifffile.imwrite("a.tif", cat[::4, ::4], append=True, subfiletype=1)
    pixfuse.assert_reads("a.tif", cat)
