# shellcheck shell=bash
# Builds the self-contained wheel, and checks each way to install the Python package.

# Leaves the wheel's path in $wheel_file.
wheel() {
  install_debian build wheel
  install_conda build/manylinux wheel
  install_python test wheel
  say "building the wheel"
  wheel_file=$(python tools/build_wheel.py build/manylinux)
  say "wrote $wheel_file"
}

site_packages_of() {
  "$1" -c 'import sysconfig; print(sysconfig.get_path("platlib"))'
}

# Makes a fresh environment in $outside, a folder with a space in its name, outside the checkout.
make_environment() {
  outside=$(mktemp -d -t 'lazytensor check.XXXXXX')
  trap 'rm -rf "$outside"' EXIT
  python -m venv "$outside/venv"
  packages=$(site_packages_of "$outside/venv/bin/python")
  cp examples/mlp.py tests/install/train_with_pytorch.py "$outside"
  unset PYTHONPATH LT_LIBRARY_DIR
  export LT_CACHE_DIR=$outside/kernels TORCH_EXTENSIONS_DIR=$outside/extensions
}

# The tests' own, as a second one would be 3 GB more.
add_pytorch() {
  site_packages_of python >"$packages/pytorch.pth"
}

run_outside() {
  (cd "$outside" && venv/bin/python "$@")
}

# Lists the files that training mapped in $mapped.
use_without_pytorch() {
  "$outside/venv/bin/lazytensor" self-test cpu
  run_outside -c '
import lazytensor, mlp, shutil
assert lazytensor.linalg.det([[2.0, 1.0], [0.0, 3.0]]).item() == 6
assert mlp.train() < 0.05
shutil.copyfile("/proc/self/maps", "maps")'
  mapped=$(grep -o '/.*' "$outside/maps" | sort -u)
}

# Another LLVM and translator come first in the search for every name, and must get no use from ours.
expect_private_llvm() {
  local others=build/manylinux/lib
  LD_PRELOAD="$others/libLLVM-15.so $others/libLLVMSPIRVLib.so.15" LD_DEBUG=bindings \
    LD_DEBUG_OUTPUT=$outside/bindings "$packages/lazytensor/bin/lazytensor" self-test cpu >/dev/null
  grep -q 'file .*/lazytensor/.* to .*/libLLVM-lazytensor' "$outside"/bindings.* ||
    fail "the wheel did not use its own LLVM"
  if grep -m 5 "file .*/lazytensor/.* to $others/libLLVM" "$outside"/bindings.*; then
    fail "another LLVM can replace those parts of the wheel's"
  fi
}

# The suite's tests of what depends on how LLVM is linked.
test_installed_library() {
  build release
  ln -s "$PWD/build/release/lib/stand_in" "$packages/lazytensor/lib"
  LT_LIBRARY_DIR=$packages/lazytensor/lib run_pytest tests/python/{test_process.py,test_reuse.py,nvidia} \
    -k 'llvm or exits or ptxas'
}

check_wheel() {
  kit
  make_environment
  "$outside/venv/bin/pip" install --quiet "$wheel_file"
  use_without_pytorch
  if grep -v "^$outside/" <<<"$mapped" | grep -iE 'llvm|sleef|lapack|blas|lazytensor'; then
    fail "the wheel needs those files from outside itself"
  fi
  [[ -e $packages/lazytensor/py.typed ]] || fail "the wheel has no type information"
  grep -q LLVM "$packages"/lazytensor-*/licenses/bundled/llvmdev.txt ||
    fail "the wheel lacks the licence of LLVM"
  expect_private_llvm
  test_installed_library
  add_pytorch
  CXX=false run_outside train_with_pytorch.py

  # shellcheck disable=SC2154 # `kit` sets it
  (($(stat -c %s "$kit_file") < 55000000)) || fail "the kit is 55 MB or more"
  tar -xzf "$kit_file" -C "$outside"
  "$outside/venv/bin/pip" uninstall --quiet --yes lazytensor
  run_outside lazytensor-kit/run.py strict --seconds 50 || fail "$(<"$outside/report.md")"
}

check_pip() {
  install_debian build
  install_python test
  make_environment
  add_pytorch
  # The wheel was optimised.
  SKBUILD_CMAKE_BUILD_TYPE=Debug "$outside/venv/bin/pip" install --quiet "git+file://$PWD"
  use_without_pytorch
  run_outside train_with_pytorch.py
  CXX=false run_outside -c 'import lazytensor.torch' || fail "the extension was not kept"
}
