# shellcheck shell=bash
# The stages of `tools/dev test`.

# shellcheck disable=SC2034 # tools/dev reads it
test_stages=(release loader asan python python_asan strict)

# usage: use_scratch NAME    Gives a stage a folder of its own, with an empty kernel cache.
use_scratch() {
  scratch=$PWD/build/scratch/$1
  rm -rf "$scratch"
  mkdir -p "$scratch"
  export LT_CACHE_DIR=$scratch/cache
}

# usage: collect_modules NAME    The same, and keeps each module that is generated.
collect_modules() {
  use_scratch "$1"
  export LT_DUMP_DIR=$scratch/modules LT_DUMP_STAGES=spirv
}

validate_modules() {
  local count
  count=$(find "$scratch/modules" -name '*.spv' | wc -l)
  ((count > 0)) || fail "the tests left no module in $scratch/modules"
  # shellcheck disable=SC2016 # the inner shell expands these
  find "$scratch/modules" -name '*.spv' -print0 | xargs -0 -n 100 -P "$(nproc)" sh -c '
    for module; do spirv-val --target-env spv1.2 "$module" || { echo "in $module"; exit 1; }; done' sh
  say "spirv-val accepts all $count modules"
}

# usage: run_suites FOLDER [CTEST_OPTION...]
run_suites() {
  ctest --test-dir "build/$1" --parallel "$(nproc)" --output-on-failure --no-tests=error "${@:2}"
}

# usage: run_pytest [ARGUMENT...]
run_pytest() {
  python -m pytest -q --numprocesses "$(nproc)" --dist worksteal --durations 8 "$@"
}

# usage: run_suites_through_loader [CTEST_OPTION...]
# The suites, with the bundled driver behind the official loader and its validation layer.
# shellcheck disable=SC2120 # check.sh passes options
run_suites_through_loader() {
  export ZE_ENABLE_ALT_DRIVERS=$PWD/build/release/lib/libze_lazytensor.so
  export ZE_ENABLE_VALIDATION_LAYER=1 ZE_ENABLE_PARAMETER_VALIDATION=1
  run_suites release --exclude-regex '^(install|workspace|.*pocl)$' "$@"
}

prepare_sanitizers() {
  # Intel's driver opens libraries with RTLD_DEEPBIND, which the sanitizers treat as fatal.
  export ZE_ENABLE_ALT_DRIVERS=$scratch/no-driver.so
  # Up to GCC 13 and clang 16, the leak checker guesses the size of a plug-in's thread-local block,
  # and crashes when the block happens to start 16 bytes into a page.
  export ASAN_OPTIONS=intercept_tls_get_addr=0${ASAN_OPTIONS:+:$ASAN_OPTIONS}
}

test_release() {
  build release
  collect_modules release
  run_suites release
  validate_modules
}

test_loader() {
  build release
  use_scratch loader
  run_suites_through_loader
}

test_asan() {
  build asan
  use_scratch asan
  prepare_sanitizers
  run_suites asan
}

test_python() {
  prepare_python test
  collect_modules python
  run_pytest tests/python --ignore tests/python/gpu
  validate_modules
}

# The fuser, the planner and the schedules under AddressSanitizer, on a sample of the Python tests.
test_python_asan() {
  build asan
  install_python test
  use_scratch python_asan
  prepare_sanitizers
  # The sanitizer must come first in a Python that was built without it, and needs C++'s exceptions
  # by then. Python frees little at exit. This build has no PyTorch device.
  LD_PRELOAD="$(gcc -print-file-name=libasan.so) $(gcc -print-file-name=libstdc++.so)" \
  ASAN_OPTIONS=detect_leaks=0:$ASAN_OPTIONS LT_LIBRARY_DIR=$PWD/build/asan/lib LT_TEST_FORMS=60 \
  LT_TEST_NETWORKS=0:9 \
    run_pytest --capture sys -k 'not pytorch_device' \
    tests/python/{lowering/test_fusion.py,programs,test_kept.py}
}

# The GPU schedules, on the device that behaves as a hostile GPU, and through Intel's compiler.
test_strict() {
  prepare_python test
  collect_modules strict
  LT_DEVICE=strict LT_TEST_FORMS=150 run_pytest tests/python/{cases,programs,gpu}
  validate_modules
  if has_intel_driver; then python tools/compile_for_intel.py --sample 3 "$scratch/modules"; fi
}
