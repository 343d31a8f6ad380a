"""docs/reference/cpp-reference.md has every public name with its defaults, and nothing that has gone."""

import re
from pathlib import Path

import pytest
from cpp_header import declared_in

ROOT = Path(__file__).resolve().parents[2]
INCLUDE = ROOT / "include/pixfuse"
NAMES = sorted(path.relative_to(INCLUDE).as_posix() for path in INCLUDE.rglob("*.hpp"))
HEADERS = [name for name in NAMES if name != "pixfuse.hpp" and not name.startswith("compat/")]
PAGE = (ROOT / "docs/reference/cpp-reference.md").read_text()
SECTIONS = dict(re.findall(r"^## `(.*?)`\n(.*?)(?=^## |\Z)", PAGE, re.M | re.S))


def code_in(text):
    return [span.replace("\\|", "|") for span in re.findall(r"`(.*?)`", text)]


def test_there_is_a_section_for_each_header():
    assert sorted(SECTIONS) == HEADERS


def test_one_header_includes_all_that_need_no_libvips():
    included = re.findall(r'#include "pixfuse/(.*)"', (INCLUDE / "pixfuse.hpp").read_text())
    assert included == [header for header in HEADERS if header != "io.hpp"]


@pytest.mark.parametrize("header", HEADERS)
def test_every_public_name_and_default_is_listed(header):
    declared = declared_in(INCLUDE / header)
    assert declared.spelled or declared.names
    spans = code_in(SECTIONS[header])
    words = {*spans, *re.findall(r"\w+", " ".join(spans))}
    code = "\n".join(spans)
    assert sorted(item for item in declared.spelled if not re.search(rf"\b{re.escape(item)}", code)) == []
    assert sorted(declared.names - words) == []


def test_nothing_is_listed_that_no_header_has():
    words = set(re.findall(r"\w+", "".join((INCLUDE / header).read_text() for header in HEADERS)))
    listed = set(re.findall(r"\w+", " ".join(span for section in SECTIONS.values() for span in code_in(section))))
    assert listed - words == set()


def test_the_page_on_migration_names_every_drop_in_function():
    page = (ROOT / "docs/guides/migration.md").read_text()
    compat = INCLUDE / "compat"
    headers = "".join(header.read_text() for header in (compat / "jetson.hpp", *compat.glob("opencv/*.hpp")))
    public = re.sub(r"^namespace (\S*detail) \{.*?^\}  // namespace \1", "", headers, flags=re.M | re.S)
    functions = set(re.findall(r"^inline [^(=]*?(\w+)\(", public, re.M))
    assert len(functions) > 50
    assert [name for name in functions if not re.search(rf"\b{name}\b", page)] == []
