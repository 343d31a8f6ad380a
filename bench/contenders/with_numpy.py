"""NumPy, and CuPy, which has its interface."""

from typing import Any

import numpy as np

from harness.library import HOST, Arrays, Function, Library


def cases(xp: Any) -> dict[str, Function]:
    roots = xp.asarray(np.rint(np.sqrt(np.arange(256))).astype(np.uint8))

    def masked_norms(a: Any, b: Any, mask: Any) -> Any:
        difference = (xp.maximum(a, b) - xp.minimum(a, b)) * mask
        squares = xp.square(difference, dtype=xp.uint16)
        return difference.max(), difference.sum(), xp.sqrt(squares.sum())

    def masked_l2(a: Any, b: Any, mask: Any) -> Any:
        return xp.sqrt(xp.square((a - b) * mask).sum())

    def mean_std(x: Any) -> Any:
        return x.mean(), x.std()

    def min_max_loc(x: Any) -> Any:
        samples = x.ravel()
        return samples[samples.argmin()], samples[samples.argmax()]

    def chain(a: Any, b: Any, out: Any) -> Any:
        xp.abs(xp.subtract(a, b, out=out), out=out)
        return xp.sqrt(xp.log(xp.add(out, 1, out=out), out=out), out=out)

    def transpose(x: Any, out: Any) -> Any:
        out[...] = x.T
        return out

    def integral(x: Any, out: Any) -> Any:
        out[1:, 1:] = x.cumsum(1, xp.int32).cumsum(0, xp.int32)
        return out

    def normalize(x: Any, out: Any) -> Any:
        low = x.min()
        return xp.divide(xp.subtract(x, low, out=out), x.max() - low, out=out)

    return {
        "masked Inf, L1, L2 of a - b, u8": masked_norms,
        "masked L2 of a - b, f32": masked_l2,
        "sum, u8": xp.sum,
        "sum, f32": xp.sum,
        "count_nonzero, u8": xp.count_nonzero,
        "mean_std, u8": mean_std,
        "mean_std, f32": mean_std,
        "min_max_loc, f32": min_max_loc,
        "sqrt, u8": lambda x, out: roots.take(x, out=out),
        "exp, f32": lambda x, out: xp.exp(x, out=out),
        "sqrt(log(abs(a - b) + 1)), f32": chain,
        "reduce to a row, u8": lambda x, _: x.sum(0, xp.int32),
        "reduce to a column, u8": lambda x, _: x.sum(1, xp.int32),
        "histogram, u8": lambda x, _: xp.bincount(x.ravel(), minlength=256),
        "transpose, u8": transpose,
        "transpose, f32": transpose,
        "integral, u8 to s32": integral,
        "normalize min-max, f32": normalize,
    }


def numpy_library() -> Library:
    return Library("NumPy", np.__version__, HOST, cases(np))


def cupy_library() -> Library:
    import cupy

    arrays = Arrays(cupy.asarray, cupy.asnumpy, cupy.copy, cupy.cuda.runtime.deviceSynchronize)
    return Library("CuPy", cupy.__version__, arrays, cases(cupy), compiles=True)
