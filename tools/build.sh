#!/usr/bin/env bash
# Builds, tests and installs lazytensor inside one folder, with no root and no packages installed.
set -euo pipefail

usage() {
  cat <<END
usage: tools/build.sh [--keep-downloads] [--skip-tests] WORKSPACE

Downloads the tools and libraries that this system lacks from its own apt sources, builds and tests
lazytensor, and leaves a self-contained install, which can be moved, in WORKSPACE/lazytensor.

  --keep-downloads  keep the downloads and the build, so that the next run is quick
  --skip-tests      do not build or run the test suites; the install's self-test still runs
END
}

source_folder=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=dev.d/apt.sh
source "$source_folder/tools/dev.d/apt.sh"

# A folder is deleted only if it holds this file.
marker=.made-by-lazytensor-build

# The compiler is the system's. PoCL only works from where its package installs it.
not_downloaded='gcc|g\+\+|pocl-opencl-icd|llvm-spirv-[0-9]+'

say() {
  printf '==> %s\n' "$*"
}

fail() {
  printf 'tools/build.sh: %s\n' "$*" >&2
  exit 1
}

parse_arguments() {
  keep_downloads=false run_tests=ON workspace=
  local argument
  for argument; do
    case $argument in
      --keep-downloads) keep_downloads=true ;;
      --skip-tests) run_tests=OFF ;;
      -h | --help) usage && exit ;;
      -* | '') usage >&2 && exit 2 ;;
      *)
        [[ -z $workspace ]] || fail "there are two workspaces; quote a path that has spaces"
        workspace=$argument
        ;;
    esac
  done
  [[ -n $workspace ]] || { usage >&2 && exit 2; }
}

check_system() {
  local tool
  for tool in apt-get dpkg-deb flock ldd "${CC:-cc}" "${CXX:-c++}"; do
    command -v "${tool%% *}" >/dev/null ||
      fail "there is no $tool; this needs a system with apt, and a C and a C++ compiler"
  done
}

