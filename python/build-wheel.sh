#!/bin/sh
# Builds dist/pixfuse-*.whl for $PYTHON, with the shared libraries that it needs inside it.
set -eu
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"${PYTHON:-python3}" -m venv "$work/venv"
export PATH="$work/venv/bin:$PATH"
pip install --quiet auditwheel patchelf
pip wheel --no-deps --wheel-dir "$work" "$root" "$@"
auditwheel repair --wheel-dir "$root/dist" "$work"/pixfuse-*.whl
