"""Which libraries are timed against each other, and the table of their times."""

import importlib.util
import math
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from harness.library import HOST, Library
from harness.method import Method, Round
from harness.native import Native, Workload
from harness.report import Report, figures, print_header, print_row


@dataclass(frozen=True)
class Lineup:
    title: str
    subject: Library | Round
    yardstick: tuple[str, Round]
    """What the subject is compared with besides its peers: the floor, or C++."""
    peers: Sequence[Library]

    def race(self, workload: Workload, method: Method, report: Report) -> list[float]:
        """Microseconds for the subject, the yardstick and each peer. One that fails has NaN."""
        contenders = [self.subject, self.yardstick[1], *self.peers]
        rounds: dict[int, Round] = {}
        for index, contender in enumerate(contenders):
            if not isinstance(contender, Library):
                rounds[index] = contender
                continue
            try:
                if run := contender.prepare(workload):
                    rounds[index] = run
            except Exception as error:
                report.fail(f"{contender.name}, {workload.case} {workload.inputs[0].shape}", error)
        times = dict(zip(rounds, method.race(list(rounds.values())), strict=True))
        return [times.get(index, math.nan) for index in range(len(contenders))]

    def print_table(self, native: Native, cases: Sequence[str], method: Method, report: Report) -> None:
        sizes = " / ".join(native.sizes)
        names = [peer.name for peer in self.peers]
        print_header(sizes, "pixfuse", self.yardstick[0].removeprefix("the ").capitalize(), *names, "Speed-up")
        for case in cases:
            failures = report.failures
            races = [self.race(native.load(case, size), method, report) for size in native.sizes]
            best = [min((time for time in race[2:] if not math.isnan(time)), default=math.nan) for race in races]
            speed_ups = [peer / race[0] for peer, race in zip(best, races, strict=True)]
            mark = " FAILED" if report.failures > failures else ""
            print_row(case, *map(figures, zip(*races, strict=True)), figures(speed_ups) + mark)
            report.add(
                f"{self.title}: speed-up over {names[0] if len(names) == 1 else 'the best peer'}", sizes, speed_ups
            )
            report.add(f"{self.title}: pixfuse over {self.yardstick[0]}", sizes, [race[0] / race[1] for race in races])


def print_machine(machine: str, peers: Sequence[Library], method: Method) -> None:
    versions: Mapping[str, str] = {peer.name: peer.version for peer in peers if peer.version}
    print(", ".join([machine, *(f"{name} {version}" for name, version in versions.items())]) + f". {method}")


def cpp_beside_opencv(native: Native, threads: int, method: Method, report: Report) -> None:
    from contenders import with_opencv

    native.use_threads(threads)
    peers = [with_opencv.library(threads)]
    count = f"{threads} thread{'s' * (threads > 1)}"
    print_machine(f"{native.machine}, {count}", peers, method)
    lineup = Lineup(f"C++, {count}", native.pixfuse, ("the floor", native.floor), peers)
    lineup.print_table(native, native.cases, method, report)
    print(flush=True)


def gpu_peers() -> list[Library]:
    from contenders import with_numpy, with_torch

    peers = [with_torch.eager("cuda"), with_torch.compiled("cuda")]
    optional: dict[tuple[str, str], Callable[[], Library]] = {
        ("CuPy", "cupy"): with_numpy.cupy_library,
        ("CV-CUDA", "cvcuda"): lambda: importlib.import_module("contenders.with_cvcuda").library(),
        ("kornia-rs", "kornia_rs"): lambda: importlib.import_module("contenders.with_kornia").library(),
    }
    for (name, module), library in optional.items():
        if importlib.util.find_spec(module):
            peers.append(library())
        else:
            print(f"{name} is left out: it is not installed.")
    return peers


def compile_ahead(native: Native, cases: Sequence[str], libraries: Sequence[Library]) -> None:
    """Makes the first calls on many threads. A call that fails here fails again in its row, which reports it."""
    with ThreadPoolExecutor() as pool:
        for case in cases:
            workload = replace(native.load(case, native.sizes[0]), copies=1)
            for library in libraries:
                pool.submit(library.prepare, workload)


def python_beside_peers(native: Native, device: str, method: Method, report: Report, *, peers: bool) -> None:
    from contenders import with_pixfuse

    cases = [case for case in native.cases if case in with_pixfuse.CASES]
    if not cases:
        print("None of these cases is timed from Python.")
        return
    if device == "cpu":
        from contenders import with_numpy, with_opencv, with_skimage

        subject = with_pixfuse.library(HOST, native.threads)
        others = (
            [with_opencv.library(native.threads), with_numpy.numpy_library(), with_skimage.library()] if peers else []
        )
    elif importlib.util.find_spec("torch"):
        from contenders import with_torch

        subject = with_pixfuse.library(with_torch.arrays("cuda"), native.threads)
        others = gpu_peers() if peers else []
        compile_ahead(native, cases, [library for library in others if library.compiles])
    else:
        print("Left out: the arrays are torch's, which is not installed.")
        return
    print_machine(native.machine, others, method)
    title = f"Python, {'GPU' if device == 'cuda' else 'CPU'}"
    Lineup(title, subject, ("C++", native.pixfuse), others).print_table(native, cases, method, report)
