"""The limits of `compare`, its heat map, two folders and the report."""

import base64
import io
import os
import pty
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
import skimage.color
import tifffile
from PIL import Image
from skimage.metrics import structural_similarity

CYAN, HOTTEST = (0, 255, 255), (245, 248, 70)


def save(name, pixels):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(name)
    return name


def wang(a, b, data_range=255):
    options = {"gaussian_weights": True, "use_sample_covariance": False, "channel_axis": 2 if a.ndim == 3 else None}
    return structural_similarity(a, b, data_range=data_range, **options)


def where_is(colour, picture):
    return np.argwhere((picture == colour).all(axis=2))


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.names, self.images = [], [], []
        self.in_name = False
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.in_name = tag == "bdi"
        if tag == "img":
            kind, data = dict(attributes)["src"].split(";base64,")
            image = Image.open(io.BytesIO(base64.b64decode(data, validate=True)))
            assert kind == f"data:{image.get_format_mimetype()}"
            self.images.append(np.asarray(image))

    def handle_data(self, data):
        if self.in_name:
            self.names.append(data)
        self.in_name = False


@pytest.fixture
def flawed(pixfuse):
    """Two files of 1000 pixels, of which one differs by 3 and one by 40."""
    b = np.full((25, 40), 100, np.uint8)
    a = b.copy()
    a[4, 7], a[12, 21] = 103, 60
    return "compare", save("a.png", a), save("b.png", b)


def test_ssim_is_scikit_images(pixfuse, device, cat):
    other = np.asarray(Image.open(save("b.jpg", cat)))
    reported = pixfuse.json("compare", save("a.png", cat), "b.jpg", "--device", device, status=1)
    assert (reported["ssim"], reported["left_out"]) == (pytest.approx(wang(cat, other), abs=1e-5), {})


def test_no_window_spans_two_pages(pixfuse, cat):
    a = np.moveaxis(cat, 2, 0).astype(np.uint16) * 16
    b = a // 256 * 256
    mask = np.ones(a.shape, np.uint8)
    mask[2] = 0
    for name, pages in (("a.tif", a), ("b.tif", b), ("mask.tif", mask)):
        tifffile.imwrite(name, pages, photometric="minisblack")
    reported = pixfuse.json("compare", "a.tif", "b.tif", "--data-range", 4095, "--mask", "mask.tif", status=1)
    assert reported["ssim"] == pytest.approx((wang(a[0], b[0], 4095) + wang(a[1], b[1], 4095)) / 2, abs=1e-5)


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("--max-differing 2", 0, "2 of 1000 pixels (0.2%) differ, and 2 may"),
        ("--max-differing 1", 1, "but only 1 may"),
        ("--max-differing 0.2%", 0, "and 0.2% may"),
        ("--max-differing 0.19%", 1, "but only 0.19% may"),
        ("--max-differing 1 --tolerance 3", 0, "differ by more than 3"),
        ("--min-psnr 46", 0, "is at least 46"),
        ("--min-psnr 47", 1, "is not at least 47"),
        ("--min-psnr 47 --data-range 1000", 0, "PSNR 57.9"),
        ("--min-ssim 0.9", 0, "is at least 0.9"),
        ("--min-ssim 0.999 --min-psnr 46", 1, "is not at least 0.999"),
        ("--min-ssim 0.9 --tolerance 3", 1, "1 of 1000 pixels"),
    ],
)
def test_every_limit_that_is_given_must_be_met(pixfuse, flawed, options, status, words):
    reported = pixfuse.json(*flawed, *options.split(), status=status)
    assert (reported["passed"], words in reported["verdict"]) == (status == 0, True), reported["verdict"]


def test_a_tolerance_image_sets_each_pixels_limit(pixfuse, device, flawed):
    tolerance = np.full((25, 40), 2, np.uint8)
    tolerance[12, 21] = 40
    options = "--tolerance", save("t.png", tolerance), "--device", device, "--heatmap", "heat.png"
    assert pixfuse.json(*flawed, *options, status=1)["differing"] == 1
    assert where_is(HOTTEST, np.asarray(Image.open("heat.png"))).tolist() == [[4, 7]]
    assert pixfuse.json(*flawed, "--tolerance", save("t.png", tolerance + 1))["passed"]
    assert "sizes differ" in pixfuse.error(*flawed, "--tolerance", save("t.png", tolerance[1:]))
    assert "3 channels" in pixfuse.error(*flawed, "--tolerance", save("t.png", np.dstack([tolerance] * 3)))