claim_workspace() {
  workspace=$(realpath --canonicalize-missing -- "$workspace")
  # Search paths, linker options, CMake lists and apt's settings cannot quote these.
  [[ $workspace != *[:\;,\"\'\$\\#$'\n']* ]] ||
    fail "the workspace's path cannot hold any of : ; , \" ' \$ \\ #"
  mkdir -p "$workspace"
  exec 9<"$workspace"
  flock --nonblock 9 || fail "another run is using $workspace"
  work=$workspace/lazytensor-work prefix=$workspace/lazytensor
  sysroot=$work/sysroot
  apt_options=(-o "Dir::State::Lists=$work/apt/lists" -o "Dir::Cache=$work/apt/cache")
  local folder
  for folder in "$work" "$prefix"; do
    [[ ! -L $folder && (! -e $folder || -f $folder/$marker) ]] ||
      fail "$folder exists, and this script did not make it"
  done
  trap clean_up EXIT
  trap 'exit 130' INT
  trap 'exit 143' TERM HUP
  mkdir -p "$work" && touch "$work/$marker"
}

clean_up() {
  trap '' INT TERM HUP
  if [[ -n ${step_pid:-} ]]; then
    kill -TERM -- "-$step_pid" 2>/dev/null || true
    for _ in {1..100}; do
      kill -0 -- "-$step_pid" 2>/dev/null || break
      sleep 0.1
    done
  fi
  $keep_downloads || rm -rf "$work"
}

# Runs a step in a process group of its own, so that a signal can stop all of it at once.
step() {
  say "$1"
  set -m
  "${@:2}" </dev/null 9<&- &
  step_pid=$!
  set +m
  wait "$step_pid" || fail "$1 failed"
  step_pid=
}

# apt keeps its state in the workspace, and checks signatures and hashes as it always does.
download() {
  local lists=(build) packages
  [[ $run_tests == OFF ]] || lists+=(test)
  mkdir -p "$work"/apt/{lists,cache/archives}/partial
  # The system's hooks would act on the system's own state.
  printf '#clear %s;\n' APT::Update::{Pre-Invoke,Post-Invoke,Post-Invoke-Success} >"$work/apt/conf"
  local apt=(apt-get -qq -c "$work/apt/conf" "${apt_options[@]}" -o Debug::NoLocking=1
    -o "APT::Sandbox::User=$(id -un)"
    -o APT::Get::AllowUnauthenticated=false -o Acquire::AllowInsecureRepositories=false)
  "${apt[@]}" update || say "some sources could not be read; going on with the others"
  apt_has "$intel_driver" || not_downloaded+="|$intel_driver"
  mapfile -t packages < <(apt_packages "${lists[@]}" | grep -Evx "$not_downloaded")
  "${apt[@]}" install --download-only --no-install-recommends --no-upgrade -y "${packages[@]}" patchelf
  "${apt[@]}" autoclean
}

# A package's links and pkg-config files assume that it is installed at /.
unpack() {
  local file target
  rm -rf "$sysroot" && mkdir -p "$sysroot"/{usr/lib,listings} && ln -s usr/lib "$sysroot/lib"
  for file in "$work"/apt/cache/archives/*.deb; do
    [[ -e $file ]] || continue
    dpkg-deb --fsys-tarfile "$file" | tar -xv --keep-directory-symlink -C "$sysroot" \
      >"$sysroot/listings/$(dpkg-deb --field "$file" Package)"
  done
  while IFS= read -r -d '' file; do
    target=$(readlink "$file")
    [[ $target == /* ]] || target=$(realpath -ms -- "$(dirname "${file#"$sysroot"}")/$target")
    if [[ -e $sysroot$target || -L $sysroot$target ]]; then target=$sysroot$target; fi
    ln -sfn "$target" "$file"
  done < <(find "$sysroot" -type l -print0)
  # shellcheck disable=SC2016 # pkg-config expands it
  find "$sysroot" -path '*/lib/*/pkgconfig/*.pc' -type f \
    -exec sed -i 's|^prefix=/usr$|prefix=${pcfiledir}/../../..|' {} +
}

use_sysroot() {
  local libraries
  libraries=$sysroot/usr/lib/$(${CC:-cc} -print-multiarch)
  export PATH=$sysroot/usr/bin:$PATH CMAKE_PREFIX_PATH=$sysroot/usr
  # Only installing OpenBLAS would link its libraries into the first folder.
  export LD_LIBRARY_PATH=$libraries:$libraries/openblas-pthread${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
  export LIBRARY_PATH=$libraries${LIBRARY_PATH:+:$LIBRARY_PATH}
  export TMPDIR=$work/tmp LT_CACHE_DIR=$work/tmp/kernels
  rm -rf "$TMPDIR" && mkdir "$TMPDIR"
}

build() {
  local intel=ON
  if [[ $run_tests == ON ]] && ! apt_has "$intel_driver"; then
    say "apt has no $intel_driver, so the tests with Intel's driver are left out"
    intel=OFF
  fi
  cmake -S "$source_folder" -B "$work/build" -G Ninja --log-level=WARNING \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_LIBDIR=lib -DLT_BUILD_TESTS=$run_tests \
    -DLT_TEST_INTEL=$intel -DLT_LLVM_VERSION="$(apt_llvm_version)"
  cmake --build "$work/build"
}

# Prints the libraries that the install needs, other than the C and C++ run times.
needed_libraries() {
  ldd "$1"/lib/*.so | sed -n 's/^\t.* => \(.*\) (0x[0-9a-f]*)$/\1/p' | sort -u |
    grep -Ev '/lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so\.[0-9]+$'
}

# Prints the name of the package that a library came from.
package_of() {
  local name listing
  name=$(basename "$(realpath "$1")")
  if listing=$(grep -rlF -- "/$name" "$sysroot/listings"); then
    basename "${listing%%$'\n'*}"
  else
    dpkg-query --search "*/$name" | sed -n '1s/[:,].*//p'
  fi
}

# usage: copy_licence PACKAGE INSTALL
copy_licence() {
  cp --dereference "$(find -L {"$sysroot",}"/usr/share/doc/$1/copyright" 2>/dev/null | head -1)" \
    "$2/share/doc/lazytensor/bundled/$1" 2>/dev/null ||
    say "this system keeps no licence text for $1"
}

# The bundled libraries go in a folder of their own, where no other program will link to them.
assemble() {
  local staged=$work/staged library libraries
  rm -rf "$staged"
  cmake --install "$work/build" --prefix "$staged" --strip >/dev/null
  mkdir -p "$staged/lib/lazytensor" "$staged/share/doc/lazytensor/bundled"
  mapfile -t libraries < <(needed_libraries "$staged")
  for library in "${libraries[@]}"; do
    cp --dereference "$library" "$staged/lib/lazytensor"
    copy_licence "$(package_of "$library")" "$staged"
  done
  copy_licence libjansson-dev "$staged" # it is linked statically
  # shellcheck disable=SC2016 # the dynamic linker expands them
  {
    patchelf --set-rpath '$ORIGIN' "$staged"/lib/lazytensor/*
    patchelf --set-rpath '$ORIGIN/lazytensor' "$staged"/lib/lib{lazytensor_llvm,ze_lazytensor*}.so
  }
  env -u LD_LIBRARY_PATH "$staged/bin/lazytensor" self-test cpu
  touch "$staged/$marker"
  [[ ! -e $prefix ]] || mv "$prefix" "$TMPDIR/previous"
  mv "$staged" "$prefix"
}

parse_arguments "$@"
check_system
claim_workspace
step "downloading" download
step "unpacking" unpack
use_sysroot
step "building" build
[[ $run_tests == OFF ]] || step "testing" ctest --test-dir "$work/build" --parallel "$(nproc)" \
  --exclude-regex pocl --output-on-failure
step "installing" assemble
say "installed in $prefix"
