"""A TIFF's own statement of what its samples mean is honoured, and a part of it is never taken for the whole."""

import io
import re
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image
from tiff_builder import BITS, COMPRESSION, COUNTS, OFFSETS, PHOTOMETRIC, ROWS, SAMPLES, build_tiff, no_data, pack


def random(shape, dtype="uint16", top=250):
    return np.random.default_rng(0).integers(1, top, shape).astype(dtype)


def jpeg_of(pixels, **options):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=90, **options)
    return buffer.getvalue()


def old_jpeg_tiff(pixels, subsampling, keep=1.0):
    stream = jpeg_of(pixels, subsampling=subsampling)
    stream = stream[: int(len(stream) * keep)]
    header = stream.index(b"\xff\xda") + 14
    tags = {COMPRESSION: 6, PHOTOMETRIC: 6, SAMPLES: 3, OFFSETS: 8 + header, COUNTS: len(stream) - header}
    tags |= {513: 8, 514: len(stream), 530: [(1, 1), (2, 1), (2, 2)][subsampling]}
    return build_tiff("a.tif", pixels.shape, stream, tags)


@pytest.mark.parametrize("subsampling", [0, 1, 2])
@pytest.mark.parametrize("height", [128, 131])
def test_old_style_jpeg_reads_as_pillow_reads_it(pixfuse, cat, subsampling, height):
    expected = np.asarray(Image.open(old_jpeg_tiff(cat[:height], subsampling)).convert("RGB"))
    assert np.abs(expected.astype(int) - cat[:height]).mean() < 4
    pixfuse.assert_reads("a.tif", expected)


def test_old_style_jpeg_that_lacks_pixels_is_refused(pixfuse, cat):
    assert "truncated" in pixfuse.error("stats", old_jpeg_tiff(cat, 2, keep=0.3))


def test_a_jpeg_strip_needs_every_block_but_no_tidy_end(pixfuse, cat):
    whole = jpeg_of(cat[..., 0])
    for stream in (whole[:-2], whole[:-2] + b"spare bytes" * 3 + whole[-2:]):
        name = build_tiff("a.tif", cat.shape, stream, {COMPRESSION: 7})
        pixfuse.assert_reads(name, np.asarray(Image.open(io.BytesIO(whole))))
    assert "premature end" in pixfuse.error("stats", build_tiff("a.tif", cat.shape, whole[:-200], {COMPRESSION: 7}))
    zeroed = whole[:2000] + bytes(900) + whole[2000:]
    assert "damaged" in pixfuse.error("stats", build_tiff("a.tif", cat.shape, zeroed, {COMPRESSION: 7}))


@pytest.mark.parametrize("dtype", ["uint16", "uint32", "int16", "float32"])
def test_deep_white_is_zero_samples_keep_their_values(pixfuse, dtype):
    tifffile.imwrite("a.tif", random((5, 7), dtype), photometric="miniswhite")
    pixfuse.assert_reads("a.tif", tifffile.imread("a.tif"))


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(("bits", "channels"), [(9, 1), (10, 1), (10, 3), (12, 1), (12, 3), (14, 1), (15, 1)])
def test_packed_samples_keep_their_values_and_state_their_range(pixfuse, bits, channels, order):
    samples = random((13, 15, channels), top=2**bits)
    tags = {BITS: bits, SAMPLES: channels, PHOTOMETRIC: 1 if channels == 1 else 2}
    pixfuse.assert_reads(build_tiff("a.tif", samples.shape, pack(samples, bits), tags, order), samples)
    build_tiff("b.tif", samples.shape, pack(samples ^ 1, bits), tags)
    assert pixfuse.json("compare", "a.tif", "b.tif", status=1)["psnr"] == pytest.approx(20 * np.log10(2**bits - 1))


@pytest.mark.parametrize("bits", [3, 5, 6, 7])
def test_odd_shallow_samples_are_scaled(pixfuse, bits):
    samples = random((6, 31), top=2**bits)
    name = build_tiff("a.tif", samples.shape, pack(samples, bits), {BITS: bits})
    pixfuse.assert_reads(name, np.rint(samples * 255 / (2**bits - 1)).astype(np.uint8))


