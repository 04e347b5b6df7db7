# shellcheck shell=bash
# What the shell tests share: a scratch folder, and a way to check a command.
set -euo pipefail

# shellcheck disable=SC2034 # the tests read it
source_folder=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# usage: expect EXIT_CODE PATTERN COMMAND...    The pattern is matched against all its output.
expect() {
  local output code=0
  output=$("${@:3}" 2>&1) || code=$?
  [[ $code == "$1" && $output =~ $2 ]] && return
  printf 'expected %s and /%s/ from: %s\ngot %s and:\n%s\n' "$1" "$2" "${*:3}" "$code" "$output"
  exit 1
}
