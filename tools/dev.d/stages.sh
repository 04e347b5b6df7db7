# shellcheck shell=bash
# Runs named stages, and reports how each went and how long it took.

say() {
  printf '==> %s\n' "$*"
}

fail() {
  printf 'tools/dev: %s\n' "$*" >&2
  exit 1
}

# What this script's finished children have used.
processor_seconds() {
  awk -v ticks="$(getconf CLK_TCK)" '{ print int(($16 + $17) / ticks) }' /proc/$$/stat
}

# usage: run_stages GROUP STAGE...    A stage is the function GROUP_STAGE. All run, even if one fails.
run_stages() {
  local group=$1 stage began used status summary="" failures=0
  shift
  for stage; do
    declare -F "${group}_$stage" >/dev/null || fail "$group has no stage named '$stage'"
  done
  for stage; do
    say "$group $stage"
    began=$SECONDS
    used=$(processor_seconds)
    # Under `if` or `||`, bash would ignore the failures inside the stage.
    set +e
    (
      set -e
      "${group}_$stage"
    )
    status=$?
    set -e
    local verdict=passed
    ((status == 0)) || verdict=FAILED failures=$((failures + 1))
    summary+=$(printf '%-18s %s %5d s, %5d s of processor time' "$group $stage" $verdict \
      $((SECONDS - began)) $(($(processor_seconds) - used)))$'\n'
  done
  printf '\n%s' "$summary"
  [[ -z ${LT_STAGE_LOG:-} ]] || printf '%s' "$summary" >>"$LT_STAGE_LOG"
  ((failures == 0))
}
