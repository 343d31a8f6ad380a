"""Ordering and lifetimes on a GPU.

Each race runs twice, because compiling a kernel the first time would hide it.
"""

import numpy as np
import pytest

import pixfuse as px
from kinds import close, host, make, need_gpu, noise, run_script, same

CYCLES = 100_000_000  # About 50 ms.
SHAPE = (256, 256)
THREES = 3 * 256 * 256


class Torch:
    def __init__(self):
        self.torch = make("torch-cuda").module
        self.new_stream, self.using = self.torch.cuda.Stream, self.torch.cuda.stream
        self.synchronize = self.torch.cuda.synchronize

    def full(self, value):
        return self.torch.full(SHAPE, value, dtype=self.torch.uint8, device="cuda")

    def delay(self):
        self.torch.cuda._sleep(CYCLES)


class CuPy:
    def __init__(self):
        self.cupy = make("cupy-cuda").module
        self.new_stream, self.using = lambda: self.cupy.cuda.Stream(non_blocking=True), lambda stream: stream
        self.synchronize = self.cupy.cuda.runtime.deviceSynchronize
        spin = f'extern "C" __global__ void spin() {{ long long t = clock64(); while (clock64() - t < {CYCLES}); }}'
        self.spin = self.cupy.RawKernel(spin, "spin")

    def full(self, value):
        return self.cupy.full(SHAPE, value, "uint8")

    def delay(self):
        self.spin((1,), (1,), ())


@pytest.fixture(params=[Torch, CuPy])
def gpu(request):
    return request.param()


def test_work_runs_on_the_current_stream(gpu):
    side = gpu.new_stream()
    for _ in range(2):
        with gpu.using(side):
            x = gpu.full(0)
            gpu.delay()
            x += 3
            assert float(px.sum(x) + 1) == THREES + 1


def test_an_expression_runs_on_the_stream_that_is_current_at_eval(gpu):
    side = gpu.new_stream()
    for _ in range(2):
        x = gpu.full(0)
        total = px.sum(px.lazy(x))
        gpu.synchronize()
        with gpu.using(side):
            gpu.delay()
            x += 3
            assert float(px.eval(total)) == THREES


@pytest.mark.parametrize("naming", [lambda stream: stream, lambda stream: stream.__cuda_stream__()[1]])
def test_work_runs_on_the_stream_that_is_given(gpu, naming):
    side = gpu.new_stream()
    for _ in range(2):
        x = gpu.full(0)
        gpu.synchronize()
        with gpu.using(side):
            gpu.delay()
            x += 3
        assert float(px.sum(x, stream=naming(side))) == THREES


def test_a_given_stream_waits_for_the_current_one(gpu):
    side = px.Stream()
    for _ in range(2):
        x = gpu.full(0)
        gpu.delay()
        x += 3
        assert float(px.sum(x, stream=side)) == THREES


def test_an_operand_may_be_dropped_while_a_given_stream_still_needs_it(gpu):
    side = gpu.new_stream()
    for _ in range(2):
        x = gpu.full(3)
        with gpu.using(side):
            gpu.delay()
        total = px.sum(x, stream=side)
        del x
        reused = gpu.full(9)
        gpu.synchronize()
        assert (float(total), int(reused.max())) == (THREES, 9)


def test_a_call_returns_before_the_gpu_is_done(torch):
    x, side = torch.ones(SHAPE, device="cuda"), torch.cuda.Stream()
    with torch.cuda.stream(side):
        px.mean_std(x)
        torch.cuda.synchronize()
        torch.cuda._sleep(8 * CYCLES)
        px.mean_std(x)
        assert not side.query()
    torch.cuda.synchronize()


def test_two_frameworks_on_two_streams_are_ordered():
    a, b = Torch(), CuPy()
    first, second = a.new_stream(), b.new_stream()
    for _ in range(2):
        with a.using(first), b.using(second):
            x, y = a.full(0), b.full(0)
            b.delay()
            y += 3
            assert float(px.norm_diff(x, y, "l1")) == THREES


def test_the_cuda_array_interfaces_stream_is_waited_for():
    gpu = CuPy()
    side = gpu.new_stream()
    for _ in range(2):
        with side:
            x = gpu.full(0)
            gpu.delay()
            x += 3
            producer = type("Producer", (), {"__cuda_array_interface__": x.__cuda_array_interface__})()
        assert float(px.sum(producer)) == THREES


def slow_threes(torch, stream):
    """An Image on `stream` that becomes all 3 after a delay."""
    image = px.to_device(np.zeros(SHAPE, "uint8"), stream=stream)
    with torch.cuda.stream(torch.cuda.ExternalStream(stream.__cuda_stream__()[1])):
        torch.cuda._sleep(CYCLES)
    return px.eval(3, out=image)


def test_an_image_is_ordered_across_streams(torch):
    first, second = px.Stream(), px.Stream()
    for _ in range(2):
        assert float(px.sum(slow_threes(torch, first), stream=second)) == THREES


