#!/bin/sh
# Set up .venv and run the tests. Arguments go to pytest.
set -eu
cd "$(dirname "$0")/.."

[ -x .venv/bin/pip ] || "${PYTHON:-python3}" -m venv .venv
install() { .venv/bin/pip install --quiet --disable-pip-version-check --no-compile "$@"; }
# torch comes first, so that Stable-Baselines3 does not pull in a release that the tests have not seen.
install torch==2.13.0
# An editable install links each file (see setup.cfg), so it is repeated to pick up new ones.
install -e '.[dev]'

# The matrices are small, so BLAS threads only get in the two workers' way.
export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1
exec .venv/bin/python -m pytest --quiet --numprocesses 2 --dist worksteal "$@"
