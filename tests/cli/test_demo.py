"""The demo, which is built beside the program."""

import re

import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def demo(pixfuse):
    pixfuse.program = pixfuse.program.with_name("pixfuse-demo")
    if not pixfuse.program.exists():
        pytest.skip("the examples are not built")
    return pixfuse


def test_the_demo_finds_the_scratch_on_every_device(demo, gpu_problem):
    done = demo.run()
    assert done.returncode == 0
    found = re.findall(
        rb"(\d+) of \d+ pixels are off by more than 8; the worst is at x = 22\d\d, y = 6\d\d", done.stdout
    )
    assert found == [b"300"] * (1 if gpu_problem else 2)


def test_the_demo_inspects_two_files(demo, cat):
    Image.fromarray(cat).save("a.png")
    Image.fromarray(cat // 2).save("b.png")
    Image.fromarray(cat[:1, :1]).save("c.png")
    assert f"L1 {np.sum(cat - cat // 2)},".encode() in demo.run("a.png", "b.png").stdout
    assert "1 x 1" in demo.error("a.png", "c.png")
    assert "'absent' cannot be read" in demo.error("a.png", "absent")
