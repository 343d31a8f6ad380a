"""Bad files and bad arguments: a message that names the cause, status 2, and no output."""

import io
import os
import resource
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

ENCODINGS = {
    "png": ("PNG", "RGB", {}),
    "jpeg": ("JPEG", "RGB", {"quality": 90}),
    "progressive jpeg": ("JPEG", "RGB", {"progressive": True}),
    "gif": ("GIF", "P", {}),
    "webp": ("WEBP", "RGB", {}),
    "bmp": ("BMP", "RGB", {}),
    "ppm": ("PPM", "RGB", {}),
    "pbm": ("PPM", "1", {}),
    "pfm": ("PPM", "F", {}),
    "tiff": ("TIFF", "RGB", {}),
    "palette tiff": ("TIFF", "P", {}),
    "lzw tiff": ("TIFF", "RGB", {"compression": "tiff_lzw"}),
    "deflate tiff": ("TIFF", "RGB", {"compression": "tiff_adobe_deflate"}),
    "deflate palette tiff": ("TIFF", "P", {"compression": "tiff_adobe_deflate"}),
    "deflate ycbcr tiff": ("TIFF", "YCbCr", {"compression": "tiff_adobe_deflate"}),
}


def encode(pixels, encoding="png"):
    kind, mode, options = ENCODINGS[encoding]
    buffer = io.BytesIO()
    Image.fromarray(pixels).convert(mode).save(buffer, kind, **options)
    return buffer.getvalue()


