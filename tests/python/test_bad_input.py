"""Each mistake raises an exception that says what to do, and changes nothing."""

import numpy as np
import pytest

import pixfuse as px
from kinds import has_gpu, make, noise, same

X = noise((6, 9))
RGB = noise((6, 9, 3))

MISTAKES = {
    "a list": (TypeError, "list.*numpy.asarray", lambda: px.sum([[1, 2], [3, 4]])),
    "none": (TypeError, "NoneType", lambda: px.sum(None)),
    "a list in an operator": (TypeError, "numpy.asarray", lambda: px.lazy(X) + [1]),  # noqa: RUF005
    "an object array": (TypeError, "dtype object", lambda: px.sum(X.astype(object))),
    "a complex array": (TypeError, "complex64.*real", lambda: px.sum(X.astype("complex64"))),
    "a complex number": (TypeError, "complex", lambda: px.add(X, 1j)),
    "dates": (TypeError, "datetime64", lambda: px.sum(X.astype("datetime64[s]"))),
    "swapped bytes": (TypeError, "native byte order", lambda: px.sum(X.astype(">u2"))),
    "a masked array": (TypeError, "mask=", lambda: px.sum(np.ma.masked_less(X, 9))),
    "a misaligned array": (ValueError, "align|multiple", lambda: px.sum(np.ndarray((2, 2), "u2", bytes(9), 1))),
    "channels first": (ValueError, 'layout="CHW"', lambda: px.sum(noise((3, 8, 8)))),
    "a channels-first batch": (ValueError, 'layout="NCHW"', lambda: px.sum(noise((2, 3, 8, 8)))),
    "a stack": (ValueError, "30 channels.*NHW", lambda: px.sum(noise((10, 20, 30)))),
    "five axes": (ValueError, "5 dimensions", lambda: px.sum(noise((1, 1, 6, 9, 3)))),
    "a short vector": (ValueError, r"\(H, W\)", lambda: px.sum(noise(5))),
    "a long vector": (ValueError, r"\(H, W\)", lambda: px.sqrt(noise(50))),
    "a number alone": (ValueError, "height and width", lambda: px.sqrt(4)),
    "an unknown layout": (ValueError, "NCHW", lambda: px.sum(X, layout="WH")),
    "a layout with too few axes": (ValueError, "only 3 axes", lambda: px.sum(RGB[None], layout="CHW")),
    "two sizes": (ValueError, "absdiff", lambda: px.absdiff(X, X[:5])),
    "a row beside an image": (ValueError, "size|height|width", lambda: px.add(X, X[:1])),
    "a vector beside a plane": (ValueError, "do not broadcast", lambda: px.add(X, X[0])),
    "a mask with channels": (ValueError, "mask", lambda: px.sum(RGB, mask=RGB)),
    "an unknown norm": (ValueError, '"inf", "l1" or "l2"', lambda: px.norm(X, "l3")),
    "an unknown dtype": (TypeError, "uint8", lambda: px.sqrt(X, dtype="u8")),
    "no dtype": (TypeError, "uint8", lambda: px.cast(X, 3)),
    "a short box": (TypeError, "x, y, width, height", lambda: px.crop(X, (1, 2))),
    "a box outside": (ValueError, "crop", lambda: px.crop(X, (5, 0, 5, 1))),
    "a huge index": (ValueError, "at most", lambda: px.channel(RGB, 2**32)),
    "fractional bins": (TypeError, "integer", lambda: px.histogram(X, 2.5, (0, 1))),
    "edges as bins": (TypeError, r"\[histogram\] bins must be", lambda: px.histogram(X, np.arange(5), (0, 5))),
    "a dtype that the engine refuses": (ValueError, r"uint32.*float64", lambda: px.integral(X, dtype="uint8")),
    "a reversed range": (ValueError, "range", lambda: px.normalize(X, "minmax", range=(1, 0))),
    "a range for a norm": (TypeError, "to=", lambda: px.normalize(X, "l2", range=(0, 1))),
    "no data range": (ValueError, "data_range", lambda: px.psnr(X / 2, X / 3)),
    "too few outputs": (ValueError, "2, but holds 1", lambda: px.mean_std(X, out=np.empty(()))),
    "a list as out": (TypeError, "out must be an array", lambda: px.sum(X, out=[0.0])),
    "nothing to evaluate": (TypeError, "expression", lambda: px.eval()),
    "a stream on the cpu": (ValueError, "on the cpu", lambda: px.sum(X, stream=1)),
    "no stream": (TypeError, "stream", lambda: px.sum(X, stream="fast")),
    "a stream for an expression": (TypeError, "px.eval", lambda: px.sum(px.lazy(X), stream=px.Stream("cpu"))),
    "an unknown device": (ValueError, "cuda:N", lambda: px.to_device(X, "gpu")),
    "a negative size": (ValueError, "negative", lambda: px.Image((-1, 2), "uint8", "cpu")),
    "too much memory": (MemoryError, "", lambda: px.Image((2**40, 2**40), "uint8", "cpu")),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_is_named(name):
    error, advice, attempt = MISTAKES[name]
    with pytest.raises(error, match=advice or None):
        attempt()
    same(px.sum(X), X.sum())


@pytest.mark.parametrize("convert", [bool, float, int, np.asarray, lambda e: 0 < e < 9, lambda e: max(e, 1)])
def test_an_expression_has_no_value(convert):
    with pytest.raises(TypeError, match=r"px\.where.*px\.eval"):
        convert(px.sum(px.lazy(X)))


def test_an_expression_past_the_node_limit_is_refused():
    with pytest.raises(ValueError, match=r"1,?024"):
        e = px.lazy(X.astype("float32"))
        for _ in range(5000):
            e = px.sqrt(e)
        px.eval(e)


def test_a_wrong_out_is_left_unchanged(kind):
    out = kind.put(np.ones((9, 6), "uint8"))
    with pytest.raises(ValueError, match="immutable" if kind.name.startswith("jax") else r"\(9, 6\).*\(6, 9\)"):
        px.sqrt(kind.put(X), out=out)
    same(out, np.ones((9, 6)))


def test_a_read_only_out_is_left_unchanged():
    out = X.copy()
    out.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        px.sqrt(X, out=out)
    same(out, X)


def test_an_out_that_overlaps_itself_is_refused():
    with pytest.raises(ValueError, match="overlap"):
        px.sqrt(X, out=np.lib.stride_tricks.as_strided(np.zeros(9), (6, 9), (0, 8)))


@pytest.mark.parametrize("name", ["image-cuda", "torch-cuda", "cupy-cuda", "jax-cuda"])
def test_operands_on_two_devices_are_refused(name):
    there = make(name).put(X)
    attempts = [
        lambda: px.absdiff(there, X),
        lambda: px.sum(there, mask=X),
        lambda: px.sqrt(there, out=X.copy()),
        lambda: px.eval(px.lazy(X), px.lazy(there)),
    ]
    for attempt in attempts:
        with pytest.raises(ValueError, match=r"cuda:0.*cpu|cpu.*cuda:0"):
            attempt()


@pytest.mark.skipif(has_gpu(), reason="there is a GPU")
def test_asking_for_a_missing_gpu_says_why():
    for attempt in (lambda: px.to_device(X), px.Stream):
        with pytest.raises(RuntimeError, match=r"(?i)driver|GPU|NVRTC"):
            attempt()


def test_a_jax_tracer_is_refused():
    jax = pytest.importorskip("jax")
    with pytest.raises(TypeError, match=r"outside jax\.jit"):
        jax.jit(lambda x: px.sum(x))(X)
