"""Makes a draw of the sweep again in Python, on NumPy arrays or torch's CUDA tensors."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

import pixfuse as px
from harness.draws import Buffer, Draw
from harness.method import Method, round_of
from harness.native import DTYPES, Array, aligned_empty

MOST_COPIES = 32

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "less": px.fuse(lambda a, b: a < b),
    "xor": px.fuse(lambda a, b: a ^ b),
    "shift": px.fuse(lambda x: x >> 2),
    "gamma": lambda x, **rest: px.pow(x, 0.45, **rest),
    "clamp": lambda x, **rest: px.clamp(x, 0, 100, **rest),
    "blend": px.fuse(lambda a, b: px.cast(a * 0.25 + b * 0.75, a.dtype)),
    "where": lambda a, b, condition, **rest: px.where(condition, a, b, **rest),
    "merge": lambda *parts, **rest: px.merge(parts, **rest),
    "split": px.fuse(lambda x: tuple(px.channel(x, i) for i in range(x.shape[-1]))),
    "yuv": lambda *planes, **rest: px.yuv(planes, **rest),
}
"""The operations that are not the function of their name."""


@cache
def tile(dtype: str) -> Array:
    """The bytes of a few million random samples."""
    random = np.random.default_rng(0)
    if dtype == "bool" or "f" not in dtype:
        return random.integers(0, 2 if dtype == "bool" else 256, 2**23, np.uint8)
    values = random.random(2**21, np.float32)
    return (values.view(np.uint16)[1::2].copy() if dtype == "bf16" else values.astype(DTYPES[dtype])).view(np.uint8)


def on_cpu(buffer: Buffer, fill: str) -> Any:
    memory = aligned_empty((buffer.bytes,), np.uint8)
    memory[:] = np.resize(tile(fill)[: buffer.bytes], buffer.bytes)
    return np.ndarray(buffer.shape, DTYPES[buffer.dtype], memory.data, buffer.offset, buffer.strides)


@cache
def tile_on_gpu(dtype: str) -> Any:
    import torch

    return torch.from_numpy(tile(dtype)).cuda()


def on_gpu(buffer: Buffer, fill: str) -> Any:
    import torch

    source = tile_on_gpu(fill)[: buffer.bytes]
    memory = source.repeat(-(-buffer.bytes // len(source))).view(getattr(torch, DTYPES[buffer.dtype]))
    size = memory.element_size()
    return memory.as_strided(buffer.shape, [stride // size for stride in buffer.strides], buffer.offset // size)


def can_hold(draw: Draw, device: str) -> bool:
    """NumPy has no bf16, and torch no negative strides."""
    if device == "cpu":
        return "bf16" not in (draw.inputs[0].dtype, draw.keywords.get("dtype"))
    return all(stride >= 0 for buffer in draw.inputs for stride in buffer.strides)


def call_of(draw: Draw, device: str) -> Callable[..., Any]:
    keywords = {name: DTYPES[value] if name == "dtype" else value for name, value in draw.keywords.items()}
    if side := draw.box_side:
        _, height, width, _ = draw.inputs[0].shape
        boxes = np.array([(x, y, side, side) for y in range(0, height, side) for x in range(0, width, side)], np.int32)
        keywords["regions"] = px.to_device(boxes, device) if device == "cuda" else boxes
    return partial(FUNCTIONS.get(draw.operation) or getattr(px, draw.operation), **keywords)


def replay(draw: Draw, device: str, method: Method) -> Draw:
    """The draw with its time from Python. Images go to `out=`, as they do in C++."""
    make, wait = on_cpu, lambda: None
    if device == "cuda":
        import torch

        make, wait = on_gpu, torch.cuda.synchronize
    call = call_of(draw, device)
    frames = []
    for _ in range(min(draw.copies, MOST_COPIES)):
        images = [make(buffer, buffer.dtype) for buffer in draw.inputs[: len(draw.inputs) - draw.masked]]
        keywords = {"mask": make(draw.inputs[-1], "bool")} if draw.masked else {}
        result = call(*images, **keywords)
        if isinstance(result, px.Expr):
            result = px.eval(result)
        if len(getattr(result[0] if isinstance(result, tuple) else result, "shape", ())) == 4:
            keywords["out"] = result
        frames.append([partial(call, *images, **keywords)])
    return replace(draw, time=method.race([round_of(lambda bound: bound(), frames, wait)])[0])