def file_of(contents, name="picture"):
    Path(name).write_bytes(contents)
    return name


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_truncated_file_is_refused(pixfuse, cat, encoding):
    whole = encode(cat, encoding)
    # What ends a compressed TIFF is its directory, whose last tags hold no pixels.
    # A JPEG's last two bytes hold none either.
    last = len(whole) - (2000 if "compression" in ENCODINGS[encoding][2] else 4 if "jpeg" in encoding else 1)
    for length in (20, len(whole) // 2, last):
        message = pixfuse.error("stats", file_of(whole[:length]))
        assert "'picture' is truncated" in message
        assert message.count("\n") == 1


@pytest.mark.parametrize("kind", ["TIFF", "GIF", "WEBP"])
def test_a_file_that_lost_its_later_frames_is_refused(pixfuse, cat, kind):
    Image.fromarray(cat).save("whole", kind, save_all=True, append_images=[Image.fromarray(cat // n) for n in (2, 3)])
    whole = Path("whole").read_bytes()
    assert "is truncated" in pixfuse.error("stats", file_of(whole[: len(whole) * 3 // 4]))


def test_a_tiff_whose_list_of_pages_is_cut_off_is_refused(pixfuse):
    tifffile.imwrite("whole.tif", np.zeros((5, 50, 50), np.uint8))
    assert "is truncated" in pixfuse.error("stats", file_of(Path("whole.tif").read_bytes()[:6000]))


@pytest.mark.parametrize(
    "encoding", ["png", "jpeg", "progressive jpeg", "gif", *(name for name in ENCODINGS if "deflate" in name)]
)
def test_damage_in_the_middle_is_refused(pixfuse, cat, encoding):
    whole = encode(cat, encoding)
    for tenths in (3, 5, 7):
        start = len(whole) * tenths // 10
        damaged = whole[:start] + bytes(300) + whole[start + 300 :]
        message = pixfuse.error("stats", file_of(damaged))
        assert "'picture' is" in message
        assert "damaged" in message


def test_a_jpeg_scan_that_lacks_data_is_refused(pixfuse, cat):
    whole = encode(cat, "jpeg")
    middle = len(whole) // 2
    assert "premature end" in pixfuse.error("stats", file_of(whole[:middle] + whole[middle + 999 :]))


def test_a_jpeg_of_endless_scans_is_refused(pixfuse):
    def segment(marker, body):
        return struct.pack(">2BH", 0xFF, marker, len(body) + 2) + body

    def grey_square(scans):
        """Both tables have one code, of one bit: a difference of 0, and the end of a block."""
        tables = segment(0xDB, b"\0" + b"\1" * 64) + segment(0xC4, b"\0\1" + bytes(16) + b"\x10\1" + bytes(16))
        frame = segment(0xC2, struct.pack(">B2H4B", 8, 8, 8, 1, 1, 0x11, 0))
        dc, ac = (segment(0xDA, bytes([1, 1, 0, *band, 0])) + b"\x7f" for band in ((0, 0), (1, 63)))
        return file_of(b"\xff\xd8" + tables + frame + dc + ac * (scans - 1) + b"\xff\xd9")

    assert pixfuse.json("stats", grey_square(500))["mean"] == [128]
    assert "more than 500 scans" in pixfuse.error("stats", grey_square(501))


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_padding_after_the_end_is_harmless(pixfuse, cat, encoding):
    whole = encode(cat, encoding)
    assert pixfuse.json("compare", file_of(whole, "a"), file_of(whole + bytes(100), "b"))["passed"]


@pytest.mark.parametrize(("marker", "padding"), [(b"\xff\xdb", b"\1\2\3"), (b"\xff\xd9", bytes(400))])
def test_padding_between_the_segments_of_a_jpeg_is_harmless(pixfuse, cat, marker, padding):
    whole = encode(cat, "jpeg")
    padded = whole.replace(marker, padding + marker, 1)
    assert pixfuse.json("compare", file_of(whole, "a"), file_of(padded, "b"))["passed"]


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "is empty"),
        (b"1,2,3\n4,5,6\n", "is not an image"),
        (b"BMI,height,weight\n22,180,71\n", "is not an image"),
        (b'<svg xmlns="http://www.w3.org/2000/svg" width="4" height="4"/>', "is not an image"),
        (b"%PDF-1.4\n1 0 obj\n<< /Type /Catalog >>\nendobj\n", "is not an image"),
        (b"P2 3 2 255 1 2 3", "is truncated"),
        (b"P2 3 1 255 1 x 3", "is damaged"),
        (b"P2 3 1 255 1 256 3", "is damaged"),
        (b"P5 0 1 255\n", "is damaged"),
    ],
)
def test_what_is_no_image_is_refused_whatever_its_name(pixfuse, contents, cause):
    assert f"'a.png' {cause}" in pixfuse.error("stats", file_of(contents, "a.png"), "--json")


def test_a_missing_file_or_a_folder_is_named(pixfuse, cat):
    name = file_of(encode(cat))
    assert "'absent' cannot be read: No such file" in pixfuse.error("compare", name, "absent")
    assert "'absent' cannot be read: No such file" in pixfuse.error("compare", name, name, "--mask", "absent")
    assert "--mask is empty" in pixfuse.error("compare", name, name, "--mask", "")
    assert "'.' is a folder, but 'picture' is not" in pixfuse.error("compare", ".", name)


@pytest.mark.parametrize("name", ["a[1]", "a.png[page=2]", "a.png ", " a.png", 'a"\\\n.jpg', "größe.png", "a.csv"])
def test_a_name_is_only_a_name(pixfuse, name):
    file_of(encode(np.uint8([[1]])), "a.png")
    reported = pixfuse.json("stats", file_of(encode(np.uint8([[7]])), name))
    assert (reported["path"], reported["max"]) == (name, [7, 7, 7])


def test_a_name_that_is_not_utf8_still_gives_json(pixfuse, cat):
    assert pixfuse.json("stats", file_of(encode(cat), os.fsdecode(b"a\xff.png")))["path"] == "a\ufffd.png"


def test_a_pipe_reads_like_a_file(pixfuse, cat):
    assert pixfuse.json("compare", file_of(encode(cat)), "/dev/stdin", input=encode(cat, "tiff"))["passed"]


def test_two_sizes_are_both_named(pixfuse, cat):
    a, b = file_of(encode(cat), "a"), file_of(encode(cat[:10, :20]), "b")
    for arguments in (("compare", a, b), ("compare", a, a, "--mask", b), ("stats", a, "--mask", b)):
        assert "'a' is 173 x 131, and 'b' is 20 x 10" in pixfuse.error(*arguments)


def test_one_pixel_does_not_stand_for_a_whole_image(pixfuse, cat):
    assert "1 x 1" in pixfuse.error("compare", file_of(encode(cat), "a"), file_of(encode(cat[:1, :1]), "b"))


@pytest.mark.parametrize(
    ("shape", "dtype", "parts"),
    [((8, 9), "u2", ["depths differ", "u8", "u16"]), ((2, 8, 9), "u1", ["is 9 x 8", "is 2 pages of 9 x 8"])],
)
def test_two_depths_or_page_counts_are_both_named(pixfuse, shape, dtype, parts):
    tifffile.imwrite("a.tif", np.zeros((8, 9), np.uint8))
    tifffile.imwrite("b.tif", np.zeros(shape, dtype))
    message = pixfuse.error("compare", "a.tif", "b.tif")
    assert all(part in message for part in parts)


def test_more_than_16_channels_are_refused(pixfuse):
    tifffile.imwrite("a.tif", np.zeros((2, 2, 17), np.uint8), photometric="minisblack", planarconfig="contig")
    assert "has 17 channels, and the limit is 16" in pixfuse.error("stats", "a.tif")


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_max_pixels_is_exact(pixfuse, cat, encoding):
    name = file_of(encode(cat[:10, :20], encoding))
    assert pixfuse.json("stats", name, "--max-pixels", 200)["pixels"] == 200
    assert "has 20 x 10 pixels, and the limit is 199" in pixfuse.error("stats", name, "--max-pixels", 199)


def test_max_pixels_counts_every_page(pixfuse):
    tifffile.imwrite("a.tif", np.zeros((5, 10, 10), np.uint8))
    assert "on each of 5 pages" in pixfuse.error("stats", "a.tif", "--max-pixels", 499)


def png_that_claims(side):
    small = encode(np.zeros((1, 1), np.uint8))
    header = b"IHDR" + struct.pack(">II", side, side) + small[24:29]
    return file_of(small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:])


def test_a_huge_header_is_refused_by_default(pixfuse):
    assert "has 40000 x 40000 pixels, and the limit is 1073741824" in pixfuse.error("stats", png_that_claims(40_000))


@pytest.mark.skipif("PIXFUSE_SANITIZED" in os.environ, reason="AddressSanitizer cannot start under a memory limit")
def test_running_out_of_memory_is_an_error(pixfuse):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))

    message = pixfuse.error("stats", png_that_claims(32_000), preexec_fn=limit_memory)
    assert "'picture' does not fit in memory" in message


def test_cuda_with_no_gpu_says_why(pixfuse, cat):
    no_gpu = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    problem = pixfuse.json("devices", env=no_gpu)["problem"]
    assert problem
    assert problem in pixfuse.run("devices", env=no_gpu).stdout.decode()
    assert problem in pixfuse.error("stats", file_of(encode(cat)), "--device", "cuda", env=no_gpu)


def test_a_gpu_that_is_not_there_is_an_error(pixfuse, cat):
    assert pixfuse.error("stats", file_of(encode(cat)), "--device", "cuda:99").startswith("pixfuse: ")


@pytest.mark.parametrize(
    "option",
    [
        *[("--device", name) for name in ("gpu", "cuda:", "cuda:-1", "cuda:0x")],
        *[("--tolerance", value) for value in ("-1", "nan", "many")],
        *[("--data-range", value) for value in ("0", "inf")],
        ("--max-pixels", "0"),
        ("--page", "1.5"),
        ("--colour",),
    ],
)
def test_a_bad_option_is_named(pixfuse, cat, option):
    name = file_of(encode(cat))
    assert option[0] in pixfuse.error("compare", name, name, *option)


def test_a_missing_or_unknown_subcommand_is_an_error(pixfuse):
    assert "compare" in pixfuse.error()
    assert "frobnicate" in pixfuse.error("frobnicate")
    assert "B is required" in pixfuse.error("compare", "a.png")


def test_output_that_cannot_be_written_is_an_error(pixfuse, cat):
    name = file_of(encode(cat))
    with Path(name).open("rb") as read_only:
        done = pixfuse.run("stats", name, stdout=read_only)
    assert (done.returncode, done.stderr) == (2, b"pixfuse: the output cannot be written\n")
