"""pixfuse.ray, on Ray nodes that these tests start on loopback. The checks are in scenarios.py."""

import importlib.util
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

needs_ray = pytest.mark.skipif(importlib.util.find_spec("ray") is None, reason="Ray is not installed")


def run_scenario(name, folder):
    # Ray's own folder holds sockets, whose paths must be short. Being new, it names no cluster to join.
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as own:
        environment = {key: value for key, value in os.environ.items() if not key.startswith("RAY_")}
        command = [sys.executable, Path(__file__).with_name("scenarios.py"), name, folder]
        done = subprocess.run(command, env=environment | {"RAY_TMPDIR": own}, capture_output=True, timeout=400)
    assert done.returncode == 0, done.stderr.decode(errors="replace")[-6000:]


@needs_ray
def test_it_starts_a_private_ray_and_gives_the_totals_of_one_process(tmp_path):
    run_scenario("local", tmp_path)


@needs_ray
def test_a_worker_killed_midway_on_a_cluster_of_two_nodes_changes_no_total(tmp_path):
    run_scenario("two_nodes", tmp_path)


def test_without_ray_the_import_names_the_extra():
    source = "import sys; sys.modules['ray'] = None; import pixfuse; print('fine'); import pixfuse.ray"
    done = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True)
    assert done.stdout == "fine\n"
    assert "pip install 'pixfuse[ray]'" in done.stderr
