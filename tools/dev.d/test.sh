# shellcheck shell=bash
# The stages of `tools/dev test`.

# shellcheck disable=SC2034 # tools/dev reads it
test_stages=(release loader asan python)

# Gives a stage an empty kernel cache, and a folder that collects the modules that it generates.
use_scratch() {
  scratch=$PWD/build/scratch/$1
  rm -rf "$scratch"
  mkdir -p "$scratch/modules"
  export LT_CACHE_DIR=$scratch/cache LT_DUMP_DIR=$scratch/modules
}

validate_modules() {
  local count
  count=$(find "$scratch/modules" -name '*.spv' | wc -l)
  ((count > 0)) || fail "the tests left no module in $scratch/modules"
  # shellcheck disable=SC2016 # the inner shell expands these
  find "$scratch/modules" -name '*.spv' -print0 | xargs -0 -n 100 -P "$(nproc)" sh -c '
    for module; do spirv-val --target-env spv1.2 "$module" || { echo "in $module"; exit 1; }; done' sh
  say "spirv-val accepts all $count modules"
  rm -rf "$scratch"
}

# usage: run_suites FOLDER [CTEST_OPTION...]
run_suites() {
  ctest --test-dir "build/$1" --parallel "$(nproc)" --output-on-failure --no-tests=error "${@:2}"
}

test_release() {
  build release
  use_scratch release
  run_suites release
  validate_modules
}

# The same suites, with the bundled driver behind the official loader and its validation layer.
test_loader() {
  build release
  use_scratch loader
  export ZE_ENABLE_ALT_DRIVERS=$PWD/build/release/lib/libze_lazytensor.so
  export ZE_ENABLE_VALIDATION_LAYER=1 ZE_ENABLE_PARAMETER_VALIDATION=1
  run_suites release
  validate_modules
}

test_asan() {
  build asan
  use_scratch asan
  run_suites asan
  validate_modules
}

test_python() {
  prepare_python test
  use_scratch python
  python -m pytest -q --numprocesses "$(nproc)" --dist worksteal --durations 5
  validate_modules
}