@pytest.mark.parametrize("other", ["RGB", "RGBA"])
def test_alpha_can_be_ignored(pixfuse, cat, other):
    Image.fromarray(cat).convert(other).save("b.png")
    files = "compare", save("a.png", np.dstack([cat, cat[..., 0]])), "b.png"
    assert not pixfuse.json(*files, status=1)["passed"]
    assert pixfuse.json(*files, "--ignore-alpha")["ssim"] == 1


@pytest.mark.parametrize(
    ("shape", "dtype", "keys", "reason"),
    [((20, 20), "uint16", ["psnr", "ssim"], "needs --data-range"), ((10, 20), "uint8", ["ssim"], "11 x 11")],
)
def test_a_score_that_cannot_be_known_is_explained_and_cannot_pass(pixfuse, shape, dtype, keys, reason):
    files = "compare", save("a.png", np.ones(shape, dtype)), "a.png"
    reported = pixfuse.json(*files)
    assert (list(reported["left_out"]), reported["ssim"]) == (keys, None)
    assert reason in pixfuse.run(*files).stdout.decode()
    for key in keys:
        assert reason in pixfuse.error(*files, f"--min-{key}", 0.5)


@pytest.mark.parametrize("limit", ["--max-differing=100%", "--min-psnr=0", "--min-ssim=-1"])
def test_a_mask_that_selects_nothing_meets_no_limit(pixfuse, flawed, limit):
    mask = save("mask.png", np.zeros((25, 40), np.uint8))
    reported = pixfuse.json(*flawed, "--mask", mask, limit, "--heatmap", "h.png", "--report", "r.html", status=1)
    assert reported["verdict"] == "the mask selects no pixels"


def test_a_mask_too_thin_for_a_window_has_no_ssim(pixfuse, flawed):
    reported = pixfuse.json(*flawed, "--mask", save("m.png", np.eye(25, 40, dtype=bool)), "--min-ssim", 0, status=1)
    assert "inside the mask" in reported["verdict"]


def test_the_heat_map_colours_what_differs_and_rings_the_worst(pixfuse, flawed):
    pixfuse.json(*flawed, "--heatmap", "heat.png", "--tolerance", 3, status=1)
    heat = np.asarray(Image.open("heat.png"))
    assert (heat.shape, heat[4, 7].tolist()) == ((25, 40, 3), [35] * 3)
    assert where_is(HOTTEST, heat).tolist() == [where_is(CYAN, heat).mean(axis=0).tolist()] == [[12, 21]]


def test_lightness_rises_with_the_difference(pixfuse):
    ramp = np.tile(np.arange(256, dtype=np.uint8), (30, 1))
    pixfuse.json("compare", save("a.png", ramp), save("b.png", ramp * 0), "--heatmap", "heat.png", status=1)
    lightness = skimage.color.rgb2lab(np.asarray(Image.open("heat.png")))[-1, ::5, 0]
    assert (np.diff(lightness) > 0).all()


def test_the_heat_map_shows_the_worst_page_and_nan(pixfuse):
    b = np.ones((3, 30, 30), np.float32)
    a = b.copy()
    a[0, 1, 1], a[2, 9, 15] = 2, np.nan
    for name, pages in (("a.tif", a), ("b.tif", b)):
        tifffile.imwrite(name, pages, photometric="minisblack")
    pixfuse.json("compare", "a.tif", "b.tif", "--heatmap", "heat.png", "--report", "r.html", status=1)
    assert where_is(HOTTEST, np.asarray(Image.open("heat.png"))).tolist() == [[9, 15]]


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("--heatmap=./b.png", "is an input"),
        ("--heatmap=absent/heat.png", "cannot be written"),
        ("--report=b.png", ".html"),
        ("--min-ssim=98", "--min-ssim"),
        *[(f"--max-differing={limit}", "--max-differing") for limit in ("0.5", "-1", "101%", "%", "inf")],
    ],
)
def test_a_bad_option_is_refused_and_costs_no_file(pixfuse, flawed, option, words):
    before = Path("b.png").read_bytes()
    assert words in pixfuse.error(*flawed, option)
    assert Path("b.png").read_bytes() == before


@pytest.mark.parametrize("name", ["heat.png", "heat.jpg", "heat.webp", "heat.tif", "heat.ppm", "r.html"])
def test_only_an_earlier_output_is_replaced_without_force(pixfuse, flawed, cat, name):
    arguments = *flawed, "--report" if name == "r.html" else "--heatmap", name
    Image.fromarray(cat).save(name, "PNG" if name == "r.html" else None)
    before = Path(name).read_bytes()
    assert "--force" in pixfuse.error(*arguments)
    assert Path(name).read_bytes() == before
    pixfuse.json(*arguments, "--force", status=1)
    pixfuse.json(*arguments, status=1)
    assert (Page(name).images[2] if name == "r.html" else np.asarray(Image.open(name))).shape == (25, 40, 3)


