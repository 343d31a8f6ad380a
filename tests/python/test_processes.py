"""Threads, forks, memory and the start of a process."""

import gc
import pickle
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import pixfuse as px
from kinds import need_gpu, noise, run_script, same


def test_importing_loads_no_framework_and_starts_nothing():
    script = """
        import os, sys
        print(sorted({"torch", "cupy", "jax", "cv2"} & set(sys.modules)))
        print([name for name in ("libcuda", "libnvrtc", "libvips") if name in open("/proc/self/maps").read()])
        print(len(os.listdir("/proc/self/task")))
    """
    assert run_script(script, OPENBLAS_NUM_THREADS="1").split() == ["[]", "[]", "1"]


@pytest.mark.parametrize("name", ["cpu", "cuda"])
def test_threads_may_start_together_in_a_fresh_process(name):
    if name == "cuda":
        need_gpu()
    script = f"""
        import threading
        from concurrent.futures import ThreadPoolExecutor
        start = threading.Barrier(8)
        def totals(t):
            start.wait()
            x = px.to_device(np.full((64, 64), t + 1, "uint8"), {name!r})
            return {{float(px.sum(x)) for _ in range(500)}}
        print(list(ThreadPoolExecutor(8).map(totals, range(8))) == [{{4096 * (t + 1)}} for t in range(8)])
    """
    assert run_script(script) == "True"


def test_the_gil_is_released_while_work_runs():
    x = noise((1000, 1000), "float32")
    running, overlaps = [False], []
    done = threading.Event()

    def watch():
        while not done.is_set():
            overlaps.append(running[0])
            time.sleep(0)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # The watcher now runs only where this thread gives the GIL up.
    watcher = threading.Thread(target=watch)
    try:
        watcher.start()
        for _ in range(200):
            running[0] = True
            px.exp(x)
            running[0] = False
    finally:
        done.set()
        sys.setswitchinterval(interval)
        watcher.join()
    assert any(overlaps)


FORK = """
    import os, signal
    x = np.full((1024, 1024), 2, "uint8")
    {parent}
    if os.fork() == 0:
        signal.alarm(60)
        print(int(px.sum(x)), flush=True)
        try:
            print(int(px.sum(px.to_device(x))), flush=True)
        except RuntimeError as error:
            print(error, flush=True)
        os._exit(0)
    assert os.wait()[1] == 0
"""


@pytest.mark.parametrize("parent", ["pass", "px.sum(np.ones((4096, 4096)))"])
def test_a_forked_child_works(parent):
    on_cpu, on_gpu = run_script(FORK.format(parent=parent)).split("\n", 1)
    assert on_cpu == "2097152"
    assert on_gpu == "2097152" or px.cuda_info().problem


def test_a_child_forked_after_gpu_work_keeps_the_cpu_and_is_told_to_spawn():
    need_gpu()
    on_cpu, on_gpu = run_script(FORK.format(parent="kept = px.sum(px.to_device(x)); float(kept)")).split("\n", 1)
    assert on_cpu == "2097152"
    assert "spawn" in on_gpu


def test_forked_data_loader_workers_work():
    pytest.importorskip("torch")
    script = """
        import torch
        px.sum(np.ones((4096, 4096)))
        class Totals(torch.utils.data.Dataset):
            def __len__(self): return 6
            def __getitem__(self, index):
                x = torch.full((1024, 1024), index, dtype=torch.uint8)
                return px.sum(x), px.sqr(x)[0, :4]
        loader = torch.utils.data.DataLoader(Totals(), None, num_workers=2, multiprocessing_context="fork", timeout=60)
        print([(int(total) >> 20, int(row[0])) for total, row in loader])
    """
    assert run_script(script) == str([(index, index**2) for index in range(6)])


@px.fuse
def brighten(x, gain):
    return px.mean_std(x * gain)


def test_functions_and_results_can_be_sent_to_other_processes():
    assert pickle.loads(pickle.dumps(px.sum)) is px.sum
    assert pickle.loads(pickle.dumps(brighten)) is brighten
    result = brighten(noise((6, 9)), 2)
    assert pickle.loads(pickle.dumps(result)) == result


def test_results_do_not_depend_on_the_thread_count():
    x = noise((1500, 1500), "float32")
    try:
        px.set_num_threads(1)
        assert px.cpu_info().threads == 1
        alone = px.sum(x)
    finally:
        px.set_num_threads(0)
    same(px.sum(x), alone)


def resident_bytes():
    gc.collect()
    return int(Path("/proc/self/statm").read_text().split()[1]) * 4096


def test_a_million_calls_leak_nothing():
    x, out, image = noise((8, 8)), np.empty((8, 8), "float32"), px.to_device(noise((8, 8)), "cpu")

    def ten_calls():
        px.sum(x, mask=x)
        px.sqrt(x, out=out)
        px.min_max_loc(x)
        px.eval(px.lazy(x) + 1)
        brighten(x, 2.5)
        np.from_dlpack(px.sqr(image))
        image.__dlpack__()
        with pytest.raises(ValueError):
            px.sqrt(x, out=out[1:])

    for _ in range(2000):
        ten_calls()
    references, resident = sys.getrefcount(x), resident_bytes()
    for _ in range(100_000):
        ten_calls()
    assert sys.getrefcount(x) == references
    assert resident_bytes() - resident < 1_000_000


def test_no_framework_array_is_kept(kind):
    x = kind.put(noise((6, 9)))
    px.sum(x)
    gc.collect()
    references = sys.getrefcount(x)
    for _ in range(100):
        result = px.sum(x)
    assert sys.getrefcount(result) <= 2
    # JAX returns its references later, in batches.
    assert sys.getrefcount(x) <= references + (2 if kind.name.startswith("jax") else 0)


def test_a_process_ends_cleanly_with_images_still_alive(device):
    script = f"""
        image = px.to_device(np.ones((64, 64), "uint8"), {device.device!r})
        kept = [px.sum(px.lazy(image)), px.sqr(image), image.__dlpack__(), px.Stream({device.device!r})]
        kept.append(kept)
        print(int(px.eval(kept[0])))
    """
    assert run_script(script) == "4096"