@pytest.mark.parametrize("channels", [1, 3])
def test_samples_with_no_photometric_tag_are_as_stored(pixfuse, channels):
    samples = random((6, 9, channels), "uint8")
    name = build_tiff("a.tif", samples.shape, samples.tobytes(), {PHOTOMETRIC: None, SAMPLES: channels})
    pixfuse.assert_reads(name, samples)


@pytest.mark.parametrize("options", [{}, {"compression": "zlib"}])
def test_tiles_that_are_left_out_are_zeros_or_no_data(pixfuse, options):
    tile = random((16, 16), "int16")
    options = {"shape": (30, 40), "dtype": "int16", "tile": (16, 16), **options}
    tiles = [tile, None, None, tile, None, None]
    tifffile.imwrite("a.tif", iter(tiles), **options)
    pixfuse.assert_reads("a.tif", tifffile.imread("a.tif"))
    tifffile.imwrite("a.tif", iter(tiles), **options, **no_data(-9))
    assert pixfuse.json("compare", "a.tif", "a.tif")["pixels"] == 16 * 16 + 14 * 16


def test_a_strip_may_be_left_out_but_not_forgotten(pixfuse):
    strips = {ROWS: 1, OFFSETS: [8, 0, 10], COUNTS: [2, 0, 2]}
    pixfuse.assert_reads(build_tiff("a.tif", (3, 2), b"\1\2\3\4", strips), np.uint8([[1, 2], [0, 0], [3, 4]]))
    assert "damaged" in pixfuse.error("stats", build_tiff("a.tif", (4, 2), b"\1\2\3\4", strips))


@pytest.mark.parametrize(
    ("options", "axes"),
    [
        *[({"imagej": True}, axes) for axes in ("CYX", "ZCYX", "TZCYX")],
        ({"imagej": True, "truncate": True, "byteorder": ">"}, "TZCYX"),
        *[({"ome": True}, axes) for axes in ("CYX", "CZYX", "TCZYX", "ZTCYX", "CTZYX")],
        *[({}, axes) for axes in ("ZCYX", "CZYX")],
    ],
)
def test_channels_that_are_stored_as_pages_are_channels(pixfuse, options, axes):
    stack = random([{"T": 2, "Z": 5, "C": 4, "Y": 6, "X": 7}[axis] for axis in axes])
    tifffile.imwrite("a.tif", stack, photometric="minisblack", metadata={"axes": axes}, **options)
    pages = np.moveaxis(stack, axes.index("C"), -1).reshape(-1, 6, 7, 4)
    pixfuse.assert_reads("a.tif", pages)
    pixfuse.assert_reads("a.tif", pages[-1], "--page", len(pages) - 1)


def test_the_samples_of_an_rgb_ome_plane_are_its_channels(pixfuse):
    stack = random((6, 5, 7, 3), "uint8")
    tifffile.imwrite("a.ome.tif", stack, photometric="rgb", metadata={"axes": "ZYXS"})
    pixfuse.assert_reads("a.ome.tif", stack)


def save_ome(planes, runs):
    pixels = f'<o:Pixels DimensionOrder="XYZCT" SizeC="2" SizeZ="2">{runs}</o:Pixels>'
    xml = f'<o:OME xmlns:o="o" UUID="here"><o:Image>{pixels}</o:Image></o:OME>'
    tifffile.imwrite("a.tif", planes, photometric="minisblack", description=xml, metadata=None)
    return "a.tif"


def test_ome_places_each_plane_where_it_says(pixfuse):
    planes = random((4, 5, 7))
    places = enumerate([(1, 0), (0, 0), (0, 1), (1, 1)])
    runs = "".join(f'<o:TiffData IFD="{i}" FirstC="{c}" FirstZ="{z}"/>' for i, (c, z) in places)
    pixfuse.assert_reads(save_ome(planes, runs), np.moveaxis(planes[[[1, 0], [2, 3]]], 1, -1))


def test_ome_planes_in_other_files_are_left_to_them(pixfuse):
    planes = random((2, 5, 7))
    run = '<o:TiffData FirstC="{}" PlaneCount="2"><o:UUID>{}</o:UUID></o:TiffData>'
    pixfuse.assert_reads(save_ome(planes, run.format(0, "other") + run.format(1, "here")), planes[..., None])


