"""pixfuse on Ray Data. It needs the extra `pixfuse[ray]`."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal
from unittest import mock

import numpy as np

import pixfuse as px

try:
    import ray
    import ray.data
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("pixfuse.ray needs Ray Data: pip install 'pixfuse[ray]'", name=error.name) from error

__all__ = ["init", "summarize"]

Device = Literal["cpu", "cuda"]
Batch = Mapping[str, Any]


@contextmanager
def _private_nodes() -> Iterator[None]:
    """Ray nodes that start within this listen on loopback only, and talk to nothing else."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    # Ray takes even "127.0.0.1" to mean the machine's outward address, unless it believes that clusters are off. With
    # the dashboard and usage reports off, it still starts their server, which asks cloud metadata services who it is.
    with (
        mock.patch.dict(os.environ, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"),
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        mock.patch("ray._private.node.Node.start_api_server"),
    ):
        yield


def init(**options: Any) -> None:
    """Join the user's Ray cluster, or else start a local Ray: on loopback, with usage reports and the dashboard off.

    The user's cluster is the one that this process has joined, that `address` or `RAY_ADDRESS` names, or that
    `ray start` left on this machine. Call this before making a dataset, or Ray starts itself with its own defaults.

    Parameters
    ----------
    **options
        For `ray.init`, such as `num_cpus`.
    """
    if ray.is_initialized():
        return
    address = options.pop("address", None) or ray._private.services.get_ray_address_from_environment(None, None)
    if address not in (None, "local"):
        ray.init(address, **options)
        return
    with _private_nodes():
        ray.init("local", include_dashboard=False, **options)


def _check_device(operation: str, device: str) -> None:
    if device not in ("cpu", "cuda"):
        raise ValueError(f"[{operation}] device must be 'cpu' or 'cuda', not {device!r}; Ray picks each worker's GPU")


def _column(batch: Batch, name: str, operation: str) -> Any:
    if name not in batch:
        raise ValueError(f"[{operation}] the dataset has no column {name!r}, only {list(batch)}")
    return batch[name]


def _use_own_cores() -> None:
    """Other workers share the machine."""
    if ray.is_initialized() and ray.get_runtime_context().worker.mode == ray.WORKER_MODE:
        px.set_num_threads(max(1, math.ceil(ray.get_runtime_context().get_assigned_resources().get("CPU", 1))))


def _unpadded(pixels: Any, is_batch: bool = False) -> Any:
    """Where grey and colour images share a block, Ray turns each (H, W) into (1, H, W)."""
    shape = pixels.shape[is_batch:]
    return pixels.squeeze(-3) if len(shape) == 3 and shape[0] == 1 and shape[2] > 4 else pixels


def _placed(array: Any, device: Device) -> Any:
    return array if device == "cpu" or array is None else px.to_device(array, device)


def _summarize_batch(batch: Batch, column: str, mask: str | None, layout: str, device: Device) -> Batch:
    _use_own_cores()
    images = _column(batch, column, "summarize")
    masks = None if mask is None else _column(batch, mask, "summarize")
    summary = px.Summary()

    def add(pixels: Any, selected: Any, lead: str) -> None:
        pixels = _unpadded(np.asarray(pixels), is_batch=bool(lead))
        axes: Any = lead + (layout if pixels.ndim > len(lead) + 2 else "HW")
        summary.add(_placed(pixels, device), mask=_placed(selected, device), layout=axes)

    # Images of several sizes come as an array of arrays.
    if images.ndim > 1:
        add(images, masks, "N")
    else:
        for index, image in enumerate(images):
            add(image, None if masks is None else masks[index], "")
    return {"summary": [summary.to_json()]}


def summarize(
    dataset: "ray.data.Dataset | str | os.PathLike[str] | Sequence[str]",
    column: str = "image",
    *,
    mask: str | None = None,
    layout: Literal["HWC", "CHW"] = "HWC",
    device: Device = "cpu",
    **options: Any,
) -> px.Summary:
    """The `Summary` of a column of images. A task whose worker dies is run again, and counts once.

    Parameters
    ----------
    dataset
        A Ray dataset, or the paths that `ray.data.read_images` is to make one from.
    column, mask
        The columns of the images, and of their masks.
    layout
        The axes of an image that has three.
    device
        With "cuda", each task asks Ray for a GPU.
    **options
        For `map_batches`, such as `batch_size` or `num_gpus`.
    """
    _check_device("summarize", device)
    if layout not in ("HWC", "CHW"):
        raise ValueError(f"[summarize] layout must be 'HWC' or 'CHW', not {layout!r}")
    init()
    if not isinstance(dataset, ray.data.Dataset):
        dataset = ray.data.read_images(
            os.fspath(dataset) if isinstance(dataset, str | os.PathLike) else list(map(os.fspath, dataset))
        )
    if device == "cuda":
        options = {"num_gpus": 1, "batch_size": 256} | options
    arguments = {"column": column, "mask": mask, "layout": layout, "device": device}
    parts = dataset.map_batches(
        _summarize_batch, fn_kwargs=arguments, batch_format="numpy", zero_copy_batch=True, **options
    )
    total = px.Summary()
    for part in parts.iter_rows():
        total.merge(px.Summary.from_json(part["summary"]))
    return total