def test_the_verdict_is_given_even_if_the_heat_map_cannot_be(pixfuse):
    done = pixfuse.run("compare", save("a.png", np.zeros((1, 20_000), np.uint8)), "a.png", "--heatmap", "heat.webp")
    assert (done.returncode, done.stdout[:7], b"'heat.webp' was not written" in done.stderr) == (2, b"PASSED:", True)


def peak_bytes(*command):
    """A child's peak counts its parent's memory at the fork, so a small process starts the command."""
    script = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], stdout=s.DEVNULL);"
    script += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    return 1024 * int(subprocess.check_output([sys.executable, "-c", script, *command]))


@pytest.mark.parametrize(
    ("option", "name", "bytes_a_pixel"),
    [*[("--heatmap", f"heat.{kind}", 3) for kind in ("png", "jpg", "tif", "ppm")], ("--report", "r.html", 0)],
)
def test_drawing_takes_no_more_memory_than_the_picture_drawn(pixfuse, option, name, bytes_a_pixel):
    b = np.zeros((6000, 6000), np.uint8)
    command = pixfuse.program, "compare", save("a.png", b + np.eye(6000, dtype=np.uint8)), save("b.png", b)
    extra = peak_bytes(*command, option, name) - peak_bytes(*command)
    assert Path(name).exists()
    assert extra < bytes_a_pixel * b.size + (24 << 20)


