"""What the Ray tests do, each in a process of its own: `python scenarios.py NAME FOLDER`."""

import ipaddress
import os
import re
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
import skimage.data

import pixfuse as px
import pixfuse.ray

# isort: split
import psutil  # Ray carries it.
import ray
from ray.cluster_utils import Cluster

SMALL = {"object_store_memory": 200 << 20}


def crops(count):
    """Parts of real photographs, grey and RGB, of many sizes."""
    rng = np.random.default_rng(0)
    photos = [skimage.data.chelsea(), skimage.data.camera(), skimage.data.coffee()]
    boxes = rng.integers(5, 140, (count, 4))
    return [photos[i % 3][y : y + height, x : x + width].copy() for i, (x, y, width, height) in enumerate(boxes)]


def summary_of(images, masks=None):
    summary = px.Summary()
    for index, image in enumerate(images):
        summary.add(image, mask=None if masks is None else masks[index], layout="HWC"[: image.ndim])
    return summary


def assert_private():
    """Every socket of this process and of Ray's is on loopback, and there is no dashboard."""
    addresses = set()
    for process in [psutil.Process(), *psutil.Process().children(recursive=True)]:
        try:
            assert not any(part.endswith("dashboard.py") for part in process.cmdline())
            addresses |= {end.ip for c in process.net_connections() for end in (c.laddr, c.raddr) if end}
        except psutil.NoSuchProcess:
            continue
    assert addresses
    assert [ip for ip in addresses if not ipaddress.ip_address(ip.removeprefix("::ffff:")).is_loopback] == []
    assert os.environ["RAY_USAGE_STATS_ENABLED"] == "0"


def local(folder):
    from PIL import Image

    os.chdir(folder)
    images = crops(12)
    (folder / "train").mkdir()
    for index, image in enumerate(images):
        Image.fromarray(image).save(folder / "train" / f"{index}.png")
    assert not ray.is_initialized()
    assert pixfuse.ray.summarize(folder / "train").to_json() == summary_of(images).to_json()
    assert_private()

    stack = np.stack([skimage.data.camera()[i : i + 5, :3] for i in range(8)])
    rows = ray.data.from_items([{"x": image, "keep": image > 199} for image in stack], override_num_blocks=2)
    assert pixfuse.ray.summarize(rows, "x", mask="keep").to_json() == summary_of(stack, stack > 199).to_json()
    with pytest.raises(Exception, match=r"no column 'image', only \['x', 'keep'\]"):
        pixfuse.ray.summarize(rows)

    mixed = ray.data.from_items([{"image": image, "id": i} for i, image in enumerate(images)], override_num_blocks=2)
    batch = mixed.map_batches(pixfuse.ray.ToTensor((20, 30), dtype="uint8"), batch_size=5).take_batch(len(images))
    assert sorted(batch["id"]) == list(range(len(images)))
    for index, tensor in zip(batch["id"], batch["image"], strict=True):
        expected = Image.fromarray(images[index]).convert("RGB").resize((30, 20), Image.BILINEAR)
        np.testing.assert_array_equal(tensor, np.asarray(expected).transpose(2, 0, 1))

    manual = (Path(__file__).parents[2] / "docs/guides/datasets.md").read_text()
    examples = [block for block in re.findall(r"^```python\n(.*?)^```", manual, re.M | re.S) if "pixfuse.ray" in block]
    assert examples
    for example in examples:
        exec(example, {})


def two_nodes(folder):
    with pixfuse.ray._private_nodes():
        cluster = Cluster()
        for _ in range(2):
            cluster.add_node(num_cpus=1, include_dashboard=False, **SMALL)
        os.environ["RAY_ADDRESS"] = cluster.address
        pixfuse.ray.init()
    images = crops(96)

    def load(row):
        """Ray fuses this with the summary's stage, so the worker that dies is one of pixfuse's."""
        (folder / f"node {ray.get_runtime_context().get_node_id()}").touch()
        if row["id"] == 53 and not (folder / "killed").exists():
            (folder / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return {"image": images[row["id"]]}

    summary = pixfuse.ray.summarize(ray.data.range(len(images), override_num_blocks=12).map(load))
    assert (folder / "killed").exists()
    assert len(list(folder.glob("node *"))) == 2
    assert summary.to_json() == summary_of(images).to_json()
    assert_private()
    ray.shutdown()
    cluster.shutdown()


if __name__ == "__main__":
    globals()[sys.argv[1]](Path(sys.argv[2]))
