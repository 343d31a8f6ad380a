"""Long use from Python: threads, ever-changing sizes, memory that runs out, and exits with work under way."""

import gc
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import pixfuse as px
from kinds import host, run_script

SCALE = int(os.environ.get("PIXFUSE_TEST_SCALE", "1"))
CALLS_IN_A_ROUND = 5


@px.fuse
def lit_pixels(x, limit):
    return px.count_nonzero(x > limit)


def one_round(put, rng, **stream):
    """Five calls on an image of a new size, checked against NumPy."""
    pixels = rng.integers(0, 256, rng.integers(16, 100, 2), "uint8")
    x = put(pixels)
    limit = rng.uniform(0, 255) // 1
    got = [
        px.sum(px.sqr(x, **stream), **stream),
        lit_pixels(x, float(limit)),
        px.min_max(px.integral(x, **stream), **stream).max,
    ]
    want = [(pixels.astype("int64") ** 2).sum(), (pixels > limit).sum(), pixels.sum()]
    assert [float(host(value)) for value in got] == want


@pytest.mark.parametrize("shared", [False, True])
def test_threads_on_their_own_and_on_shared_streams(device, shared):
    common = px.Stream(device.device)

    def work(thread):
        rng, stream = np.random.default_rng(thread), common if shared else px.Stream(device.device)
        for _ in range(20 * SCALE):
            one_round(device.put, rng, stream=stream)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


def resident_bytes():
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def test_calls_of_ever_changing_sizes_keep_memory_flat(device):
    rng = np.random.default_rng(0)
    for _ in range(1000):
        one_round(device.put, rng)
    resident, objects = resident_bytes(), len(gc.get_objects())
    for _ in range(20_000 * SCALE // CALLS_IN_A_ROUND):
        one_round(device.put, rng)
    assert resident_bytes() - resident < 4_000_000
    assert len(gc.get_objects()) - objects < 100


def test_running_out_of_memory_is_a_memory_error_from_which_calls_recover():
    script = """
        import resource
        x = px.to_device(np.ones((2048, 2048), "uint8"), "cpu")
        px.set_num_threads(1)  # glibc aborts if a thread first uses a loaded module when no address space is left.
        px.sum(px.integral(x))
        mapped = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (mapped + 2**28, mapped + 2**28))
        kept = []
        try:
            while True:
                kept.append(px.integral(x))
        except MemoryError as error:
            print("out of memory" in str(error))
        kept.clear()
        print(int(px.min_max(px.integral(x)).max))
    """
    assert run_script(script).split() == ["True", "4194304"]


def test_a_process_ends_cleanly_while_daemon_threads_work(device):
    script = f"""
        import threading, time
        x = px.to_device(np.ones((512, 512), "float32"), {device.device!r})
        started = threading.Barrier(5)
        def work(thread):
            stream = px.Stream({device.device!r})
            px.sum(px.exp(x, stream=stream))
            started.wait()
            while True:
                y = px.exp(x, stream=stream)
                stream.synchronize() if thread % 2 else float(px.sum(y))
        for thread in range(4):
            threading.Thread(target=work, args=[thread], daemon=True).start()
        started.wait()
        time.sleep(0.02)
        print("done")
    """
    assert run_script(script) == "done"