@pytest.fixture
def folders(pixfuse, cat):
    for name, step in {"same.png": 1, "deep/slight.png": 4, "bad.png": 64}.items():
        save(f"new/{name}", cat // step * step)
        save(f"old/{name}", cat)
    return "compare", "new", "old/"


def test_folders_are_paired_by_name_and_ordered_worst_first(pixfuse, device, folders, cat):
    reported = pixfuse.json(*folders, "--tolerance", 3, "--device", device, status=1)
    assert [(pair["name"], pair["passed"]) for pair in reported["pairs"]] == [
        ("bad.png", False),
        ("deep/slight.png", True),
        ("same.png", True),
    ]
    assert reported["pairs"][0]["ssim"] == pytest.approx(wang(cat // 64 * 64, cat), abs=1e-5)


def test_a_file_with_no_partner_fails_and_other_files_are_ignored(pixfuse, folders, cat):
    save("new/twin.png", cat)
    save("old/twin.bmp", cat)
    Path("new/notes").write_text("not a picture")
    assert pixfuse.run(*folders, "--tolerance", 64).stdout == b"PASSED: 4 of 4 pairs passed\n"
    save("new/deep/extra.png", cat)
    Path(save("old/gone.png", cat)).rename("old/gone")
    reported = pixfuse.json(*folders, "--tolerance", 64, status=1)
    assert (reported["only_in_a"], reported["only_in_b"]) == (["deep/extra.png"], ["gone"])


def test_a_pair_that_cannot_be_compared_fails_alone(pixfuse, folders, cat):
    save("new/same.png", cat[1:])
    Path("old/bad.png").write_bytes(Path("old/bad.png").read_bytes()[:999])
    first, second, third = pixfuse.json(*folders, "--tolerance", 3, "--report", "r.html", status=1)["pairs"]
    assert ("old/bad.png" in first["error"], "sizes differ" in second["error"], third["passed"]) == (True,) * 3


@pytest.mark.parametrize("name", ["a.npy", "a.QOI", "a.j2k", "a.avif", "a.nii.gz", "a.mp4", "a.y4m", "a.dds"])
def test_a_pair_that_cannot_be_read_passes_only_with_the_same_bytes(pixfuse, folders, name):
    arguments = *folders, "--tolerance", 64, "--report", "r.html"
    contents = bytes(range(256)) * 1000
    Path("new", name).write_bytes(contents)
    assert pixfuse.json(*arguments, status=1)["only_in_a"] == [name]
    Path("old", name).write_bytes(contents)
    assert pixfuse.json(*arguments)["pairs"][-1]["name"] == name
    Path("old", name).write_bytes(contents[:-1] + b"!")
    worst = pixfuse.json(*arguments, status=1)["pairs"][0]
    assert (worst["name"], "not an image" in worst["error"]) == (name, True)


def test_two_copies_of_a_damaged_picture_do_not_pass(pixfuse, folders):
    for folder in ("new", "old"):
        Path(folder, "same.png").write_bytes(b"")
    assert "is empty" in pixfuse.json(*folders, "--tolerance", 64, status=1)["pairs"][0]["error"]


@pytest.mark.parametrize("alias", ["alias", "zalias"])
def test_a_linked_folder_is_paired_under_each_of_its_names(pixfuse, cat, alias):
    for name in ("new/real/a.png", "old/real/a.png", f"old/{alias}/a.png"):
        save(name, cat)
    Path("new", alias).symlink_to("real")
    Path("new/real/up").symlink_to("..")
    assert pixfuse.run("compare", "new", "old").stdout == b"PASSED: 2 of 2 pairs passed\n"
    Path("old", alias, "a.png").unlink()
    Path("old", alias).rmdir()
    assert pixfuse.json("compare", "new", "old", status=1)["only_in_a"] == [f"{alias}/a.png"]


def test_folders_that_link_to_each_other_are_listed_or_refused(pixfuse):
    def link_all(count):
        for i in range(count):
            save(f"{count}/{i}/a.png", np.uint8([[i]]))
            for other in set(range(count)) - {i}:
                Path(f"{count}/{i}/to{other}").symlink_to(f"../{other}")
        return "compare", count, count

    assert len(pixfuse.json(*link_all(2))["pairs"]) == 4
    assert "more than 10000 paths" in pixfuse.error(*link_all(12))


def test_what_spoils_every_pair_is_an_error(pixfuse, folders):
    Path("empty").mkdir()
    assert "no images" in pixfuse.error("compare", "empty", "empty")
    assert "'absent' does not exist" in pixfuse.error("compare", "new", "absent")
    assert "'absent.png'" in pixfuse.error(*folders, "--mask", "absent.png")
    assert "--report" in pixfuse.error(*folders, "--heatmap", "heat.png")


def test_a_terminal_shows_progress(pixfuse, long_folder):
    ours, theirs = pty.openpty()
    with subprocess.Popen([pixfuse.program, "compare", "long", "long"], stderr=theirs) as process:
        os.close(theirs)
        shown = os.read(ours, 4096)
        process.terminate()
    os.close(ours)
    assert f" of {long_folder} files".encode() in shown


def test_the_report_holds_both_pictures_and_the_heat_map_worst_first(pixfuse, folders, cat):
    pixfuse.json(*folders, "--report", "report.html", status=1)
    pixfuse.json("compare", "new/bad.png", "old/bad.png", "--heatmap", "heat.png", status=1)
    page = Page("report.html")
    assert (page.names[2:5], len(page.images)) == (["bad.png", "deep/slight.png", "same.png"], 6)
    for shown, expected in zip(page.images, [cat // 64 * 64, cat, Image.open("heat.png")], strict=False):
        np.testing.assert_array_equal(shown, expected)


def test_a_lone_pixel_survives_in_a_shrunken_heat_map(pixfuse):
    b = np.full((100, 1900), 1000, np.uint16)
    a = b.copy()
    a[-1, -1] += 1
    pixfuse.json("compare", save("a.png", a), save("b.png", b), "--report", "report.html", status=1)
    heat = Page("report.html").images[2]
    assert (heat.shape, where_is(HOTTEST, heat).tolist()) == ((34, 634, 3), [[33, 633]])


def test_only_the_worst_hundred_pairs_have_pictures(pixfuse):
    for level in range(1, 104):
        save(f"a/{level}.png", np.uint8([[level]]))
        save(f"b/{level}.png", np.uint8([[0]]))
    pixfuse.json("compare", "a", "b", "--report", "report.html", status=1)
    assert [image.item() for image in Page("report.html").images[::3]] == list(range(103, 3, -1))


def test_file_names_stay_text_in_the_report(pixfuse, cat):
    name = "<script>\"'&amp;{}é.png"
    for folder, pixels in (("<i>", cat), ("b", cat // 2)):
        save(f"{folder}/{name}", pixels)
        Path(folder, "<u>.png").write_text("damaged")
    save(os.fsdecode(b"<i>/<s>\xff.png"), cat)
    pixfuse.json("compare", "<i>", "b", "--report", "report.html", status=1)
    page = Page("report.html")
    assert {name, f"<i>/{name}", "<u>.png", "<s>\ufffd.png"} <= set(page.names)
    assert not {"script", "i", "u", "s"} & set(page.tags)
