import re
from pathlib import Path

import numpy as np

import pixfuse as px
from harness.draws import Draw
from harness.replay import FUNCTIONS, call_of, on_cpu
from harness.sweep import print_ranking

OPERATIONS = "".join(
    path.read_text() for path in (Path(__file__).parents[2] / "bench/native/sweep").glob("*operations.cpp")
)
MIRRORED = {"dtype": "u16", "shape": [1, 40, 50, 3], "strides": [0, 300, -6, 2], "offset": 294, "bytes": 12288}


def draw(**fields):
    usual = {"title": "", "operation": "sum", "keywords": {}, "layout": "flipped", "masked": False, "box_side": 0}
    return Draw.parse(
        {**usual, "memory_bound": True, "copies": 1, "inputs": [MIRRORED], "time": 1, "floor": 1, **fields}
    )


def test_every_function_on_images_is_drawn():
    drawn = set(re.findall(r'"(\w+)"', OPERATIONS))
    on_images = {name for name in px.__all__ if " out:" in (getattr(px, name).__doc__ or "").split("\n")[0]}
    assert len(on_images) > 40
    assert on_images - drawn == {"eval", "channel", "pow"}  # The last two are drawn as "split" and "gamma".
    assert set(FUNCTIONS) <= drawn


def test_python_replays_a_draw_in_its_layout_and_with_its_boxes():
    boxed = draw(box_side=32)
    image = on_cpu(boxed.inputs[0], "u16")
    assert image.strides[1:] == (300, -6, 2)
    sums = call_of(boxed, "cpu")(image)
    np.testing.assert_array_equal(sums[0, 3], image[0, 32:, 32:].sum((0, 1)))
    np.testing.assert_array_equal(sums.sum(1), image.sum((1, 2)))


def test_draws_are_ranked_by_their_time_over_the_floor(capsys):
    print_ranking([draw(title="long", time=90, floor=45), draw(title="slow", time=8, floor=2), draw(title="fine")], 2)
    printed = capsys.readouterr().out
    assert "| Memory-bound, smaller | 3 | 2.00 | 4.00 | 4.00 | 1 |" in printed
    assert printed.endswith("| slow | 8.00 | 2.00 | 4.00 |\n| long | 90.0 | 45.0 | 2.00 |\n")
