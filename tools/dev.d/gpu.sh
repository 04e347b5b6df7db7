# shellcheck shell=bash
# The stage of `tools/dev test` that runs the GPU schedules, on the strict device.

test_strict() {
  prepare_python test
  use_scratch strict
  LT_DEVICE=strict python -m pytest -q --numprocesses "$(nproc)" --dist worksteal \
    tests/python/{cases,programs,gpu}
  # shellcheck disable=SC2154 # use_scratch sets it
  python tools/compile_for_intel.py "$scratch/modules" --sample 3
  validate_modules
}
