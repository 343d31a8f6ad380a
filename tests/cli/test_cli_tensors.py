"""pixfuse tensor."""

import os
import re
import resource
import signal
import subprocess
import time
from pathlib import Path

import cv2
import numpy as np
import PIL
import pytest
import tifffile
from PIL import Image

LIKE = ["--like", "pillow12"] if int(PIL.__version__.split(".")[0]) < 13 else []
MEAN, STD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


def centre_crop(path):
    image = Image.open(path).convert("RGB")
    width, height = (256 * side // min(image.size) for side in image.size)
    left, top = round((width - 224) / 2), round((height - 224) / 2)
    return np.asarray(image.resize((width, height), Image.Resampling.BILINEAR))[top : top + 224, left : left + 224]


def files():
    return sorted(path.name for path in Path().iterdir())


def test_grey_rgb_and_rgba_files_make_one_imagenet_batch_and_its_preview(pixfuse, photos, device):
    paths = [photos / name for name in ("coffee.png", "camera.png", "logo.png", "chelsea.png", "coffee.png")]
    options = ["--preset", "imagenet", "--preview", "seen.png", "--device", device, *LIKE]
    report = pixfuse.json("tensor", *paths, "-o", "batch.npy", *options)
    pictures = np.stack([centre_crop(path) for path in paths])
    batch = np.load("batch.npy", mmap_mode="r")
    assert (batch.dtype, list(batch.shape), report["device"]) == ("float32", report["shape"], device)
    np.testing.assert_allclose(batch, ((pictures / np.float32(255) - MEAN) / STD).transpose(0, 3, 1, 2), atol=1e-6)
    assert [item["path"] for item in report["items"]] == [str(path) for path in paths]
    sheet = np.vstack([np.hstack(pictures[:3]), np.hstack([*pictures[3:], 0 * pictures[0]])])
    np.testing.assert_array_equal(Image.open("seen.png"), sheet)


def test_a_letterbox_is_opencvs_and_says_where_the_image_lies(pixfuse, photos):
    options = ["--preset", "yolo", "--size", "160x180", "--dtype", "uint8", "--layout", "NHWC", "--swap-rb"]
    [item] = pixfuse.json("tensor", photos / "coffee.png", "-o", "batch.npy", *options)["items"]
    assert (item["width"], item["height"]) == (600, 400)
    assert item["placement"] == {"x": 0, "y": 20, "width": 180, "height": 120}
    expected = np.full((1, 160, 180, 3), 114, "uint8")
    expected[0, 20:140] = cv2.resize(cv2.imread(str(photos / "coffee.png")), (180, 120))
    np.testing.assert_array_equal(np.load("batch.npy"), expected, strict=True)


def test_a_deep_file_needs_its_range(pixfuse, cat):
    deep = cat[..., 0].astype("uint16") * 16
    tifffile.imwrite("deep.tif", deep)
    Image.fromarray(cat).save("cat.png")
    command = ["tensor", "--mean", "-0.5", "deep.tif", "-o", "b.npy", "--size", "131x173", "--gray", "--std", "2"]
    assert "'deep.tif' is u16, so it needs --data-range" in pixfuse.error(*command)
    assert "the depths differ" in pixfuse.error(*command, "cat.png", "--data-range", 4095)
    pixfuse.json(*command, "--data-range", 4095, "--dtype", "float16")
    expected = (deep[None, None] / np.float32(4095) + 0.5) / 2
    np.testing.assert_array_equal(np.load("b.npy"), expected.astype("float16"), strict=True)


def test_items_come_from_paths_folders_and_a_list_in_that_order(pixfuse):
    names = ["z.png", "d/a.png", "d/b/c.png", "d/no extension", "y.png", "d/.hidden.png"]
    Path("d/b").mkdir(parents=True)
    for value, name in enumerate(names):
        Image.fromarray(np.full((3, 3), value, "uint8")).save(name, "PNG")
    Path("d/labels.txt").write_text("P1 cat\n")
    Path("d/Thumbs.db").write_bytes(bytes(99))
    options = "-o", "b.npy", "--size", 1, "--gray", "--dtype", "uint8"
    report = pixfuse.json("tensor", "z.png", "d", "--files-from", "-", *options, input=b"z.png\ny.png\nd/b\nz.png\n")
    order = [0, 1, 2, 3, 0, 4, 2, 0]
    assert [item["path"] for item in report["items"]] == [names[index] for index in order]
    assert np.load("b.npy").ravel().tolist() == order
    Path("empty").mkdir()
    assert "found no images in 'empty'" in pixfuse.error("tensor", "d", "empty", *options)
    assert "names no files" in pixfuse.error("tensor", "--files-from", "-", *options, input=b"")
    assert "needs a PATH" in pixfuse.error("tensor", *options)


def test_one_of_several_pages_must_be_chosen(pixfuse, cat):
    Image.fromarray(cat).save("pages.tif", save_all=True, append_images=[Image.fromarray(255 - cat)])
    command = ["tensor", "pages.tif", "-o", "b.npy", "--size", "131x173", "--dtype", "uint8", "--layout", "NHWC"]
    assert "2 pages: choose one with --page" in pixfuse.error(*command)
    pixfuse.json(*command, "--page", 1)
    np.testing.assert_array_equal(np.load("b.npy"), [255 - cat])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "--size or --preset"),
        (["--preset", "resnet"], "only imagenet, clip and yolo"),
        *((["--size", size], f"'{size}' is not a side") for size in ("0", "4x", "4x0", "4,4", "x")),
        (["--size", 99999], "more than 2^30 pixels"),
        (["--size", 4, "--std", "1,0,1"], "std must be finite and not zero"),
        (["--size", 4, "--mean", "1,2"], "mean must have 1 value or one for each of the 3"),
        (["--size", 4, "--filter", "area"], "pillow has no area filter"),
        (["--size", 4, "--dtype", "bfloat16"], "not one of float32, float16, uint8"),
        (["--size", 4, "--preview", "cat.png"], "is an input"),
        (["--size", 4, "--preview", "missing/seen.png"], "cannot be written"),
        (["--size", 4, "--preview", "seen.png", "cut.png"], "cut.png"),
        (["--size", 4, "missing.png"], "missing.png"),
        (["--size", 4, "."], "cut.png"),
        (["--size", 4, "--files-from", "absent"], "the list 'absent' cannot be read"),
    ],
)
def test_an_error_names_its_cause_and_leaves_the_earlier_file(pixfuse, cat, options, message):
    Image.fromarray(cat).save("cat.png")
    Path("cut.png").write_bytes(Path("cat.png").read_bytes()[:5000])
    pixfuse.json("tensor", "cat.png", "-o", "batch.npy", "--size", 2)
    earlier = Path("batch.npy").read_bytes()
    assert message in pixfuse.error("tensor", "cat.png", "-o", "batch.npy", *options)
    assert (files(), Path("batch.npy").read_bytes()) == (["batch.npy", "cat.png", "cut.png"], earlier)


def test_a_full_disk_leaves_nothing(pixfuse, photos):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    command = ["tensor", photos / "coffee.png", "-o", "batch.npy", "--preset", "clip"]
    assert "'batch.npy' cannot be written" in pixfuse.error(*command, preexec_fn=limit)
    assert files() == []


def has_written(process):
    return int(re.search(r"wchar: (\d+)", Path(f"/proc/{process.pid}/io").read_text())[1]) > 100_000


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_an_interrupted_run_leaves_nothing(pixfuse, photos, stop):
    try:
        os.close(os.open(".", os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        if stop == signal.SIGKILL:
            pytest.skip("this file system has no files without a name")
    command = [pixfuse.program, "tensor", *["a"] * 20_000, "-o", "batch.npy", "--size", "99"]
    Path("a").symlink_to(photos / "retina.jpg")
    with subprocess.Popen(command, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)) as process:
        while process.poll() is None and not has_written(process):
            time.sleep(0.01)
        process.send_signal(stop)
    assert (process.returncode, files()) == (-stop, ["a"])
