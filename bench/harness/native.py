"""The client of `pixfuse_bench --serve`, whose requests native/serve.hpp describes."""

import json
import math
import subprocess
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]

DTYPES = {"bool": "bool", "bf16": "bfloat16"} | {
    f"{letter}{bits}": f"{word}{bits}"
    for letter, word in (("u", "uint"), ("s", "int"), ("f", "float"))
    for bits in (8, 16, 32, 64)
}
"""The frameworks' names for those of C++."""


class NativeError(Exception):
    """pixfuse_bench stopped, and has printed the cause."""


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """An array that starts on a cache line, as the buffers in C++ do."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)


@dataclass(frozen=True)
class Workload:
    """A case at one size, with the data that C++ works on and the results that it gets."""

    case: str
    inputs: list[Array]
    results: list[Array]
    statistics: bool
    copies: int


class Native:
    def __init__(self, command: list[str]) -> None:
        self._process = subprocess.Popen([*command, "--serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._requests: Any = self._process.stdin
        self._replies: Any = self._process.stdout
        greeting = json.loads(self._reply())
        self.machine: str = greeting["machine"]
        self.threads: int = greeting["threads"]
        self.cases: list[str] = greeting["cases"]
        self.sizes: list[str] = greeting["sizes"]

    def __enter__(self) -> "Native":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate()

    def load(self, case: str, size: str) -> Workload:
        """Makes this the workload that `pixfuse` and `floor` time."""
        reply = json.loads(self._ask(f"load {self.cases.index(case)} {self.sizes.index(size)}"))
        inputs = [self._array(*layout) for layout in reply["inputs"]]
        results = [self._array(*layout) for layout in reply["results"]]
        return Workload(case, inputs, results, reply["statistics"], reply["copies"])

    def use_threads(self, count: int) -> None:
        self._ask(f"threads {count}")

    def pixfuse(self, calls: int) -> float:
        return float(self._ask(f"pixfuse {calls}"))

    def floor(self, calls: int) -> float:
        return float(self._ask(f"floor {calls}"))

    def _ask(self, request: str) -> bytes:
        self._requests.write(f"{request}\n".encode())
        self._requests.flush()
        return self._reply()

    def _reply(self) -> bytes:
        line: bytes = self._replies.readline()
        if not line:
            raise NativeError
        return line

    def _array(self, dtype: str, height: int, width: int, channels: int) -> Array:
        array = aligned_empty((height, width, channels) if channels > 1 else (height, width), DTYPES[dtype])
        if self._replies.readinto(array.data.cast("B")) != array.nbytes:
            raise NativeError
        return array
