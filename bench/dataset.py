"""Times `pixfuse stats` on a folder of JPEGs, beside decoding alone and two scripts, and with ten times the files."""

import argparse
import json
import multiprocessing
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

PHOTOS = ("astronaut.png", "chelsea.png", "coffee.png", "hubble_deep_field.jpg", "retina.jpg", "rocket.jpg")


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float
    output: bytes


def make_jpegs(folder: Path, count: int, quality: int) -> None:
    """Crops of about 500 x 375 from the photographs that scikit-image ships."""
    import skimage.data

    photos = [Image.open(Path(skimage.data.__file__).parent / name).convert("RGB") for name in PHOTOS]
    photos = [
        photo if photo.width > 600 else photo.resize((photo.width * 3 // 2, photo.height * 3 // 2)) for photo in photos
    ]
    rng = np.random.default_rng(0)
    for index in range(count):
        photo = photos[index % len(photos)]
        width, height = rng.integers((480, 360), (521, 391)).tolist()
        x, y = rng.integers((photo.width - width, photo.height - height)).tolist()
        path = folder / f"{index // 500:03}/{index:06}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        photo.crop((x, y, x + width, y + height)).save(path, quality=quality)


def sums_by_numpy(path: Path) -> Any:
    samples = np.asarray(Image.open(path).convert("RGB"), np.float64).reshape(-1, 3)
    return np.array([[len(samples)] * 3, samples.sum(0), (samples**2).sum(0)])


def sums_by_histogram(path: Path) -> Any:
    counts = np.reshape(Image.open(path).histogram(), (3, 256))
    return np.arange(256.0) ** np.arange(3)[:, None] @ counts.T


SCRIPTS = {"Pillow and NumPy": sums_by_numpy, "Pillow's histogram": sums_by_histogram}


def run_script(name: str, folder: Path, threads: int) -> None:
    with multiprocessing.Pool(threads) as pool:
        count, total, squares = np.sum(pool.map(SCRIPTS[name], sorted(folder.glob("*/*.jpg")), 64), axis=0)
    print(json.dumps({"std": np.sqrt(squares / count - (total / count) ** 2).tolist()}))


def cost_of(command: list[object]) -> Cost:
    start = time.perf_counter()
    # GNU time is small, whereas a child of this process would start with its peak memory.
    done = subprocess.run(["/usr/bin/time", "-f", "%U %S %M", *map(str, command)], capture_output=True, check=True)
    user, system, kilobytes = map(float, done.stderr.splitlines()[-1].split())
    return Cost(user + system, time.perf_counter() - start, kilobytes / 1024, done.stdout)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./run bench dataset", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="the CMake build folder, which also gets the files")
    parser.add_argument("--files", type=int, default=20_000, help="default: %(default)s")
    parser.add_argument("--quality", type=int, default=90, help="of the JPEGs; default: %(default)s")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)), help="default: %(default)s")
    parser.add_argument("--rounds", type=int, default=3, help="of pixfuse and of decoding; the least CPU time counts")
    parser.add_argument("--script", choices=SCRIPTS, help=argparse.SUPPRESS)
    options = parser.parse_args()
    root = options.build / f"dataset-{options.files}-{options.quality}"
    folder = root / "0"
    if options.script:
        run_script(options.script, folder, options.threads)
        return 0
    if not (root / "9").exists():
        make_jpegs(folder, options.files, options.quality)
        for copy in range(1, 10):
            subprocess.run(["cp", "-alfT", folder, root / str(copy)], check=True)

    summary = root.with_suffix(".json")
    stats = [options.build / "bin/pixfuse", "stats", "--json", "--threads", options.threads, "--summary", summary]
    decode = [options.build / "bin/pixfuse_decode_only", folder, options.threads]
    summary.unlink(missing_ok=True)
    floors, ours = zip(*[(cost_of(decode), cost_of([*stats, folder])) for _ in range(options.rounds)], strict=True)
    floor = min(floors)
    rows = {
        "Decoding alone": floor,
        "pixfuse stats": min(ours),
        "pixfuse stats, 10 times the files": cost_of([*stats, root]),
    }
    rows |= {name: cost_of([sys.executable, *sys.argv, "--script", name]) for name in SCRIPTS}

    print(f"{options.files} JPEGs of quality {options.quality}, {options.threads} threads\n")
    print("| Program | CPU s | Wall s | Peak MB a process | Decoding's CPU time over this |\n|---|---|---|---|---|")
    for name, cost in rows.items():
        print(f"| {name} | {cost.cpu:.2f} | {cost.wall:.2f} | {cost.megabytes:.0f} | {floor.cpu / cost.cpu:.1%} |")
    deviations = [json.loads(cost.output)["std"] for cost in rows.values() if cost.output]
    agree = np.allclose(deviations, deviations[0], rtol=1e-6)
    print("\nThe results agree." if agree else f"\nThe results DISAGREE: {deviations}")
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
