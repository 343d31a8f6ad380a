"""Statistics of boxes."""

import numpy as np
import pytest

import pixfuse as px
from kinds import host

BOXES = np.array([[0, 0, 50, 40], [7, 9, 20, 11], [45, 30, 99, 99]], dtype="int32")
IMAGES = np.random.default_rng(0).integers(0, 256, (2, 40, 50, 3), dtype="uint8")


def crops(image):
    return [image[y : y + height, x : x + width] for x, y, width, height in BOXES]


@pytest.mark.parametrize("on_host", [False, True])
def test_regions_add_an_axis_after_the_batch(kind, on_host):
    boxes = BOXES if on_host else kind.put(BOXES)
    mean, std = px.mean_std(kind.put(IMAGES), regions=boxes)
    np.testing.assert_allclose(host(mean), [[c.mean((0, 1)) for c in crops(image)] for image in IMAGES])
    np.testing.assert_allclose(host(std), [[c.std((0, 1)) for c in crops(image)] for image in IMAGES])


def test_a_mask_applies_within_each_region_and_places_are_the_images():
    image = np.arange(2000, dtype="int32").reshape(40, 50)
    found = px.min_max_loc(image, mask=image % 2 == 1, regions=BOXES)
    assert found.min.tolist() == [1, 457, 1545]
    assert (found.min_loc.x.tolist(), found.min_loc.y.tolist()) == ([1, 7, 45], [0, 9, 30])


def test_boxes_may_name_their_images():
    corners = [[0.0, 0.0, 10.0, 5.0], [2.0, 2.0, 4.0, 4.0]]
    got = px.norm(IMAGES, "l1", regions=corners, box_format="xyxy", box_image=[1, 0])
    assert got.tolist() == [IMAGES[1, :5, :10].sum(), IMAGES[0, 2:4, 2:4].sum()]


def test_histograms_and_comparisons_take_regions():
    counts = px.histogram(IMAGES[0, ..., 0], 4, (0, 256), regions=BOXES)
    assert counts.tolist() == [np.histogram(c, 4, (0, 256))[0].tolist() for c in crops(IMAGES[0, ..., 0])]
    changed = IMAGES[0].copy()
    changed[35, 48] ^= 1
    assert px.compare(IMAGES[0], changed, regions=BOXES).passed.tolist() == [False, True, False]


def test_statistics_of_regions_combine_with_each_other_but_not_with_pixels():
    image = px.lazy(IMAGES[0])
    mean, std = px.mean_std(image, regions=BOXES)
    np.testing.assert_allclose(px.eval(std / mean), [c.std((0, 1)) / c.mean((0, 1)) for c in crops(IMAGES[0])])
    with pytest.raises(ValueError, match="statistic of regions"):
        image - mean


def test_no_boxes_are_valid():
    assert px.sum(IMAGES, regions=BOXES[:0]).shape == (2, 0, 3)