def test_an_ome_file_that_lacks_planes_or_a_sound_description_is_refused(pixfuse):
    planes = random((2, 5, 7))
    for runs, words in (('<o:TiffData PlaneCount="4"/>', "has 4 frames"), ("<o:TiffData>", "damaged OME-XML")):
        assert words in pixfuse.error("stats", save_ome(planes, runs))
        pixfuse.assert_reads("a.tif", planes[1], "--page", 1)


def test_more_channels_than_an_image_holds_are_not_pooled(pixfuse):
    stack = random((17, 5, 7))
    tifffile.imwrite("a.tif", stack, imagej=True, metadata={"axes": "CYX"})
    assert "has 17 channels" in pixfuse.error("stats", "a.tif")
    pixfuse.assert_reads("a.tif", stack[16], "--page", 16)


@pytest.mark.parametrize("options", [{"imagej": True, "metadata": {"axes": "ZYX"}}, {"byteorder": ">"}])
@pytest.mark.parametrize("side", [20, 2100], ids=["small", "over 32 MiB"])
def test_a_stack_that_lists_one_page_reads_whole(pixfuse, options, side):
    stack = random((5, side, side), top=60000)
    tifffile.imwrite("a.tif", stack, truncate=True, **options)
    pixfuse.assert_reads("a.tif", stack[..., None])
    pixfuse.assert_reads("a.tif", stack[3], "--page", 3)
    Path("a.tif").write_bytes(Path("a.tif").read_bytes()[:-100])
    assert "lacks some of its 5 planes" in pixfuse.error("stats", "a.tif")


def test_a_metamorph_stack_reads_whole(pixfuse):
    stack = random((3, 6, 7))
    options = {"truncate": True, "photometric": "minisblack", "rowsperstrip": 4}
    tifffile.imwrite("a.stk", stack, extratags=[(33629, "2I", 3, [1] * 6, True)], **options)
    Path("a.stk").write_bytes(re.sub(rb'\{"shape', b'#"shape', Path("a.stk").read_bytes()))
    pixfuse.assert_reads("a.stk", stack[..., None])


@pytest.mark.parametrize(("kind", "children"), [(1, None), (1, 1), (0, 1)], ids=["next", "child", "not flagged"])
def test_a_thumbnail_in_the_first_directory_is_passed_over(pixfuse, cat, kind, children):
    with tifffile.TiffWriter("a.tif") as writer:
        writer.write(cat[::8, ::8], subfiletype=kind, subifds=children, metadata=None)
        writer.write(cat, metadata=None)
    pixfuse.assert_reads("a.tif", cat)


def test_a_pyramid_gives_its_base(pixfuse, cat):
    with tifffile.TiffWriter("a.tif") as writer:
        writer.write(cat, subifds=2, metadata=None)
        writer.write(cat[::2, ::2], subfiletype=1, metadata=None)
        writer.write(cat[::4, ::4], metadata=None)
    pixfuse.assert_reads("a.tif", cat)


def test_a_thumbnail_whose_picture_cannot_be_read_is_not_measured(pixfuse, cat):
    tifffile.imwrite("alone.tif", cat, subfiletype=1)
    assert "only a thumbnail" in pixfuse.error("stats", "alone.tif")
    pixfuse.assert_reads("alone.tif", cat, "--page", 0)
    with tifffile.TiffWriter("a.dng") as writer:
        writer.write(cat[::8, ::8], subfiletype=1, subifds=1, metadata=None)
        writer.write(random((40, 60)), photometric="cfa", metadata=None)
    assert "camera raw" in pixfuse.error("stats", "a.dng")


@pytest.mark.parametrize(
    ("options", "other"), [({"compression": "zlib", "tile": (256, 256)}, "a.pgm"), ({"rowsperstrip": 1}, "a.png")]
)
def test_a_file_too_large_to_load_whole_reads_in_parts(pixfuse, options, other):
    pixels = random((4200, 4200), top=65536)
    tifffile.imwrite("a.tif", pixels, **options)
    cv2.imwrite(other, pixels)
    assert min(Path(name).stat().st_size for name in ("a.tif", other)) > 32 << 20
    reported = pixfuse.json("compare", "a.tif", other)
    assert reported["a"]["mean"] == [pytest.approx(pixels.mean(), rel=1e-12)]
