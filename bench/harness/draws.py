"""The sweep's random cases, which `pixfuse_bench --draws` makes and times."""

import math
from dataclasses import dataclass
from typing import Any

LARGE_PIXELS = 3840 * 2160


@dataclass(frozen=True)
class Buffer:
    """A view within a block of memory. Axes are N, H, W and C, and distances are in bytes."""

    dtype: str
    shape: list[int]
    strides: list[int]
    offset: int
    bytes: int


@dataclass(frozen=True)
class Draw:
    title: str
    operation: str
    keywords: dict[str, Any]
    layout: str
    masked: bool
    """The mask is the last input."""
    box_side: int
    """Of regions that cover the image, or 0."""
    memory_bound: bool
    copies: int
    inputs: list[Buffer]
    time: float
    floor: float

    @classmethod
    def parse(cls, fields: dict[str, Any]) -> "Draw":
        return cls(**{**fields, "inputs": [Buffer(**buffer) for buffer in fields["inputs"]]})

    @property
    def ratio(self) -> float:
        return self.time / self.floor

    @property
    def pixels(self) -> int:
        return math.prod(self.inputs[0].shape[:3])

    @property
    def group(self) -> str:
        size = (
            "4K and above" if self.pixels >= LARGE_PIXELS else "512 x 512 to 4K" if self.pixels >= 2**18 else "smaller"
        )
        return f"{'Memory-bound' if self.memory_bound else 'Filters, exp, log, pow'}, {size}"

    def traits(self) -> list[str]:
        """What it has in common with other draws."""
        batch, _, _, channels = self.inputs[0].shape
        flags = {"masked": self.masked, "regions": self.box_side, "batch": batch > 1}
        counted = f"{channels} channels" if channels <= 4 else "5 to 16 channels"
        return [self.operation, self.inputs[0].dtype, counted, self.layout, *(name for name in flags if flags[name])]
