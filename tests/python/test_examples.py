"""The Python programs in examples/, which check their own results."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(name, *needs):
    if missing := [module for module in needs if not find_spec(module)]:
        pytest.skip(f"{' and '.join(missing)} not installed")
    done = subprocess.run([sys.executable, EXAMPLES / name], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.skipif("PIXFUSE_TEST_ALL" not in os.environ, reason="it downloads a model: run ./run test --all")
def test_resnet_sees_the_same_cat_and_coffee_as_with_torchvision():
    printed = run("classify.py", "torch", "torchvision", "timm")
    assert all(words in printed for words in ("tabby", "espresso", "are the same"))


def test_moving_objects_are_found_and_cropped_in_nv12_frames():
    assert run("camera_graph.py", "torch").count(" ok\n") == 4
