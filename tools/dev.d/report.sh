# shellcheck shell=bash
# What the owner of a device sends to show how lazytensor does on it, from a checkout or from a kit.

# usage: report [OPTION...]
report() {
  prepare_python test
  python tools/kit/run_kit.py --output build/report.md "$@"
}

# Leaves the archive's path in $kit_file.
kit() {
  wheel
  say "packing the kit"
  # shellcheck disable=SC2154 # `wheel` sets it
  kit_file=$(python tools/build_kit.py "$wheel_file")
  say "wrote $kit_file; unpack it, and run: python3 lazytensor-kit/run.py"
}
