# shellcheck shell=bash
# Configures and builds the CMake presets.

# usage: build_in FOLDER PRESET [CMAKE_OPTION...]
build_in() {
  local folder=build/$1 preset=$2
  shift 2
  say "building $folder"
  cmake --preset "$preset" -B "$folder" --log-level=WARNING \
    -DLT_LLVM_VERSION="${LT_LLVM_VERSION:-}" "$@" >/dev/null
  # Off a terminal, Ninja prints a line for each file.
  if [[ -t 1 ]]; then
    cmake --build "$folder"
  else
    cmake --build "$folder" | sed '/^\[[0-9]*\/[0-9]*\]/d'
  fi
}

# usage: build PRESET [CMAKE_OPTION...]
build() {
  local intel=ON
  install_packages build test
  has_intel_driver || intel=OFF
  build_in "$1" "$1" -DLT_TEST_INTEL=$intel "${@:2}"
}

# usage: prepare_python LIST...    The lists must bring PyTorch, for the extension.
prepare_python() {
  install_packages build test
  install_python "$@"
  build release -DLT_BUILD_TORCH=ON -DPython_EXECUTABLE="$(command -v python)"
  python -m compileall -q bindings/python # as pip would, or each import pays for it
}
