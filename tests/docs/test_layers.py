"""Folders depend on each other only as the tables in docs/internals/architecture.md say."""

import ast
import re
import sys
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = (ROOT / "docs/internals/architecture.md").read_text().split("\n## Folders\n")[1].split("\n## ")[0]
SECTION, BACK_END = FOLDERS.split("\n### Inside a back end\n")
KINDS = set(re.findall(r"^\| `(\w+)/` \|", BACK_END, re.M))
MACHINERY = set(re.findall(r"^\| `(\w+/\w+)/` \|", BACK_END, re.M))
MAY_USE = {
    folder: {name.strip(" `") for name in uses.split(",") if name.strip()}
    for folders, uses in re.findall(r"^\| (`.*?) \|.*\|(.*)\|$", SECTION, re.M)
    for folder in re.findall(r"`(.*?)`", folders)
}
BASIC_HEADERS = re.findall(r"`(\w+\.hpp)`", re.search(r"The basic headers are .*", SECTION)[0])
LIBRARIES = {"CUDA": r"cuda\w*\.h|nvrtc\.h|npp\w*\.h", "Highway": r"hwy/.*", "TBB": r"(oneapi/)?tbb/.*"}
CODE = {".cpp", ".hpp", ".cu", ".cuh", ".py"}


def folder_of(path):
    return max((folder for folder in MAY_USE if path.startswith(folder)), key=len, default=None)


def kind_of(path):
    match = re.match(r"src/(?:cpu|cuda)/(\w+)/", path)
    return match[1] if match and match[1] in KINDS else None


def kinds_for(path):
    """The kinds of stage whose headers a file may include, where None stands for every other header."""
    return {None, kind_of(path), "map_reduce"} if kind_of(path) else {None}


def sources(*tops):
    found = (path for top in tops for path in (ROOT / top).rglob("*") if path.suffix in CODE)
    return {path.relative_to(ROOT).as_posix(): path.read_text() for path in found}


def allows(path, header):
    """Whether the file at `path` may include `header`."""
    home = folder_of(path)
    uses = MAY_USE[home]
    for library, pattern in LIBRARIES.items():
        if re.fullmatch(pattern, header):
            return library in uses
    places = (ROOT / Path(path).parent, ROOT / home, ROOT / "include", ROOT / "src")
    target = next((place / header for place in places if (place / header).is_file()), None)
    if target is None:
        return True
    folder = folder_of(target.resolve().relative_to(ROOT).as_posix()) or ""
    if folder.startswith("include/") and folder != home:
        basic = "basic headers" in uses and target.name in BASIC_HEADERS
        return "public API" in uses or (folder == "include/pixfuse/" and (basic or target.name in uses))
    if folder == home:
        return kind_of(target.resolve().relative_to(ROOT).as_posix()) in kinds_for(path)
    name = folder.removeprefix("src/").strip("/")
    return name in uses or name.split("/")[0] in uses


def imports(statements):
    for node in statements:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module or ''}.{alias.name}" for alias in node.names)


SOURCES = sources("include", "src", "cli", "python", "examples", "bench")


def test_every_source_file_is_in_a_folder_of_the_table():
    assert [path for path in SOURCES if folder_of(path) is None] == []
    assert [folder for folder in MAY_USE if not (ROOT / folder).is_dir()] == []


def test_both_back_ends_have_a_folder_for_each_kind_and_no_others_but_their_machinery():
    found = {
        f"{top}/{path.name}" for top in ("cpu", "cuda") for path in (ROOT / "src" / top).iterdir() if path.is_dir()
    }
    assert found == MACHINERY | {f"{top}/{kind}" for top in ("cpu", "cuda") for kind in KINDS}
    stages = re.search(r"AnyStage =\s*std::variant<(.*?)>", SOURCES["src/ir/any_stage.hpp"], re.S)[1]
    assert {re.sub(r"\B([A-Z])", r"_\1", name).lower() for name in re.findall(r"(\w+)Stage", stages)} == KINDS


def test_no_folder_has_more_than_30_files():
    counts = Counter(Path(path).parent for path in SOURCES)
    assert {folder: count for folder, count in counts.items() if count > 30} == {}


def test_no_include_crosses_the_table():
    includes = [
        (path, header)
        for path, text in SOURCES.items()
        for header in re.findall(r'^\s*#\s*include ["<](.*?)[">]', text, re.M)
    ]
    assert len(includes) > 1000
    assert [pair for pair in includes if not allows(*pair)] == []


def test_the_basic_headers_include_only_each_other():
    for name in BASIC_HEADERS:
        assert set(re.findall(r'#include "pixfuse/(.*)"', SOURCES[f"include/pixfuse/{name}"])) <= set(BASIC_HEADERS)


@pytest.mark.parametrize(
    ("path", "header"),
    [
        ("include/pixfuse/view.hpp", "cuda_runtime.h"),
        ("include/pixfuse/view.hpp", "hwy/highway.h"),
        ("include/pixfuse/compat/opencv.hpp", "oneapi/tbb/task_arena.h"),
        ("include/pixfuse/view.hpp", "base/fail.hpp"),
        ("include/pixfuse/pixfuse.hpp", "pixfuse/compat/opencv.hpp"),
        ("src/cpu/a.cpp", "graph/node.hpp"),
        ("src/cpu/a.cpp", "../cuda/driver/gpu.hpp"),
        ("src/cuda/a.cpp", "cuda.h"),
        ("src/cpu/simd/a.cpp", "cpu/window/filters.hpp"),
        ("src/cuda/scan/a.cpp", "cuda/resize/tuning.hpp"),
        ("src/cpu/stencil/a.cpp", "cpu/map_reduce/image_totals.hpp"),
        ("src/cuda/stencil/a.cpp", "cuda/footprint/parameters.hpp"),
        ("src/ir/shared/a.hpp", "ir/stage.hpp"),
        ("src/ir/a.cpp", "pixfuse/expr.hpp"),
        ("src/io/a.cpp", "base/fail.hpp"),
        ("cli/a.cpp", "../src/ops/statistics/totals.hpp"),
    ],
)
def test_a_crossing_would_be_noticed(path, header):
    assert not allows(path, header)


def test_python_clients_use_no_private_module():
    for path, text in SOURCES.items():
        if path.endswith(".py") and not path.startswith("python/"):
            assert [name for name in imports(ast.walk(ast.parse(text))) if re.match(r"pixfuse\._[^_]", name)] == []
            assert re.findall(r"\b(?:px|pixfuse)\._[^_]\w*", text) == [], path


def test_the_package_imports_no_framework_and_only_its_ray_module_imports_ray():
    for path, text in sources("python/pixfuse").items():
        allowed = {*sys.stdlib_module_names, "pixfuse", "numpy", *(["ray"] if path.endswith("/ray.py") else [])}
        names = list(imports(ast.walk(ast.parse(text))))
        assert [name for name in names if name.split(".")[0] not in allowed or name.startswith("pixfuse.ray")] == []
