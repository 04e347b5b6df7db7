# shellcheck shell=bash
# The stages of `tools/dev check`: the ABI, other compilers, data races and packages.

# shellcheck disable=SC2034 # tools/dev reads it
check_stages=(header abi tsan fuzz new_loader wheel pip)

abi_baseline=tools/abi/liblazytensor.abi

check_header() {
  install_debian build lint
  local compiler flags=(-fsyntax-only -Wall -Wextra -pedantic -Werror)
  for compiler in gcc clang-15; do
    $compiler "${flags[@]}" -x c -std=c99 include/lazytensor.h
    $compiler "${flags[@]}" -x c++ -std=c++11 include/lazytensor.h
  done
}

# The ABI is read from debug information, which the ThreadSanitizer build has already.
describe_abi() {
  install_debian lint
  build tsan
  abidw --headers-dir include --drop-private-types --exported-interfaces-only --no-corpus-path \
    --no-comp-dir-path --short-locs --no-show-locs --no-elf-needed --no-architecture \
    --no-parameter-names --type-id-style hash --out-file "$1" build/tsan/lib/liblazytensor.so
}

check_abi() {
  describe_abi build/liblazytensor.abi
  abidiff --no-added-syms $abi_baseline build/liblazytensor.abi ||
    fail "this change breaks the ABI; see docs/development.md"
  abidiff --harmless $abi_baseline build/liblazytensor.abi ||
    fail "the ABI has grown; record that with: tools/dev renew-abi"
}

renew_abi() {
  describe_abi $abi_baseline
  prepare_python test
  python tests/python/test_names.py
}

# This is also the build with clang.
check_fuzz() {
  install_debian build test lint
  build_in fuzz-debug fuzz -DCMAKE_BUILD_TYPE=Debug # optimising takes longer than these runs
  use_scratch fuzz
  prepare_sanitizers
  run_suites fuzz-debug --tests-regex '^(fuzz_.*|api)$'
}

# Debian's loader is too old to check lifetimes and leaks.
check_new_loader() {
  install_conda build/level-zero loader
  build release
  use_scratch new_loader
  export LD_LIBRARY_PATH=$PWD/build/level-zero/lib LT_TEST_NEW_LOADER=1
  run_suites_through_loader --tests-regex '^(api|executor|loader|runtime)'
}

check_tsan() {
  build tsan
  use_scratch tsan
  prepare_sanitizers
  run_suites tsan --tests-regex '^(cache|metrics|runtime)(_forks)?$'
  CK_RUN_SUITE=threads.c run_suites tsan --tests-regex '^trust$'
  CK_RUN_SUITE=progress.c run_suites tsan --tests-regex '^trust$'
  CK_RUN_SUITE=cpu_threads_test.c run_suites tsan --tests-regex '^driver(_forks)?$'
}
