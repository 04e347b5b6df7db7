#!/usr/bin/env bash
# Installs the build folder that is the argument, moves the prefix, and trains a network against it
# from outside the checkout: once built with pkg-config, and once with CMake.
source "$(dirname "$0")/checks.sh"
export LT_CACHE_DIR=$scratch/cache

cmake --install "$1" --prefix "$scratch/first" >/dev/null
prefix="$scratch/moved here"
mv "$scratch/first" "$prefix"
cp "$source_folder/tests/install/consumer/CMakeLists.txt" "$source_folder/examples/train.c" "$scratch"
cd "$scratch" || exit

PKG_CONFIG_PATH=$(dirname "$(find "$prefix" -name lazytensor.pc)")
export PKG_CONFIG_PATH
# shellcheck disable=SC2162 # pkg-config escapes spaces
read -a flags < <("${PKG_CONFIG:-pkg-config}" --cflags --libs lazytensor)
"${CC:-cc}" train.c "${flags[@]}" -lm -Wl,-rpath,"${PKG_CONFIG_PATH%/*}" -o train
expect 0 "liblazytensor.so.1 => $prefix/" ldd train
expect 0 loss ./train

expect 0 '' cmake -S . -B build -G Ninja -DCMAKE_PREFIX_PATH="$prefix"
expect 0 '' cmake --build build
expect 0 loss build/train

expect 0 "liblazytensor.so.1 => $prefix/" ldd "$prefix/bin/lazytensor"

# A part that is missing is an error that names it.
find "$prefix" -name liblazytensor_llvm.so -delete
expect 1 'cannot load liblazytensor_llvm.so' "$prefix/bin/lazytensor" self-test cpu
find "$prefix" -name libze_lazytensor.so -delete
expect 1 'passed over the bundled driver' env -u ZE_ENABLE_ALT_DRIVERS LT_DEVICE=cpu \
  "$prefix/bin/lazytensor" devices
