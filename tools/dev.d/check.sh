# shellcheck shell=bash
# The stages of `tools/dev check`: the ABI, other compilers and LLVMs, data races and packages.

# shellcheck disable=SC2034 # tools/dev reads it
check_stages=(header abi tsan fuzz new_loader llvm19 wheel pip)

abi_baseline=tools/abi/liblazytensor.abi

# apt's clang has the version of its LLVM in its name.
clang_suffix() {
  if command -v apt-get >/dev/null; then echo "-$(apt_llvm_version)"; fi
}

check_header() {
  install_debian build lint
  local compiler flags=(-fsyntax-only -Wall -Wextra -pedantic -Werror)
  for compiler in gcc "clang$(clang_suffix)"; do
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
  # Optimising takes longer than these runs.
  build_in fuzz-debug fuzz -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_COMPILER="clang$(clang_suffix)" \
    -DCMAKE_CXX_COMPILER="clang++$(clang_suffix)"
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

# What a new user of Debian 13 does, in a bare root: it has LLVM 19 and GCC 14. Debian 12 has no
# translator for 19. mmdebstrap removes the root afterwards.
check_llvm19() {
  install_debian root
  local archive=build/source.tar
  mkdir -p build
  sources | tar --create --null --files-from - --ignore-failed-read --file $archive
  # The root's own /proc is read-only, and threads are named through it.
  # shellcheck disable=SC2016 # mmdebstrap gives each hook the root
  mmdebstrap --variant=apt --format=null --dpkgopt=force-unsafe-io \
    --customize-hook='mkdir "$1/lazytensor"' --customize-hook="tar-in $archive /lazytensor" \
    --customize-hook='unshare --root="$1" --wd=/lazytensor --pid --fork --mount-proc \
      env -i PATH=/usr/sbin:/usr/bin HOME=/root sh -ec "
        tools/dev test release
        ldd build/release/lib/libze_lazytensor_llvm.so | grep libLLVM.so.19"' trixie
}

check_tsan() {
  build tsan
  use_scratch tsan
  prepare_sanitizers
  run_suites tsan --tests-regex '^(cache|metrics|runtime)(_forks)?$'
  CK_RUN_SUITE=threads.c run_suites tsan --tests-regex '^trust$'
  CK_RUN_SUITE=progress.c run_suites tsan --tests-regex '^trust$'
  CK_RUN_SUITE=head_start.c run_suites tsan --tests-regex '^trust$'
  CK_RUN_SUITE=cpu_threads_test.c run_suites tsan --tests-regex '^driver(_forks)?$'
}
