"""A JPEG reads if every block of it decodes, and not otherwise."""

import io
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

KINDS = {
    "baseline": {},
    "optimised": {"optimize": True},
    "progressive": {"progressive": True},
    "restarts": {"restart_marker_rows": 1},
}


@pytest.fixture(params=KINDS)
def whole(request, cat):
    buffer = io.BytesIO()
    Image.fromarray(np.pad(cat, ((0, 0), (0, 200), (0, 0)))).save(buffer, "JPEG", quality=90, **KINDS[request.param])
    return buffer.getvalue()


def file_of(contents):
    Path("a.jpg").write_bytes(contents)
    return "a.jpg"


@pytest.mark.parametrize("spare", [bytes(range(1, 60)), b"\1\2" + bytes(200) + b"stale"])
def test_spare_bytes_before_every_marker_are_harmless(pixfuse, whole, spare):
    padded = re.sub(rb"(?=\xff[\xc4\xd0-\xd7\xd9\xda])", spare, whole)
    assert padded.count(spare) > 2
    pixfuse.assert_reads(file_of(padded), np.asarray(Image.open(io.BytesIO(whole))))


@pytest.mark.parametrize("end", [b"", b"\xff", bytes(500), b"anything else"])
def test_the_end_marker_is_not_needed(pixfuse, whole, end):
    pixfuse.assert_reads(file_of(whole[:-2] + end), np.asarray(Image.open(io.BytesIO(whole))))


def test_a_file_that_lacks_any_data_is_truncated(pixfuse, whole):
    markers = [found.start() for found in re.finditer(rb"\xff[\xc4\xd7\xda]", whole)]
    for length in [*markers, *(at + 5 for at in markers), *range(len(whole) - 8, len(whole) - 3)]:
        assert "is truncated" in pixfuse.error("stats", file_of(whole[:length])), length


@pytest.mark.parametrize("share", [0.2, 0.5, 0.8, 0.95])
def test_a_download_that_left_zeros_is_refused(pixfuse, whole, share):
    unfinished = whole[: int(len(whole) * share)].ljust(10 * len(whole), b"\0")
    assert "is truncated" in pixfuse.error("stats", file_of(unfinished))
