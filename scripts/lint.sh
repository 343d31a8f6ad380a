#!/usr/bin/env bash
# Usage: scripts/lint.sh BUILD_FOLDER [FILE...]
# Runs every checker, even after one has failed. BUILD_FOLDER holds compile_commands.json.
set -uo pipefail

build=$1
shift
(($# == 0)) || mapfile -t files < <(realpath -- "$@")
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit 2
(($# > 0)) || mapfile -t files < <(git ls-files --cached --others --exclude-standard)
((${#files[@]})) || { echo "lint: git lists no files" >&2; exit 2; }

failed=()

# check PATTERN COMMAND...: runs the command on the files whose names match.
check() {
    local pattern=$1 matching
    shift
    mapfile -t matching < <(printf '%s\n' "${files[@]}" | grep -E "$pattern")
    ((${#matching[@]})) || return 0
    echo "lint: $* (${#matching[@]} files)"
    "$@" "${matching[@]}" || failed+=("$1")
}

# Each file's findings are printed in one piece.
tidy() {
    # shellcheck disable=SC2016
    printf '%s\0' "$@" | xargs -0 -n 1 -P "$(nproc)" bash -c \
        'said=$(clang-tidy -p "$0" --quiet --extra-arg=-Wno-unknown-warning-option "$1" 2>&1) || { echo "$said"; exit 1; }' \
        "$build"
}

# From fmt 12 that header lacks fmt::format, which a build with an older fmt does not show.
no_fmt_core() { ! grep -Hn '<fmt/core.h>' "$@"; }

# mypy takes its files from pyproject.toml.
check_types() { mypy; }

check '\.(cpp|hpp|cu|cuh)$' clang-format --dry-run --Werror
check '\.(cpp|hpp)$' no_fmt_core
check '\.pyi?$' ruff check --quiet
check '\.pyi?$' ruff format --check --quiet
check '\.pyi?$' check_types
check '\.cpp$' tidy

((${#failed[@]} == 0)) || { echo "lint: failed: ${failed[*]}" >&2; exit 1; }
echo "lint: clean"
