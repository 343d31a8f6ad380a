"""Installs the build in PIXFUSE_BUILD_DIR, and builds the manual's programs against it from outside."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest
import skimage.data

DOCS = Path(__file__).resolve().parents[2] / "docs"
WITHOUT_VIPS = "-DCMAKE_DISABLE_FIND_PACKAGE_PkgConfig=ON"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (DOCS / page).read_text(), re.MULTILINE | re.DOTALL)


def run(*command, folder=None, status=0):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout if status == 0 else done.stderr


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    if "PIXFUSE_BUILD_DIR" not in os.environ:
        pytest.skip("PIXFUSE_BUILD_DIR does not name a build")
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", os.environ["PIXFUSE_BUILD_DIR"], "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved since")


def configure(folder, prefix, project, page, *options, status=0):
    (folder / "CMakeLists.txt").write_text(blocks("guides/install.md", "cmake")[project])
    (folder / "main.cpp").write_text(blocks(page, "cpp")[0])
    return run("cmake", "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}", *options, ".", folder=folder, status=status)


def test_the_library_works_without_libvips(prefix, tmp_path):
    configure(tmp_path, prefix, 0, "guides/install.md", WITHOUT_VIPS)
    run("cmake", "--build", tmp_path)
    assert run(tmp_path / "inspect") == blocks("guides/install.md", "text")[0]
    assert "libvips" not in run("ldd", tmp_path / "inspect")


def test_the_io_component_reads_and_writes_files(prefix, tmp_path):
    configure(tmp_path, prefix, 1, "reference/files.md")
    run("cmake", "--build", tmp_path)
    shutil.copy(Path(skimage.data.__file__).parent / "chelsea.png", tmp_path / "cat.png")
    assert run(tmp_path / "inspect", folder=tmp_path) == blocks("reference/files.md", "text")[0]


def test_the_io_component_says_what_it_lacks(prefix, tmp_path):
    assert "libvips" in configure(tmp_path, prefix, 1, "reference/files.md", WITHOUT_VIPS, status=1)


def test_a_cv_cuda_program_builds_on_stock_opencv(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(blocks("guides/migration.md", "cmake")[0])
    shutil.copy(DOCS.parent / "examples" / "from_opencv.cpp", tmp_path)
    run("cmake", "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}", ".", folder=tmp_path)
    run("cmake", "--build", tmp_path)
    photo = Path(skimage.data.__file__).parent / "camera.png"
    printed = run(tmp_path / "from_opencv", photo, tmp_path / "edges.png")
    said = dict(line.split(": ") for line in printed.splitlines())

    grey = skimage.data.camera().astype(float)
    edges = np.hypot(np.diff(grey, axis=1)[:-1], np.diff(grey, axis=0)[:, :-1])
    y, x = np.unravel_index(edges.argmax(), edges.shape)
    assert float(said["mean"]) == pytest.approx(grey.mean(), rel=1e-5)
    assert float(said["deviation"]) == pytest.approx(grey.std(), rel=1e-5)
    assert said["strongest edge"] == f"{edges.max():.6g} at [{x}, {y}]"
    assert int(said["strong edges"]) == np.count_nonzero(edges > 32)
    written = cv2.imread(str(tmp_path / "edges.png"), cv2.IMREAD_UNCHANGED)
    np.testing.assert_allclose(written, edges * 255 / edges.max(), rtol=0, atol=0.501)
    assert "missing.png" in run(tmp_path / "from_opencv", "missing.png", "edges.png", folder=tmp_path, status=1)


def test_the_program_is_installed(prefix):
    assert "cpu" in run(prefix / "bin" / "pixfuse", "devices")


def test_everything_reports_one_version(prefix):
    px = pytest.importorskip("pixfuse")
    version = px.__version__
    assert re.fullmatch(r"\d+\.\d+\.\d+", version)
    assert run(prefix / "bin" / "pixfuse", "--version") == f"pixfuse {version}\n"
    assert f'version = "{version}";' in (prefix / "include/pixfuse/version.hpp").read_text()
    assert f'set(PACKAGE_VERSION "{version}")' in next(prefix.rglob("pixfuse-config-version.cmake")).read_text()
