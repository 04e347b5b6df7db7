#!/usr/bin/env bash
# What tools/build.sh leaves behind when it fails or is interrupted. A stand-in for apt-get keeps it
# off the network.
source "$(dirname "$0")/checks.sh"
build=$source_folder/tools/build.sh
workspace="$scratch/a work space"
mkdir "$scratch/bin" "$workspace"
touch "$workspace/mine"
export PATH=$scratch/bin:$PATH

stand_in_for_apt() {
  printf '#!/bin/sh\n%s\n' "$1" >"$scratch/bin/apt-get"
  chmod +x "$scratch/bin/apt-get"
}

stand_in_for_apt 'exit 100'
expect 1 'downloading failed' "$build" "$workspace"
expect 0 '^mine$' ls -A "$workspace"

expect 1 'downloading failed' "$build" --keep-downloads "$workspace"
expect 0 $'^lazytensor-work\nmine$' ls -A "$workspace"
expect 1 'downloading failed' "$build" "$workspace"
expect 0 '^mine$' ls -A "$workspace"

for folder in lazytensor lazytensor-work; do
  mkdir "$workspace/$folder"
  expect 1 'this script did not make it' "$build" "$workspace"
  rmdir "$workspace/$folder"
done
expect 1 'cannot hold' "$build" "$scratch/a:b"
expect 1 'two workspaces' "$build" "$scratch/a" b
expect 2 usage "$build"

mkfifo "$scratch/started"
stand_in_for_apt "echo \$\$ >'$scratch/started'; exec sleep 600"
set -m # or a background job would ignore INT
for signal in INT:130 TERM:143; do
  "$build" "$workspace" >/dev/null &
  read -r apt <"$scratch/started"
  expect 1 'another run is using' "$build" "$workspace"
  kill -s "${signal%:*}" $!
  code=0
  wait $! || code=$?
  expect 0 '' test "$code" = "${signal#*:}"
  expect 0 '^mine$' ls -A "$workspace"
  [[ ! -e /proc/$apt ]] || expect 0 zombie cat "/proc/$apt/status"
done
