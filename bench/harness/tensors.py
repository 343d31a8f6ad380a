"""`to_tensor` on the CPU, beside the preprocessing that it replaces. Each row follows one peer's rules."""

import importlib.util
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import PIL.Image

import pixfuse as px
from harness.method import Method, round_of
from harness.native import Array
from harness.report import Report, figure, print_header, print_row

MEAN, STD = np.array([0.485, 0.456, 0.406], "float32"), np.array([0.229, 0.224, 0.225], "float32")
VIDEO, PHOTO = (1080, 1920), (375, 500)
FRAMES = 8


@dataclass(frozen=True)
class Row:
    name: str
    source: tuple[int, int]
    options: dict[str, Any]
    peer: str
    function: Callable[[Any], Any]
    convert: Callable[[Array], Any] = np.asarray
    """To the peer's own kind of image, which is not timed."""
    tolerance: float = 1e-6


def blob(x: Array, side: int) -> Any:
    return cv2.dnn.blobFromImage(x, 1 / 255, (side, side), swapRB=True)


def normalized(image: PIL.Image.Image) -> Any:
    planes = np.asarray(image).transpose(2, 0, 1).astype("float32", order="C")
    planes *= (1 / (255 * STD))[:, None, None]
    planes -= (MEAN / STD)[:, None, None]
    return planes


def pillow_stretch(image: PIL.Image.Image) -> Any:
    return normalized(image.resize((224, 224), PIL.Image.Resampling.BILINEAR))


def pillow_imagenet(image: PIL.Image.Image) -> Any:
    return normalized(image.resize((341, 256), PIL.Image.Resampling.BILINEAR).crop((58, 16, 282, 240)))


def rows(threads: int) -> list[Row]:
    cv2.setNumThreads(threads)
    opencv = {"like": "opencv", "swap_rb": True}
    stretch = {"size": (224, 224), "mean": MEAN.tolist(), "std": STD.tolist()}
    imagenet = {"preset": "imagenet"}
    stretched, cropped = "1080p to 224 x 224, mean and std", "500 x 375, imagenet"
    found = [
        Row("1080p to 640 x 640", VIDEO, {"size": (640, 640), **opencv}, "`blobFromImage`", lambda x: blob(x, 640)),
        Row("1080p to 224 x 224", VIDEO, {"size": (224, 224), **opencv}, "`blobFromImage`", lambda x: blob(x, 224)),
        Row(stretched, VIDEO, stretch, "Pillow and NumPy", pillow_stretch, PIL.Image.fromarray),
        Row(cropped, PHOTO, imagenet, "Pillow and NumPy", pillow_imagenet, PIL.Image.fromarray),
    ]
    if not importlib.util.find_spec("torchvision"):
        print("\ntorchvision is left out: it is not installed.")
        return found
    import torch
    from torchvision.transforms import v2

    torch.set_num_threads(threads)
    scale = [v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN.tolist(), STD.tolist(), inplace=True)]

    def tensor(x: Array) -> Any:
        """Channels-last u8 is what its resize is fastest on."""
        return torch.from_numpy(x).permute(2, 0, 1)

    # Its u8 weights are coarser than Pillow's, so a sample may be off by one.
    one_level = 1.01 / 255 / float(STD.min())
    for name, source, options, steps in [
        (stretched, VIDEO, stretch, [v2.Resize((224, 224))]),
        (cropped, PHOTO, imagenet, [v2.Resize(256), v2.CenterCrop(224)]),
    ]:
        found.append(Row(name, source, options, "torchvision v2", v2.Compose(steps + scale), tensor, one_level))
    return found


def race(row: Row, method: Method, report: Report, *, peers: bool) -> list[float]:
    images = list(np.random.default_rng(0).integers(0, 256, (FRAMES, *row.source, 3), dtype="uint8"))

    def ours(x: Array) -> Any:
        return px.to_tensor(x, **row.options)

    rounds = [round_of(ours, [[x] for x in images], lambda: None)]
    if not peers:
        return [*method.race(rounds), math.nan]
    theirs = [[row.convert(x)] for x in images]
    difference = np.abs(ours(images[0]) - np.asarray(row.function(*theirs[0]))).max()
    if not difference <= row.tolerance:
        report.fail(f"{row.peer}, {row.name}", ValueError(f"the results differ by {difference}"))
    return method.race([*rounds, round_of(row.function, theirs, lambda: None)])


def print_tensors(pattern: str, threads: int | None, method: Method, report: Report, *, peers: bool) -> None:
    px.set_num_threads(threads or 0)
    threads = px.cpu_info().threads
    chosen = [row for row in rows(threads) if re.search(pattern, f"to_tensor, {row.name}")]
    if chosen:
        print_header(f"`to_tensor`, {threads} thread{'s' * (threads > 1)}", "Peer", "pixfuse", "Its time", "Speed-up")
    for row in chosen:
        failures = report.failures
        ours, theirs = race(row, method, report, peers=peers)
        mark = " FAILED" if report.failures > failures else ""
        print_row(row.name, row.peer, figure(ours), figure(theirs), figure(theirs / ours) + mark)
