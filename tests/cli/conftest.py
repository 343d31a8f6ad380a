"""Fixtures that drive the program named by PIXFUSE_BIN."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import skimage.data
import tifffile

ROOT = Path(__file__).resolve().parents[2]


def refuse_constant(name):
    raise AssertionError(f"{name} is not JSON")


class Command:
    def __init__(self, program, folder=None):
        self.program = program
        self.folder = folder

    def run(self, *arguments, **options):
        options.setdefault("stdout", subprocess.PIPE)
        return subprocess.run(
            [self.program, *map(str, arguments)],
            cwd=self.folder,
            stderr=subprocess.PIPE,
            timeout=120,
            check=False,
            **options,
        )

    def json(self, *arguments, status=0, **options):
        done = self.run(*arguments, "--json", **options)
        assert (done.returncode, done.stderr) == (status, b"")
        return json.loads(done.stdout, parse_constant=refuse_constant)

    def error(self, *arguments, **options):
        """The message of a run that must fail, and print no part of a result."""
        done = self.run(*arguments, **options)
        assert (done.returncode, done.stdout) == (2, b""), done.stderr
        return done.stderr.decode(errors="replace")

    def assert_reads(self, path, expected, *arguments):
        """The file gives exactly `expected`, which is (H, W), (H, W, C) or (N, H, W, C)."""
        pages = expected if expected.ndim == 4 else np.atleast_3d(expected)[None]
        count, height, width, channels = pages.shape
        reference = self.folder / "expected.tif"
        with tifffile.TiffWriter(reference) as writer:
            for page in pages:
                if channels == 1:
                    writer.write(page[..., 0], photometric="minisblack", metadata=None)
                else:
                    writer.write(page, photometric="minisblack", planarconfig="contig", metadata=None)
        stats = self.json("stats", path, *arguments)
        assert [stats[key] for key in ("pages", "height", "width", "channels")] == [count, height, width, channels]
        # Both files below pass through pixfuse's TIFF reader, so NumPy anchors the values.
        assert stats["mean"] == pytest.approx(pages.mean(axis=(0, 1, 2), dtype=np.float64), rel=1e-9)
        if not arguments:
            assert self.json("compare", path, reference)["passed"]


@pytest.fixture(scope="session")
def program():
    if "PIXFUSE_BIN" not in os.environ:
        pytest.skip("PIXFUSE_BIN does not name the pixfuse program")
    return Path(os.environ["PIXFUSE_BIN"]).resolve(strict=True)


@pytest.fixture(scope="session")
def gpu_problem(program):
    return Command(program).json("devices")["problem"]


@pytest.fixture
def pixfuse(program, tmp_path, monkeypatch):
    """The program. The test and it both work in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return Command(program, tmp_path)


@pytest.fixture(params=["cpu", "cuda:0"])
def device(request, gpu_problem):
    if request.param != "cpu" and gpu_problem:
        pytest.skip("no GPU")
    return request.param


@pytest.fixture(scope="session")
def photos():
    """The folder of the photographs that scikit-image ships."""
    return Path(skimage.data.__file__).parent


@pytest.fixture(scope="session")
def cat():
    """A small RGB photograph whose sides are multiples of nothing."""
    return np.ascontiguousarray(skimage.data.chelsea()[60:191, 120:293])


@pytest.fixture
def shared_images():
    folder = ROOT.parent / "shared" / "images"
    if not folder.is_dir():
        pytest.skip("the PngSuite and EXIF test sets are not beside the checkout")
    return folder


@pytest.fixture
def photo_folder(pixfuse, photos):
    """Fills `train` with grey, RGB and RGBA photographs and a file of labels, and gives the photographs' paths."""
    names = ["camera.png", "chelsea.png", "coffee.png", "text.png", "launch/rocket.jpg", "launch/logo.png"]
    Path("train/launch").mkdir(parents=True)
    Path("train/labels.csv").write_text("chelsea.png,cat\n")
    return [shutil.copy(photos / Path(name).name, Path("train", name)) for name in names]


@pytest.fixture
def long_folder(pixfuse, photos):
    """Fills `long` with enough photographs that a run can be seen midway, and gives their number."""
    count = 200
    Path("long").mkdir()
    for index in range(count):
        Path(f"long/{index}.jpg").symlink_to(photos / ("retina.jpg" if index % 2 else "hubble_deep_field.jpg"))
    return count
