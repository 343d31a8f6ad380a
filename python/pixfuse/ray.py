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

__all__ = ["ToTensor", "init", "summarize"]

Device = Literal["cpu", "cuda"]
Layout = Literal["HWC", "CHW"]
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


def _check_choices(operation: str, layout: str | None, device: str) -> None:
    if layout not in (None, "HWC", "CHW"):
        raise ValueError(f"[{operation}] layout must be 'HWC' or 'CHW', not {layout!r}")
    if device not in ("cpu", "cuda"):
        raise ValueError(f"[{operation}] device must be 'cpu' or 'cuda', not {device!r}; Ray picks each worker's GPU")


def _column(batch: Batch, name: str, operation: str) -> Any:
    if name not in batch:
        raise ValueError(f"[{operation}] the dataset has no column {name!r}, only {list(batch)}")
    return batch[name]


def _use_own_cores() -> None:
    """Limit pixfuse to the cores that Ray gave this worker, since other workers share the machine."""
    if ray.is_initialized() and ray.get_runtime_context().worker.mode == ray.WORKER_MODE:
        px.set_num_threads(max(1, math.ceil(ray.get_runtime_context().get_assigned_resources().get("CPU", 1))))


def _unpadded(pixels: Any, is_batch: bool = False) -> Any:
    """Where grey and colour images share a block, Ray turns each (H, W) into (1, H, W)."""
    shape = pixels.shape[is_batch:]
    return pixels.squeeze(-3) if len(shape) == 3 and shape[0] == 1 and shape[2] > 4 else pixels


def _placed(array: Any, device: Device) -> Any:
    return array if device == "cpu" or array is None else px.to_device(array, device)


def _summarize_batch(batch: Batch, column: str, mask: str | None, layout: str | None, device: Device) -> Batch:
    _use_own_cores()
    images = _column(batch, column, "summarize")
    masks = None if mask is None else _column(batch, mask, "summarize")
    summary = px.Summary()

    def add(pixels: Any, selected: Any, lead: str) -> None:
        pixels = _unpadded(np.asarray(pixels), is_batch=bool(lead))
        axes: Any = (layout and lead + layout) if pixels.ndim > len(lead) + 2 else lead + "HW"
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
    layout: Layout | None = None,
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
        The axes of an image that has three: "HWC" by default, but a shape that could be either is then refused.
    device
        With "cuda", each task asks Ray for a GPU.
    **options
        For `map_batches`, such as `batch_size` or `num_gpus`.
    """
    _check_choices("summarize", layout, device)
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


class ToTensor:
    """A stage for `map_batches` that turns a column of images into a network's input, with `pixfuse.to_tensor`.

    Parameters
    ----------
    size : (height, width)
        Required unless there is a preset.
    column, output
        The column of the images, and that of the tensors, which by default takes its place. Other columns are kept.
    channels
        With 3, grey is repeated as R = G = B, so that every batch has one shape. With 1, colour is refused.
    layout
        The axes of an image that has three.
    device
        For "cuda", give `map_batches` `num_gpus` too. Ray's blocks are on the host, so the tensors return there.
    **options
        For `pixfuse.to_tensor`, such as `preset`, `fit`, `mean` and `std`.
    """

    def __init__(
        self,
        size: tuple[int, int] | None = None,
        *,
        column: str = "image",
        output: str | None = None,
        channels: Literal[1, 3] = 3,
        layout: Layout = "HWC",
        device: Device = "cpu",
        **options: Any,
    ) -> None:
        _check_choices("ToTensor", layout, device)
        if channels not in (1, 3):
            raise ValueError(f"[ToTensor] channels must be 1 or 3, not {channels!r}")
        if "boxes" in options or "out" in options:
            raise TypeError("[ToTensor] makes one new tensor for each row, so it takes neither boxes nor out")
        self.column, self.output = column, output or column
        self.channels, self.layout, self.device = channels, layout, device
        self.options: dict[str, Any] = {"size": size, "layout": "HWC", **options}
        # Bad options fail here, and not on a worker.
        self._blank = px.to_tensor(np.zeros((1, 1, channels), "uint8"), **self.options)[:0].copy()

    def _prepared(self, image: Any) -> Any:
        pixels = _unpadded(np.asarray(image))
        pixels = np.moveaxis(pixels, 0, -1) if pixels.ndim == 3 and self.layout == "CHW" else pixels
        pixels = pixels[..., None] if pixels.ndim == 2 else pixels
        if pixels.ndim != 3 or pixels.shape[2] > self.channels + 1:
            raise ValueError(
                f"[ToTensor] column {self.column!r} must hold {self.layout} images of up to {self.channels} channel(s) "
                f"and alpha, but one is a {type(image).__name__} of shape {np.shape(image)}"
            )
        if pixels.shape[2] != self.channels:
            pixels = pixels.take([0, 1, 2] if pixels.shape[2] == 4 else [0] * self.channels, axis=2)
        return _placed(np.ascontiguousarray(pixels), self.device)

    def __call__(self, batch: Batch) -> dict[str, Any]:
        """The batch with its tensors, which one launch makes from images of any sizes."""
        _use_own_cores()
        images = [self._prepared(image) for image in _column(batch, self.column, "ToTensor")]
        tensors = px.to_tensor(images, **self.options) if images else self._blank
        return {**batch, self.output: tensors.numpy() if isinstance(tensors, px.Image) else tensors}
