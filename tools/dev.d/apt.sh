# shellcheck shell=bash
# Reads tools/requirements/apt-*.txt for any system with apt. tools/build.sh uses it too.

# The versions that the tests run with, the preferred one first.
tested_llvms=(19 15)
oldest_llvm=15

# The one package that the tests can do without. Debian 13 does not have it.
# shellcheck disable=SC2034 # those that source this file read it
intel_driver=intel-opencl-icd

# Options for apt-cache.
apt_options=()

# usage: apt_is_installed PACKAGE
apt_is_installed() {
  [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed* ]]
}

# usage: apt_has PACKAGE
apt_has() {
  apt_is_installed "$1" ||
    [[ $(LC_ALL=C apt-cache "${apt_options[@]}" policy "^${1//+/\\+}\$") == *'Candidate: '[0-9]* ]]
}

# Prints the usable versions among the names of packages on its input, the newest first.
translator_versions() {
  sed -n 's/^libllvmspirvlib-\([0-9]*\)-dev\b.*/\1/p' | sort -rn | awk "\$1 >= $oldest_llvm"
}

# Prints the version of LLVM to use, or nothing. A translator that is installed is kept, as the
# headers of another would replace its own.
apt_llvm_version() {
  local version offered
  version=${LT_LLVM_VERSION:-$(dpkg-query -W -f '${Package} ${db:Status-Status}\n' |
    sed -n '/ installed$/p' | translator_versions)}
  [[ -z $version ]] || { echo "$version" && return; }
  offered=$(apt-cache "${apt_options[@]}" pkgnames libllvmspirvlib- | translator_versions)
  for version in "${tested_llvms[@]}" $offered; do
    if grep -qx "$version" <<<"$offered"; then echo "$version" && return; fi
  done
}

# usage: apt_packages LIST...    Prints their packages, for this system's version of LLVM.
apt_packages() {
  local list version
  version=$(apt_llvm_version)
  for list; do
    sed -e '/^#/d' -e "s/-15\b/-${version:-15}/" \
      "$(dirname "${BASH_SOURCE[0]}")/../requirements/apt-$list.txt"
  done
}
