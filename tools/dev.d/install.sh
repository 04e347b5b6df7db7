# shellcheck shell=bash
# Installs the packages listed under tools/requirements, where they are missing.

# shellcheck source=apt.sh
source tools/dev.d/apt.sh

conda_prefix=$PWD/build/conda

# usage: as_root COMMAND...
as_root() {
  if ((EUID == 0)); then
    "$@"
  else
    command -v sudo >/dev/null || fail "there is no sudo; as root, run: $*"
    sudo "$@"
  fi
}

# usage: not_installed LIST...    Prints those of their packages that apt has not installed.
not_installed() {
  local package
  for package in $(apt_packages "$@"); do
    apt_is_installed "$package" || echo "$package"
  done
}

# usage: not_offered LIST...    Prints those of their packages that apt cannot install.
not_offered() {
  local package
  for package in $(not_installed "$@"); do
    apt_has "$package" || echo "$package"
  done
}

update_apt() {
  [[ -z ${is_apt_updated:-} ]] || return 0
  ((EUID == 0)) || command -v sudo >/dev/null || return 0 # as_root will say what to install
  say "updating apt's lists of packages"
  as_root apt-get update -qq
  is_apt_updated=yes
}

# usage: install_debian LIST...
install_debian() {
  local list missing packages
  if ! command -v apt-get >/dev/null || [[ ${LT_PACKAGES:-} == none ]]; then
    say "installing nothing; this system needs its own versions of: $(
      for list; do grep -v '^#' "tools/requirements/apt-$list.txt"; done | xargs)"
    return
  fi
  missing=$(not_installed "$@")
  [[ -n $missing ]] || return 0
  if [[ $missing == "$intel_driver" && -n $(apt-get indextargets) ]] && ! apt_has "$missing"; then
    return 0 # apt has lists, and it is not in them
  fi
  update_apt
  missing=$(not_installed "$@") # the lists may offer another LLVM now
  if not_offered "$@" | grep -x "$intel_driver" >/dev/null; then missing=${missing/$intel_driver/}; fi
  read -rd '' -a packages <<<"$missing" || true
  ((${#packages[@]})) || return 0
  say "installing with apt: ${packages[*]}"
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${packages[@]}" >/dev/null
}

conda_installer() {
  command -v micromamba || command -v mamba || command -v conda
}

# Sets LT_PACKAGES, unless the user has: apt if it has all that the build needs, or else conda.
choose_packages() {
  case ${LT_PACKAGES:-} in
    apt | conda | none) return ;;
    '') ;;
    *) fail "LT_PACKAGES is '$LT_PACKAGES', and must be apt, conda or none" ;;
  esac
  local lacking
  LT_PACKAGES=conda
  if compgen -G "$conda_prefix/lazytensor-*.txt" >/dev/null; then
    return
  elif ! command -v apt-get >/dev/null; then
    conda_installer >/dev/null && return
    say "with micromamba, mamba or conda, the packages would come from conda-forge"
    LT_PACKAGES=none
  else
    [[ -z $(not_installed build) ]] || update_apt
    lacking=$(not_offered build | xargs)
    [[ -z $lacking ]] || { say "apt does not offer: $lacking" && return; }
    LT_PACKAGES=apt
  fi
}

# usage: install_packages LIST...    From apt or from conda-forge, which it then puts on the paths.
install_packages() {
  choose_packages
  [[ $LT_PACKAGES == conda ]] || { install_debian "$@"; return; }
  local list
  for list; do install_conda "$conda_prefix" "$list"; done
  [[ :$PATH: != *:$conda_prefix/bin:* ]] || return 0
  export PATH=$conda_prefix/bin:$PATH CC=$conda_prefix/bin/gcc CXX=$conda_prefix/bin/g++
  export CMAKE_PREFIX_PATH=$conda_prefix${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}
}

# Whether to test with Intel's driver. Where it cannot be had, this says so.
has_intel_driver() {
  case $LT_PACKAGES in
    apt) apt_has "$intel_driver" ;;
    *) command -v ocloc >/dev/null ;;
  esac && return
  say "this system's packages have no $intel_driver, so the tests with Intel's driver are left out"
  return 1
}

# usage: install_conda PREFIX LIST    Makes PREFIX an environment of the list's conda-forge packages.
install_conda() {
  local prefix file=tools/requirements/conda-$2.txt installer packages log action=create
  prefix=$(realpath --canonicalize-missing --no-symlinks -- "$1")
  # A copy of each list in the environment records that it was installed.
  cmp -s "$file" "$prefix/lazytensor-$2.txt" && return
  mapfile -t packages < <(grep -v '^#' "$file")
  installer=$(conda_installer) ||
    fail "it takes micromamba, mamba or conda to install from conda-forge: ${packages[*]}"
  say "installing from conda-forge into $1: ${packages[*]}"
  [[ ! -d $prefix/conda-meta ]] || action=install
  log=$("$installer" $action --yes --prefix "$prefix" --override-channels --channel conda-forge \
    "${packages[@]}" 2>&1) || fail "$installer could not install $file:"$'\n'"$(tail -n 20 <<<"$log")"
  cp "$file" "$prefix/lazytensor-$2.txt"
}

# usage: install_python LIST...    It also puts the virtual environment and the package on the paths.
install_python() {
  local list file venv=${LT_VENV:-$PWD/build/venv}
  if [[ ! -x $venv/bin/pip ]]; then
    [[ -z ${LT_VENV:-} ]] || fail "LT_VENV is '$venv', which is no virtual environment with pip"
    install_packages python
    say "creating build/venv"
    python3 -m venv "$venv"
  fi
  for list; do
    # A copy of each list in the environment records that it was installed.
    file=tools/requirements/pip-$list.txt
    cmp -s "$file" "$venv/lazytensor-$list.txt" && continue
    say "installing into $venv: $(grep -v '^#' "$file" | xargs)"
    "$venv/bin/python" -m pip install --quiet --no-compile --requirement "$file"
    cp "$file" "$venv/lazytensor-$list.txt"
  done
  # Modules are compiled as they are first imported. Unless that is kept, PyTorch takes 15 s each time.
  unset PYTHONDONTWRITEBYTECODE
  export PATH=$venv/bin:$PATH PYTHONPATH=$PWD/bindings/python${PYTHONPATH:+:$PYTHONPATH}
}