def test_an_exported_image_is_ready_on_the_consumers_stream(torch, cupy):
    jax = make("jax-cuda").module
    stream = px.Stream()
    for _ in range(2):
        with torch.cuda.stream(torch.cuda.Stream()):
            shared = torch.from_dlpack(slow_threes(torch, stream))
            assert int(shared.sum()) == THREES
        for convert in (cupy.from_dlpack, cupy.asarray):
            with cupy.cuda.Stream(non_blocking=True):
                shared = convert(slow_threes(torch, stream))
                assert int(shared.sum()) == THREES
        shared = jax.numpy.from_dlpack(slow_threes(torch, stream))
        assert int(shared.sum()) == THREES


def test_an_image_outlives_the_streams_that_it_was_used_on(cupy):
    image = px.to_device(np.full(SHAPE, 3, "uint8"), stream=cupy.cuda.Stream(non_blocking=True))
    for _ in range(40):
        with cupy.cuda.Stream(non_blocking=True):
            assert float(px.norm_diff(image, cupy.zeros(SHAPE, "uint8"), "l1")) == THREES
            assert int(cupy.from_dlpack(image).sum()) == THREES
    assert float(px.sum(image)) == THREES


@pytest.mark.parametrize("side_stream", [False, True])
def test_jaxs_pending_work_is_waited_for(side_stream):
    jax = make("jax-cuda").module
    stream = px.Stream() if side_stream else None

    @jax.jit
    def slow(x):
        x = jax.lax.fori_loop(0, 40, lambda _, x: jax.numpy.cumsum(x, axis=0) * 0 + x, x)
        return x[:256, :256].astype("uint8")

    for value in (1, 2, 3):
        doubled = px.multiply(slow(jax.numpy.full((4096, 4096), float(value))), 2, stream=stream)
        assert int(doubled.sum()) == 2 * value * 256 * 256


def test_a_timer_measures_the_stream(torch):
    side = torch.cuda.Stream()
    timer = px.Timer("cuda", stream=side)
    with torch.cuda.stream(side):
        torch.cuda._sleep(CYCLES)
    assert timer.elapsed_seconds() > 0
    assert side.query()


def test_a_stream_of_another_device_is_refused():
    need_gpu()
    with pytest.raises(ValueError, match="is on cpu"):
        px.sum(px.to_device(noise((6, 9))), stream=px.Stream("cpu"))


def test_torch_captures_a_graph_with_a_cold_kernel_cache(torch, tmp_path):
    script = """
        import torch
        x = torch.zeros((300, 500), dtype=torch.uint8, device="cuda")
        out = torch.empty_like(x)
        twice = px.fuse(lambda x, gain: x * gain)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            mean, std = px.mean_std(x)
            scaled, table, counts = px.normalize(x, "minmax"), px.integral(x), px.histogram(x, 256, (0, 256))
            twice(x, 2, out=out)
        for seed in range(3):
            values = np.random.default_rng(seed).integers(0, 100 + seed, x.shape, "uint8")
            x.copy_(torch.from_numpy(values))
            graph.replay()
            assert np.allclose([float(mean), float(std)], [values.mean(), values.std()])
            assert np.allclose(scaled.cpu(), values / values.max(), atol=1e-6)
            assert int(table[-1, -1]) == values.sum()
            assert counts.tolist() == np.bincount(values.ravel(), minlength=256).tolist()
            assert (out.cpu().numpy() == values * 2).all()
        print("replayed")
    """
    assert run_script(script, PIXFUSE_CACHE_DIR=str(tmp_path)) == "replayed"


def test_a_graph_replays_beside_other_work(torch):
    x, y = noise((2000, 3000)), noise((2000, 3000), seed=1)
    a, b = torch.from_numpy(x).cuda(), torch.from_numpy(y).cuda()
    captured_on, replayed_on, graph = torch.cuda.Stream(), torch.cuda.Stream(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=captured_on):
        total = px.sum(a)
    replayed, direct = [], []
    for _ in range(50):
        with torch.cuda.stream(replayed_on):
            graph.replay()
            replayed.append(total.clone())
        with torch.cuda.stream(captured_on):
            direct.append(px.sum(b))
    torch.cuda.synchronize()
    same(torch.stack(replayed), [x.sum()] * 50)
    same(torch.stack(direct), [y.sum()] * 50)


def test_a_given_stream_joins_a_capture(torch):
    x, side, graph = torch.zeros(SHAPE, device="cuda"), torch.cuda.Stream(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        total = px.sum(x + 1, stream=side) + 1
    x += 2
    graph.replay()
    assert float(total) == THREES + 1


def test_cupy_captures_a_plan_with_its_workspace(cupy):
    x = noise(SHAPE)
    side = cupy.cuda.Stream(non_blocking=True)
    with side:
        a, out = cupy.zeros(SHAPE, "uint8"), cupy.empty(SHAPE, "float32")
        plan = px.prepare(lambda x: px.normalize(x, "inf"), a)
        workspace = cupy.empty(plan.workspace_bytes(a), "uint8")
        side.begin_capture()
        plan.run(a, out=out, workspace=workspace)
        graph = side.end_capture()
        a.set(x)
        graph.launch()
        close(host(out), x / x.max(), rtol=1e-6)
