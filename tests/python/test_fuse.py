import collections
import gc
import math
import pickle
import threading
import weakref

import numpy as np
import pytest

import pixfuse as px
from kinds import close, host, noise, same

X = noise((6, 9))


def test_one_function_serves_every_size_and_number(kind):
    flat_field = px.fuse(lambda raw, dark, gain: px.cast((raw - dark) * gain, "uint16"))
    for shape, gain in [((6, 9), 1.5), ((20, 31), 0.25), ((6, 9), 3), ((6, 9), 70000), ((6, 9), np.float32(-2))]:
        raw, dark = noise(shape), noise(shape, seed=1)
        result = flat_field(kind.put(raw), kind.put(dark), gain)
        assert isinstance(result, kind.type)
        same(result, np.clip(np.rint((raw.astype(float) - dark) * gain), 0, 65535))


def test_arithmetic_on_numbers_alone_is_pythons():
    scale = px.fuse(lambda x, n: x * (1 / n) + (n // 2) ** 2 + np.sqrt(n))
    for n in (3, 7):
        same(scale(X / 1.0, n), X * (1 / n) + (n // 2) ** 2 + np.sqrt(n))


def test_numbers_in_options_stay_arguments():
    measure = px.fuse(lambda x, box, top: px.histogram(px.crop(x, box), 4, (0, top)))
    for (left, row, width, height), top in [((0, 0, 3, 3), 256), ((2, 1, 7, 4), 512)]:
        part = X[row : row + height, left : left + width]
        same(measure(X, px.Box(left, row, width, height), top=top), np.histogram(part, 4, (0, top))[0])


def test_a_branch_on_a_number_is_taken_at_each_call():
    choose = px.fuse(lambda x, n: x + n if n > 0 else x * n)
    for n in (1, -1, 2, -2):
        same(choose(X, n), X.astype(int) + n if n > 0 else X.astype(int) * n)


def test_a_number_that_python_consumes_is_never_stale():
    root = px.fuse(lambda x, n: sum(x for _ in range(n)) * math.sqrt(n))
    for n in (1, 4, 1, 9):
        same(root(X, n), X * n**1.5)


def test_a_shape_that_the_function_reads_is_never_stale():
    mean = px.fuse(lambda x: px.sum(x) / math.prod(x.shape))
    for x in (X, X[:3], X):
        close(mean(x), x.mean())


def test_other_arguments_are_passed_as_they_are():
    @px.fuse
    def measure(x, kinds, log, mask=None):
        log.append(kinds)
        return [px.norm(x, kind, mask=mask) for kind in sorted(kinds)]

    log = []
    assert measure(X, {"l1", "inf"}, log) == [X.max(), X.sum()]
    assert measure(X, {"l1"}, log, mask=X > 99) == [X[X > 99].sum()]
    assert log == [{"l1", "inf"}, {"l1"}]


GAIN = 1


class Camera:
    def __init__(self, gain):
        self.gain = gain

    @px.fuse
    def correct(self, x):
        return x * self.gain


def test_what_the_function_reads_is_read_at_each_call(device, monkeypatch):
    x, camera, settings, gain, dark = device.put(X), Camera(1), {}, 1, None
    functions = [
        camera.correct,
        px.fuse(lambda x: x * GAIN),
        px.fuse(lambda x: x * gain),
        px.fuse(lambda x: x * settings["gain"]),
        px.fuse(lambda x: x * dark),
        px.Plan(lambda x: x * gain).run,
    ]
    for gain in (2, 3, 0.5):
        monkeypatch.setitem(globals(), "GAIN", gain)
        camera.gain = settings["gain"] = gain
        dark = device.put(np.full(X.shape, gain))
        for function in functions:
            same(function(x), X.astype(float) * gain)


def test_a_call_keeps_nothing_alive():
    class Local(Camera):
        pass

    x, camera = X.copy(), Local(np.ones_like(X))
    watched = [weakref.ref(thing) for thing in (x, camera, camera.gain, Local)]
    same(camera.correct(x), X)
    del x, camera, Local
    gc.collect()
    assert [thing() for thing in watched] == [None] * 4


def test_a_number_is_a_python_number():
    seen = []
    add = px.fuse(lambda x, n: seen.append(n) or x + (n + 100))
    same(add(X, np.uint8(200)), X.astype(int) + 300)
    assert [(type(n), n) for n in seen] == [(int, 200)]


def test_arrays_in_any_kind_of_dict_are_expressions():
    pair = collections.OrderedDict(a=X // 2, b=X)
    same(px.fuse(lambda pair: pair["a"] - pair["b"])(pair), (X // 2).astype(int) - X)
    assert pair["b"] is X


def test_an_expression_from_an_earlier_call_is_checked_again():
    dark, kept = np.zeros((6, 9), "uint8"), []

    @px.fuse
    def excess(x):
        kept.append(px.lazy(dark))
        return x - kept[0]

    same(excess(X), X)
    dark.resize((600, 900), refcheck=False)
    with pytest.raises(ValueError, match="resized"):
        excess(X)


def test_arguments_and_results_may_be_nested():
    @px.fuse
    def inspect(pair):
        found = px.min_max_loc(pair["a"] - pair["rest"][0])
        return {"all": found, "some": [found.max_loc.x, found.min]}

    for seed in (1, 2):
        y = noise((6, 9), seed=seed)
        result, difference = inspect({"a": X, "rest": [y]}), X.astype(int) - y
        assert isinstance(result["all"].min_loc, px.Place)
        assert result["some"] == [difference.argmax() % 9, difference.min()]


def test_one_array_given_twice_is_two_arguments():
    subtract = px.fuse(lambda a, b: a - b)
    same(subtract(X, X), np.zeros(X.shape))
    same(subtract(X, X // 2), X - X // 2)


def test_an_array_that_the_function_closes_over_is_read_at_each_call():
    dark = np.zeros((6, 9), "uint8")
    excess = px.fuse(lambda x: px.sum(x - dark) + px.sum(dark) * 2)
    assert excess(X) == X.sum()
    dark += 1
    assert excess(X) == X.sum() + 54


def test_fused_functions_compose():
    double = px.fuse(lambda x, by=2: x * by)
    outer = px.fuse(lambda x, n: px.sum(double(x, n) + double(x)))
    assert (outer(X, 3), outer(X, 4)) == (5 * X.sum(), 6 * X.sum())
    assert px.eval(px.sum(double(px.lazy(X)))) == 2 * X.sum()


def test_a_fused_function_takes_out_and_layout(device):
    x = noise((3, 8, 8))
    out = device.put(np.zeros_like(x))
    assert px.fuse(lambda x: px.transpose(x) * 2)(device.put(x), out=out, layout="CHW") is out
    same(out, np.minimum(x.swapaxes(1, 2).astype(int) * 2, 255))


@pytest.mark.parametrize(
    ("function", "advice"),
    [
        (lambda x: x if px.sum(x) > 0 else -x, "px.where"),
        (lambda x: px.eval(px.sum(x)), "return it"),
        (lambda x: px.sqrt(x, out=X.copy()), "inside a fused function"),
        (lambda x: None, "must be an expression"),
        (lambda x, out=None: x, "rename"),
    ],
)
def test_what_cannot_be_fused_says_so(function, advice):
    with pytest.raises(TypeError, match=advice):
        px.fuse(function)(X)
    assert isinstance(px.sum(X), np.ndarray)


def test_a_fused_function_leaves_other_threads_alone():
    seen = []

    @px.fuse
    def slow(x):
        thread = threading.Thread(target=lambda: seen.append(px.sum(X)))
        thread.start()
        thread.join()
        return x + 1

    slow(X)
    assert seen == [X.sum()]


def stretch(x, top):
    return px.normalize(x, "minmax", range=(0, top)), px.integral(x)


@px.fuse
def doubled(x, top):
    return stretch(x * 2, top)


@pytest.mark.parametrize("function", [stretch, px.fuse(stretch), doubled], ids=["plain", "fused", "decorated"])
def test_a_plan_pickles_with_its_layout(device, function):
    x = noise((3, 8, 8))
    plan = pickle.loads(pickle.dumps(px.prepare(function, device.put(x), 1.0, layout="CHW")))
    scaled, table = plan.run(device.put(x), 2.0)
    close(scaled, (x - x.min()) / np.ptp(x) * 2, atol=1e-6)
    assert table.shape == (3, 9, 9)


def test_a_plan_of_a_fused_method_pickles_with_its_object():
    same(pickle.loads(pickle.dumps(px.prepare(Camera(3).correct, X))).run(X), X.astype(int) * 3)


def test_a_plan_runs_new_sizes_in_the_callers_memory(kind):
    kind.skip_if("jax", "JAX arrays are immutable")
    plan = px.prepare(stretch, kind.put(X), 1.0)
    x = noise((70, 130))
    a = kind.put(x)
    workspace = kind.put(np.zeros(plan.workspace_bytes(a, 2.0), "uint8"))
    scaled, table = kind.put(np.zeros(x.shape, "float32")), kind.put(np.zeros((71, 131), "int64"))
    plan.run(a, 2.0, out=(scaled, table), workspace=workspace)
    close(scaled, (x - x.min()) / np.ptp(x) * 2, atol=1e-6)
    assert host(table)[-1, -1] == x.sum()


def test_a_workspace_that_is_too_small_is_refused_before_anything_is_written(device):
    scaled = px.normalize(px.lazy(device.put(X)), "l2")
    out = device.put(np.zeros(X.shape, "float32"))
    with pytest.raises(ValueError, match="workspace"):
        px.eval(scaled, out=out, workspace=device.put(np.zeros(px.workspace_bytes(scaled) - 1, "uint8")))
    same(out, np.zeros(X.shape))


def test_explain_shows_that_statistics_share_a_pass(device):
    e = px.lazy(device.put(X))
    text = px.explain(px.norm(e, "inf"), px.mean_std(e)).lower()
    assert "stage 1" in text
    assert "stage 2" not in text
    assert "stage 2" in px.explain(px.normalize(e, "l2")).lower()


def test_a_test_of_a_numbers_type_takes_the_branch_that_the_number_would():
    @px.fuse
    def scaled(x, by):
        assert np.isscalar(by)
        return x * (by if isinstance(by, int) else 100 * by)

    ones = np.ones((2, 2), "uint8")
    assert [scaled(ones, by)[0, 0] for by in (3, 0.5, 4, 0.25)] == [3, 50, 4, 25]
