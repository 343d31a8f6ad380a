"""What the Python interface costs apart from the pixels: a small call, the import, and memory over many calls."""

import importlib.util
import os
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

import pixfuse as px
from harness.method import Method, round_of
from harness.report import figure, print_header, print_row

IMPORT = "import numpy, time; t = time.perf_counter(); import pixfuse; print(time.perf_counter() - t)"
MIXED_CALLS = 4


@px.fuse
def flat_field(raw: Any, dark: Any, gain: float) -> Any:
    return px.cast((raw - dark) * gain, "uint16")


def print_small_calls(
    title: str, image: Any, peers: Mapping[str, Callable[[Any], Any]], wait: Callable[[], Any], method: Method
) -> None:
    functions = {"px.sum": px.sum, **peers}
    for function in functions.values():
        function(image)
    times = method.race([round_of(function, [[image]], wait) for function in functions.values()])
    print_header("Microseconds a call", *(f"`{name}`" for name in functions))
    print_row(title, *map(figure, times))


def import_milliseconds(method: Method) -> float:
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    runs = [subprocess.check_output([sys.executable, "-c", IMPORT], env=environment) for _ in range(method.rounds)]
    return 1e3 * method.summarize([float(seconds) for seconds in runs])


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def growth(image: Any, out: Any, calls: int, meters: list[Callable[[], int]]) -> list[float]:
    """The KiB by which each meter rises over a mix of calls, once caches and pools are warm."""

    def work(count: int) -> list[int]:
        for _ in range(count // MIXED_CALLS):
            px.mean_std(image)
            px.sqrt(image)
            px.absdiff(image, image, out=out)
            px.eval(px.sum(px.lazy(image) * 2))
        return [meter() for meter in meters]

    before = work(20_000)
    return [(end - start) / 1024 for start, end in zip(before, work(calls), strict=True)]


def print_cpu_overheads(method: Method) -> None:
    import cv2

    image = np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8)
    peers: dict[str, Callable[[Any], Any]] = {"cv2.sumElems": cv2.sumElems, "np.sum": np.sum}
    print_small_calls("64 x 64 u8 NumPy array", image, peers, lambda: None, method)
    print_header("Python", "Measured")
    raw = image.astype(np.uint16)
    (fused,) = method.race([round_of(flat_field, [[raw, raw // 8, 1.5]], lambda: None)])
    print_row("A `@px.fuse` flat-field correction of 64 x 64 u16, us", figure(fused))
    print_row("`import pixfuse` beyond NumPy, ms", figure(import_milliseconds(method)))
    (host,) = growth(image, image.copy(), 1_000_000, [resident_bytes])
    print_row("Memory growth over 1,000,000 calls, KiB", f"{host:.0f}")


def print_gpu_overheads(method: Method) -> None:
    import torch

    def device_bytes() -> int:
        torch.cuda.synchronize()
        free, total = torch.cuda.mem_get_info()
        return int(total - free)

    image = torch.rand(64, 64, device="cuda")
    print_small_calls("64 x 64 f32 CUDA tensor", image, {"torch.sum": torch.sum}, torch.cuda.synchronize, method)
    device, host = growth(image, image.clone(), 200_000, [device_bytes, resident_bytes])
    print_header("Memory growth, KiB", "Host", "GPU")
    print_row("200,000 calls on CUDA tensors", f"{host:.0f}", f"{device:.0f}")


def print_overheads(device: str, method: Method) -> None:
    if device == "cpu":
        print_cpu_overheads(method)
    elif importlib.util.find_spec("torch"):
        print_gpu_overheads(method)
    else:
        print("The cost of a small call is left out: torch is not installed.")
