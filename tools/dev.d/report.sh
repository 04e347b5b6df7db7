# shellcheck shell=bash
# `tools/dev report`: what the owner of a device sends to show how lazytensor does on it.

# usage: report_section TITLE COMMAND...    A failure is part of the report, and does not end it.
report_section() {
  printf '\n## %s\n\n```\n' "$1"
  "${@:2}" 2>&1 || echo "exit status $?"
  printf '```\n'
}

describe_system() {
  echo "commit $(git describe --always --dirty 2>/dev/null || echo unknown)"
  echo "LT_DEVICE=${LT_DEVICE:-}"
  uname -srm
  grep -h -m1 -e PRETTY_NAME -e 'model name' /etc/os-release /proc/cpuinfo
}

report() {
  prepare_python test bench
  use_scratch report
  {
    echo "# lazytensor device report"
    report_section System describe_system
    report_section Devices build/release/bin/lazytensor devices
    # One worker keeps the device to itself, and is restarted if a case crashes it.
    report_section "Op cases and random programs" python -m pytest -q --tb=line --numprocesses 1 \
      tests/python/cases tests/python/programs
    report_section "Benchmarks (only PyTorch follows LT_DEVICE, and only to cuda)" \
      python bench/run.py --engines lt,replay,numpy,eager fused matmul conv
  } | tee build/report.md
  say "wrote build/report.md; nothing was sent anywhere"
}
