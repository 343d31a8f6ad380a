"""The named tuples that functions return, and the aliases that the stubs use."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol, TypeAlias

if TYPE_CHECKING:
    from pixfuse._core import Expr, Stream


class SupportsDLPack(Protocol):
    def __dlpack_device__(self) -> Any: ...


class SupportsCudaArrayInterface(Protocol):
    @property
    def __cuda_array_interface__(self) -> Any: ...


class SupportsCudaStream(Protocol):
    def __cuda_stream__(self) -> Any: ...


class SupportsItem(Protocol):
    def item(self) -> Any: ...


Array: TypeAlias = SupportsDLPack | SupportsCudaArrayInterface
ImageLike: TypeAlias = "Array | Expr"
Operand: TypeAlias = "Array | Expr | float | SupportsItem"
Images: TypeAlias = "ImageLike | Sequence[ImageLike]"
Rows: TypeAlias = "ImageLike | Sequence[Sequence[float]] | Sequence[int]"
Reals: TypeAlias = "float | Sequence[float] | Array"
Matrix: TypeAlias = "Array | Sequence[Sequence[float]]"
Footprint: TypeAlias = "int | tuple[int, int] | Matrix"
Bound: TypeAlias = "Operand | Sequence[Operand]"
Outputs: TypeAlias = "Array | Sequence[Outputs]"
StreamLike: TypeAlias = "Stream | SupportsCudaStream | int"
Layout: TypeAlias = Literal["HW", "HWC", "CHW", "NHW", "NHWC", "NCHW"]
DTypeLike: TypeAlias = object


class Box(NamedTuple):
    """A rectangle of pixels."""

    x: int
    y: int
    width: int
    height: int


class Size(NamedTuple):
    """The sides of an image."""

    height: int
    width: int


class Placement(NamedTuple):
    """Where an image lies in its tensor. `left` and `top` are negative where it was cropped."""

    source: Size
    resized: Size
    left: int
    top: int

    def to_source(
        self,
        boxes: Rows,
        box_format: Literal["xywh", "xyxy"] | None = None,
        *,
        out: "Outputs | None" = None,
        stream: "StreamLike | None" = None,
    ) -> Any:
        """Map (K, 4) boxes from the tensor's coordinates to the image's, on their device. Nothing is clipped.

        `box_format` is required for floats, and "xywh" by default for integers.
        """
        import pixfuse._core as _core

        # The generated stub leaves out private functions.
        return vars(_core)["_to_source"](boxes, self, box_format, out=out, stream=stream)


class Place(NamedTuple):
    """A pixel's column and row. That of an extreme is (-1, -1) when nothing is selected."""

    x: Any
    y: Any


class Gradient(NamedTuple):
    """How the image grows to the right, and downwards."""

    dx: Any
    dy: Any


class MeanStd(NamedTuple):
    """The mean, and the population's deviation."""

    mean: Any
    std: Any


class MinMax(NamedTuple):
    """The smallest and the largest sample."""

    min: Any
    max: Any


class MinMaxLoc(NamedTuple):
    """The extremes, and the first place of each in row order."""

    min: Any
    max: Any
    min_loc: Place
    max_loc: Place


class Comparison(NamedTuple):
    """How far one image is from another.

    Attributes
    ----------
    pixels
        How many the mask selects.
    inf, l1, l2, mse, psnr
        The difference's norms, mean square and peak signal-to-noise ratio, over all channels.
    differing
        How many pixels differ by more than the tolerance.
    worst
        The first pixel with the largest difference.
    passed
        No pixel differs, and at least one is selected.
    ssim
        NaN unless it was asked for, the data range is known and a window fits the image and the mask.
    """

    pixels: Any
    inf: Any
    l1: Any
    l2: Any
    mse: Any
    psnr: Any
    differing: Any
    worst: Place
    passed: Any
    ssim: Any

    def __bool__(self) -> bool:
        """Refuse, since a tuple is always true, and `assert compare(a, b)` would never fail."""
        raise TypeError("a Comparison is neither true nor false: test its .passed")


class CpuInfo(NamedTuple):
    """The instruction set in use, such as "AVX2", and the threads."""

    simd: str
    threads: int


class GpuInfo(NamedTuple):
    """One GPU. `architecture` is the compute capability times ten, and `problem` is empty if it can be used."""

    index: int  # type: ignore[assignment]
    name: str
    architecture: int
    multiprocessors: int
    memory_bytes: int
    problem: str


class CudaInfo(NamedTuple):
    """What CUDA offers. `problem` says why no GPU can be used and what to do; it is empty if one can."""

    gpus: list[GpuInfo]
    driver_version: str
    nvrtc_version: str
    nvrtc_path: str
    problem: str
