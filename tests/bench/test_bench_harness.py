import math
import re
from pathlib import Path

import numpy as np
import pytest

from harness.library import HOST, Leeway, Library
from harness.lineups import Lineup
from harness.method import Method
from harness.native import Workload
from harness.report import Report

BENCH = Path(__file__).parents[2] / "bench"
IMAGE = np.arange(12, dtype=np.uint8).reshape(3, 4)
EXTREMES = Workload("case", [IMAGE], [np.array([[0.0]]), np.array([[11.0]])], statistics=True, copies=1)
TRANSPOSED = Workload("case", [IMAGE], [IMAGE.T.copy()], statistics=False, copies=2)


def peer(*ways):
    return Library("peer", "", HOST, {"case": ways})


@pytest.mark.parametrize(
    ("workload", "way"),
    [
        (EXTREMES, lambda x: (0, 11.01)),
        (EXTREMES, lambda x: (math.nan, 11)),
        (EXTREMES, lambda x: (0, 11, 5)),
        (TRANSPOSED, lambda x, out: out),
        (TRANSPOSED, lambda x, out: x.T + (x.T == 7)),
        (TRANSPOSED, lambda x, out: x.T[:2]),
        (TRANSPOSED, lambda x, out: ()),
    ],
)
def test_a_wrong_result_is_refused(workload, way):
    with pytest.raises(ValueError):
        peer(way).prepare(workload)


@pytest.mark.parametrize(
    ("leeway", "allowed", "refused"),
    [
        (Leeway(levels=2), (IMAGE + 2, IMAGE), (IMAGE + 3, IMAGE)),
        (Leeway(margin=1), (IMAGE + (IMAGE == 7), IMAGE), (IMAGE + (IMAGE == 6), IMAGE)),
        (Leeway(results=1), (IMAGE, IMAGE + 9), (IMAGE + 1, IMAGE)),
    ],
)
def test_leeway_allows_only_the_difference_that_it_names(leeway, allowed, refused):
    workload = Workload("case", [IMAGE], [IMAGE, IMAGE], statistics=False, copies=1)
    assert Library("peer", "", HOST, {"case": lambda *_: allowed}, {"case": leeway}).prepare(workload)
    with pytest.raises(ValueError):
        Library("peer", "", HOST, {"case": lambda *_: refused}, {"case": leeway}).prepare(workload)


def test_a_peer_that_binds_wraps_nothing_while_it_is_timed():
    events = []

    def bind(x, out):
        events.append("bind")
        return lambda: events.append("call") or x.T

    run = Library("peer", "", HOST, {"case": bind}, binds=True).prepare(TRANSPOSED)
    events.clear()
    run(3)
    assert events == ["call"] * 3


def test_a_wrong_peer_fails_the_run_and_the_others_are_still_timed():
    report = Report()
    peers = [peer(lambda x: (1, 11)), peer(lambda x: [x.min(), (x.max(),)]), peer()]
    lineup = Lineup("", lambda calls: 2e-6, ("the floor", lambda calls: 1e-6), peers)
    ours, floor, wrong, right, absent = lineup.race(EXTREMES, Method(3, "median"), report)
    assert (ours, floor, report.failures) == (2, 1, 1)
    assert math.isnan(wrong) and math.isnan(absent) and right > 0


def test_means_are_geometric_and_leave_out_rows_without_a_peer(capsys):
    report = Report()
    for ratio in (2, 8, math.nan):
        report.add("speed-up", "4k", [ratio])
    report.print_means()
    assert "| speed-up | 4k | 4.00 | 2.00 | 8.00 | 2 |" in capsys.readouterr().out


@pytest.mark.parametrize(
    "source",
    sorted([*BENCH.glob("native/baselines/npp*.cpp"), *BENCH.glob("contenders/with_*.py")]),
    ids=lambda p: p.name,
)
def test_contenders_name_only_cases_that_exist(source):
    row = re.compile(r'^ +\{?"([^"]+)"[:,]', re.MULTILINE)
    named = set(row.findall(source.read_text()))
    assert named and named <= {
        name for cases in BENCH.glob("native/*cases.cpp") for name in row.findall(cases.read_text())
    }
