"""The package as it is installed: its names, stubs and documentation."""

import ast
import importlib.metadata
import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import pixfuse as px
from kinds import has_gpu, run_script

ROOT = Path(__file__).parents[2]
PACKAGE = Path(px.__file__).parent


def test_every_binding_is_exported_stubbed_and_documented():
    bound = {name for name in dir(px._core) if not name.startswith("_")} - {"version", "compile"}
    stub = ast.parse((PACKAGE / "_core.pyi").read_text())
    assert bound <= set(px.__all__)
    assert bound <= {getattr(node, "name", None) for node in stub.body}
    assert (PACKAGE / "py.typed").exists()
    assert [name for name in px.__all__ if not getattr(px, name).__doc__] == []


def test_the_stubs_accept_right_calls_and_refuse_wrong_ones(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "use.py").write_text(
        "import numpy as np, pixfuse as px\n"
        "x = np.ones((4, 4))\n"
        "print(px.min_max_loc(x, mask=x).max_loc.x, px.eval(px.norm(1 - px.lazy(x) * 2.5 == 3, 'l2'), out=x))\n"
        "px.norm(x, 'l3')\n"
        "px.sum([1])\n"
    )
    command = [sys.executable, "-m", "mypy", "--strict", "use.py"]
    environment = os.environ | {"PYTHONPATH": str(PACKAGE.parent)}
    report = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True).stdout
    assert re.findall(r"^(\S+): error", report, re.MULTILINE) == ["use.py:4", "use.py:5"], report


def test_nvidias_wheels_are_searched_for_nvrtc(tmp_path, monkeypatch):
    folders = [tmp_path / "nvidia/cu13/lib", tmp_path / "nvidia/cuda_nvrtc/lib"]
    for folder in folders:
        folder.mkdir(parents=True)
    added = []
    monkeypatch.setattr(sys, "path", [str(tmp_path), str(tmp_path / "missing")])
    monkeypatch.setattr(px._core, "add_nvrtc_folder", added.append)
    px._cuda.add_nvrtc_wheels()
    assert added == [str(folder) for folder in folders]


def test_the_extra_admits_only_the_ray_that_is_tested():
    if importlib.util.find_spec("ray") is None:
        pytest.skip("Ray is not installed")
    assert f'"ray[data]=={importlib.metadata.version("ray")}"' in (ROOT / "pyproject.toml").read_text()


def examples():
    guides = (f"docs/guides/{name}.md" for name in ("tensors", "inspection", "filters"))
    for name in ("README.md", "docs/tutorials/python.md", *guides):
        page = ROOT / name
        blocks = re.findall(r"^```python\n(.*?)^```", page.read_text(), re.M | re.S)
        yield from (pytest.param(block, id=f"{page.name}-{index}") for index, block in enumerate(blocks, 1))


@pytest.mark.parametrize("source", list(examples()))
def test_an_example_runs(source):
    for module in re.findall(r"^import (torch|cupy|jax)", source, re.M):
        pytest.importorskip(module)
    if "# Needs a GPU" in source and not has_gpu():
        pytest.skip("no usable GPU")
    assert run_script(f"exec({source!r}, {{}}); print('ran')").endswith("ran")
