# shellcheck shell=bash
# The stages of `tools/dev check`: the ABI, other compilers, data races and packages.

# shellcheck disable=SC2034 # tools/dev reads it
check_stages=(header abi clang tsan wheel pip)

abi_baseline=tools/abi/liblazytensor.abi

check_header() {
  install_debian build lint
  local compiler flags=(-fsyntax-only -Wall -Wextra -pedantic -Werror)
  for compiler in gcc clang; do
    $compiler "${flags[@]}" -x c -std=c99 include/lazytensor.h
    $compiler "${flags[@]}" -x c++ -std=c++11 include/lazytensor.h
  done
}

# The ABI is read from debug information, which the ThreadSanitizer build has already.
describe_abi() {
  install_debian lint
  build tsan
  abidw --headers-dir include --drop-private-types --exported-interfaces-only --no-corpus-path \
    --no-comp-dir-path --no-show-locs --no-elf-needed --no-architecture --type-id-style hash \
    --out-file "$1" build/tsan/lib/liblazytensor.so
}

check_abi() {
  describe_abi build/liblazytensor.abi
  abidiff --no-added-syms $abi_baseline build/liblazytensor.abi ||
    fail "this change breaks the ABI; see docs/development.md"
  abidiff $abi_baseline build/liblazytensor.abi ||
    fail "the ABI has grown; record that with: tools/dev renew-abi"
}

renew_abi() {
  describe_abi $abi_baseline
  prepare_python test
  python tests/python/test_names.py
}

check_clang() {
  install_debian build test lint
  build_in clang release -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++
  use_scratch clang
  run_suites clang --tests-regex '^api$'
}

check_tsan() {
  build tsan
  use_scratch tsan
  run_suites tsan
}
