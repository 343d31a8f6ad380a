"""Assertions about images, for tests. It needs NumPy."""

import math
from typing import Any

import pixfuse as px
from pixfuse._types import Array, Layout

__all__ = ["assert_images_close"]


def assert_images_close(
    actual: Array,
    expected: Array,
    *,
    tolerance: float | Array | None = None,
    max_differing: int | None = None,
    min_psnr: float | None = None,
    min_ssim: float | None = None,
    mask: Array | None = None,
    data_range: float | None = None,
    layout: Layout | None = None,
) -> None:
    """Raise an AssertionError that says how many pixels differ, by how much and where.

    The images must have one shape and dtype, and may be of different frameworks and devices. Each
    image of a batch must pass by itself. A mask that selects nothing never passes. As in
    `numpy.testing`, a sample that is NaN in both images, or the same infinity, is no difference.

    Parameters
    ----------
    tolerance : number or image, optional
        A pixel differs if the difference in any channel is above it, or NaN. It is 0 by default.
    max_differing : int, optional
        How many pixels may differ. It is 0 by default, but with `min_psnr` or `min_ssim` and no
        `tolerance`, any number may.
    min_psnr, min_ssim : float, optional
        The lowest scores that pass. Images other than uint8 need `data_range` for them.
    """
    __tracebackhide__ = True
    a, b = _on_cpu(actual), _on_cpu(expected)
    for name, first, second in (("shape", a.shape, b.shape), ("dtype", a.dtype, b.dtype)):
        if first != second:
            raise AssertionError(f"the image has {name} {first}, but {second} was expected")
    if max_differing is not None and max_differing < 0:
        raise ValueError(f"[assert_images_close] max_differing must be 0 or more, not {max_differing}")
    by_score_alone = tolerance is None and max_differing is None and (min_psnr, min_ssim) != (None, None)
    allowed = math.inf if by_score_alone else max_differing or 0

    margin = _on_cpu(0 if tolerance is None else tolerance)
    selected = _on_cpu(mask)
    common: dict[str, Any] = {"mask": selected, "data_range": data_range, "layout": layout}
    for measure, lowest in ((px.psnr, min_psnr), (px.ssim, min_ssim)):
        if lowest is not None:
            # This runs nothing, but raises where `compare` would give NaN for a score that cannot be computed.
            measure(px.lazy(a, layout=layout), b, **common)
    found = px.compare(a, b, tolerance=margin, ssim=min_ssim is not None, **common)
    scores = [
        (name, _each(values), lowest)
        for name, values, lowest in (("PSNR", found.psnr, min_psnr), ("SSIM", found.ssim, min_ssim))
        if lowest is not None
    ]

    faults = {}
    for item, (pixels, differing) in enumerate(zip(_each(found.pixels), _each(found.differing), strict=True)):
        missed = [
            f"{name} is {values[item]:.7g}, but must be at least {lowest:.7g}"
            for name, values, lowest in scores
            if not values[item] >= lowest
        ]
        if pixels == 0:
            faults[item] = ["no pixel is selected, so nothing was compared"]
        elif missed or differing > allowed:
            count = f"{differing} of {pixels} pixels ({100 * differing / pixels:.3g}%) differ"
            if tolerance is not None:
                count += f" by more than {'the tolerance' if isinstance(margin, px.Image) else margin}"
            faults[item] = [*missed, count + (f", but only {allowed} may" if 0 < allowed < differing else "")]
    if not faults:
        return

    item, lines = next(iter(faults.items()))
    if _each(found.differing)[item]:
        lines += _places(px.lazy(a, layout=layout), px.lazy(b, layout=layout), margin, selected, item)
    if found.pixels.ndim:
        lines.insert(0, f"{len(faults)} of {found.pixels.shape[0]} images fail, and the first is image {item}")
    raise AssertionError("\n  ".join(lines))


def _on_cpu(x: Any) -> Any:
    """A copy of an array; a number or None as it is."""
    is_array = hasattr(x, "__dlpack_device__") or hasattr(x, "__cuda_array_interface__")
    return px.to_device(x, "cpu") if is_array else x


def _each(statistic: Any) -> list[Any]:
    """A value for each image."""
    return list(statistic.numpy().reshape(-1).tolist())


def _places(a: Any, b: Any, margin: Any, mask: Any, item: int) -> list[str]:
    """Where the pixels of one image differ."""

    def samples(x: Any) -> Any:
        return px.eval(x, layout="NHWC").numpy()[item]

    # The largest difference of all may be one that a tolerance image allows.
    difference = px.where((a == b) | ((a != a) & (b != b)), 0, px.absdiff(a, b))
    excess = px.where(difference <= margin, 0, difference)
    worst = px.eval(px.compare(excess, 0 * px.isfinite(excess), mask=mask))
    x, y, largest = (_each(part)[item] for part in (*worst.worst, worst.inf))

    def pixel(image: Any) -> str:
        values = [f"{value:.9g}" for value in samples(px.crop(image, (x, y, 1, 1), dtype="float64")).ravel()]
        return values[0] if len(values) == 1 else f"({', '.join(values)})"

    def span(over: Any) -> str:
        lines = samples(px.reduce(excess != 0, "sum", over=over, mask=mask)).any(axis=2).ravel().nonzero()[0]
        return f"{lines[0]}..{lines[-1]}"

    return [
        f"the worst is off by {largest:.7g}, at x = {x}, y = {y}: it is {pixel(a)}, but {pixel(b)} was expected",
        f"all lie within x = {span('height')}, y = {span('width')}",
    ]
