# shellcheck shell=bash
# Builds the self-contained wheel, and checks each way to install the Python package.

# Leaves the wheel's path in $wheel_file.
wheel() {
  install_debian build
  install_python wheel
  say "building the wheel"
  wheel_file=$(python tools/build_wheel.py)
  say "wrote $wheel_file"
}

# usage: train_with_install REQUIREMENT
# Trains from a fresh environment outside the checkout. Lists the files that it mapped in $mapped.
train_with_install() {
  outside=$(mktemp -d)
  trap 'rm -rf "$outside"' EXIT
  install_debian python
  python3 -m venv "$outside/venv"
  unset PYTHONPATH LT_LIBRARY_DIR
  "$outside/venv/bin/pip" install --quiet "$1"
  cp examples/mlp.py "$outside"
  (cd "$outside" && LT_CACHE_DIR=off venv/bin/python -c '
import lazytensor, mlp, shutil
assert lazytensor.linalg.det([[2.0, 1.0], [0.0, 3.0]]).item() == 6
assert mlp.train() < 0.05
shutil.copyfile("/proc/self/maps", "maps")')
  mapped=$(grep -o '/.*' "$outside/maps" | sort -u)
}

check_wheel() {
  wheel
  train_with_install "$wheel_file"
  grep -q "^$outside/.*/libLLVM" <<<"$mapped" || fail "the wheel did not use its own LLVM"
  if grep -v "^$outside/" <<<"$mapped" | grep -iE 'llvm|sleef|lapack|blas|lazytensor'; then
    fail "the wheel needs those files from outside itself"
  fi
  compgen -G "$outside/venv/lib/*/site-packages/lazytensor/py.typed" >/dev/null ||
    fail "the wheel has no type information"
  compgen -G "$outside/venv/lib/*/site-packages/lazytensor-*/licenses/bundled/libllvm[0-9]*" >/dev/null ||
    fail "the wheel lacks the licence of LLVM"
}

check_pip() {
  install_debian build
  SKBUILD_CMAKE_BUILD_TYPE=Debug train_with_install "git+file://$PWD" # the wheel was optimised
}
