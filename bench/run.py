"""Times pixfuse beside the memory floor and its peers, and checks that their results agree.

Exit status: 0 fine, 1 a measurement failed or results disagree, 2 an error.
"""

import argparse
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from harness.method import Method
from harness.native import Native, NativeError
from harness.report import Report

TABLES = ("cases", "layouts", "tensors", "host", "first-use")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="the CMake build folder")
    parser.add_argument("--device", choices=("cpu", "cuda"), help="by default the CPU, and the GPU if there is one")
    parser.add_argument("--interface", choices=("cpp", "python"), help="by default both")
    parser.add_argument("--filter", default=".", metavar="REGEX", help="only the cases in whose names it is found")
    parser.add_argument("--sizes", help="of small, 1080p, 4k, 16k and WIDTHxHEIGHT, with commas between")
    parser.add_argument("--tables", default=",".join(TABLES), help="default: %(default)s")
    parser.add_argument("--threads", type=int, help="on the CPU; by default all cores, and for C++ then one")
    parser.add_argument("--rounds", type=int, default=5, help="default: %(default)s")
    parser.add_argument("--statistic", choices=("median", "min"), default="median", help="min suits a busy machine")
    parser.add_argument("--no-peers", action="store_true", help="time pixfuse alone, and check no results")
    parser.add_argument("--list", action="store_true", help="name the cases")
    sweep = parser.add_argument_group("the sweep", "Random cases of every kind, ranked by their time over the floor.")
    sweep.add_argument("--sweep", action="store_true", help="run it instead of the tables; --filter picks by title")
    sweep.add_argument("--draws", type=int, default=500, help="default: %(default)s")
    sweep.add_argument("--seed", type=int, default=1, help="default: %(default)s")
    sweep.add_argument("--fewest-pixels", type=float, default=32**2, help="of a draw; default: 32 x 32")
    sweep.add_argument("--most-pixels", type=float, default=16384**2, help="default: 16384 x 16384")
    sweep.add_argument("--rows", type=int, default=10, help="of each ranking; default: %(default)s")
    arguments = parser.parse_args()
    arguments.tables = arguments.tables.split(",")
    if not set(arguments.tables) <= set(TABLES):
        parser.error(f"--tables takes {', '.join(TABLES)}")
    if any(count is not None and count < 1 for count in (arguments.rounds, arguments.threads, arguments.draws)):
        parser.error("--rounds, --threads and --draws must be at least 1")
    return arguments


def command(arguments: argparse.Namespace, device: str, default_sizes: str | None = None) -> list[str]:
    words = [str(arguments.build / "bin" / "pixfuse_bench"), "--device", device, f"--filter={arguments.filter}"]
    words += ["--rounds", str(arguments.rounds), "--statistic", arguments.statistic]
    sizes = arguments.sizes or default_sizes
    words += ["--sizes", sizes] if sizes else []
    words += ["--threads", str(arguments.threads)] if arguments.threads else []
    return words + (["--no-peers"] if arguments.no_peers else [])


def run_native(arguments: argparse.Namespace, device: str, tables: list[str], report: Report) -> None:
    if tables:
        status = subprocess.run([*command(arguments, device), "--tables", ",".join(tables)], check=False).returncode
        if status not in (0, 1):
            raise NativeError
        report.failures += status


def bench_cpp(arguments: argparse.Namespace, device: str, method: Method, report: Report) -> None:
    bench_native(arguments, device, method, report)
    if "host" in arguments.tables:
        program = arguments.build / "bin" / "pixfuse_bench_compat"
        subprocess.check_call([program, device, str(arguments.rounds), arguments.statistic])


def bench_native(arguments: argparse.Namespace, device: str, method: Method, report: Report) -> None:
    if device == "cuda":
        run_native(arguments, device, arguments.tables, report)
        return
    beside_opencv = "cases" in arguments.tables and not arguments.no_peers
    if beside_opencv:
        from harness.lineups import cpp_beside_opencv

        with Native(command(arguments, device)) as native:
            for threads in [native.threads] if arguments.threads else sorted({native.threads, 1}, reverse=True):
                cpp_beside_opencv(native, threads, method, report)
    remaining = {"layouts", "tensors"} if beside_opencv else {"cases", "layouts", "tensors"}
    run_native(arguments, device, sorted(remaining.intersection(arguments.tables)), report)


def bench_python(arguments: argparse.Namespace, device: str, method: Method, report: Report) -> None:
    from harness.lineups import python_beside_peers
    from harness.overheads import print_overheads

    if "cases" in arguments.tables:
        with Native(command(arguments, device, "1080p,4k")) as native:
            python_beside_peers(native, device, method, report, peers=not arguments.no_peers)
    if "tensors" in arguments.tables and device == "cpu":
        from harness.tensors import print_tensors

        print_tensors(arguments.filter, arguments.threads, method, report, peers=not arguments.no_peers)
    if "host" in arguments.tables:
        print_overheads(device, method)


def bench_sweep(arguments: argparse.Namespace, device: str, method: Method, report: Report) -> None:
    """Python replays what C++ has drawn, so C++ always runs."""
    from harness.sweep import print_ranking, sweep_cpp, sweep_python

    words = [f"--draws={arguments.draws}", f"--seed={arguments.seed}"]
    words += [f"--fewest-pixels={arguments.fewest_pixels}", f"--most-pixels={arguments.most_pixels}"]
    draws = sweep_cpp(command(arguments, device) + words, report)
    if arguments.interface != "python":
        print_title("C++", device)
        print(f"Seed {arguments.seed}. {method}")
        print_ranking(draws, arguments.rows)
    if arguments.interface != "cpp":
        import pixfuse

        if arguments.threads:
            pixfuse.set_num_threads(arguments.threads)
        print_title("Python", device)
        print_ranking(sweep_python(draws, device, replace(method, round_seconds=1e-3), report), arguments.rows)


def print_title(interface: str, device: str) -> None:
    print(f"\n### {interface} on the {'GPU' if device == 'cuda' else 'CPU'}\n", flush=True)


def usable_devices(arguments: argparse.Namespace) -> list[str]:
    problem = subprocess.check_output([*command(arguments, "cpu"), "--why-no-gpu"], text=True)
    if problem:
        print(f"The GPU is left out: {problem}")
    return ["cpu"] if problem else ["cuda", "cpu"]


def main() -> int:
    arguments = parse_arguments()
    sys.path.insert(0, str(arguments.build.resolve() / "python"))
    method = Method(arguments.rounds, arguments.statistic)
    report = Report()
    try:
        if arguments.list:
            return subprocess.call([*command(arguments, "cpu"), "--list"])
        for device in [arguments.device] if arguments.device else usable_devices(arguments):
            if arguments.sweep:
                bench_sweep(arguments, device, method, report)
                continue
            for interface, title, bench in (("cpp", "C++", bench_cpp), ("python", "Python", bench_python)):
                if arguments.interface in (None, interface):
                    print_title(title, device)
                    bench(arguments, device, method, report)
    except (NativeError, subprocess.CalledProcessError):
        return 2  # pixfuse_bench has said why.
    except (FileNotFoundError, ModuleNotFoundError) as error:
        print(f"bench: {error}; `./run bench` builds and installs what is needed", file=sys.stderr)
        return 2
    report.print_means()
    if report.failures:
        print("bench: measurements failed or results disagree; see the rows marked FAILED", file=sys.stderr)
    return 1 if report.failures else 0


if __name__ == "__main__":
    sys.exit(main())
