# shellcheck shell=bash
# Installs the packages listed under tools/requirements, where they are missing.

# usage: install_debian LIST...
install_debian() {
  local list package wanted=() missing=() as_root=()
  for list; do
    mapfile -t -O ${#wanted[@]} wanted < <(grep -v '^#' "tools/requirements/apt-$list.txt")
  done
  if ! command -v apt-get >/dev/null; then
    say "this system has no apt; it needs its own versions of: ${wanted[*]}"
    return
  fi
  for package in "${wanted[@]}"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  say "installing with apt: ${missing[*]}"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "there is no sudo; as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

# usage: install_conda PREFIX LIST    Makes PREFIX an environment of the list's conda-forge packages.
install_conda() {
  local prefix file=tools/requirements/conda-$2.txt installer packages action=create
  prefix=$(realpath --canonicalize-missing --no-symlinks -- "$1")
  # A copy of each list in the environment records that it was installed.
  cmp -s "$file" "$prefix/lazytensor-$2.txt" && return
  mapfile -t packages < <(grep -v '^#' "$file")
  installer=$(command -v micromamba || command -v mamba || command -v conda) ||
    fail "it takes micromamba, mamba or conda to install from conda-forge: ${packages[*]}"
  say "installing from conda-forge into $1: ${packages[*]}"
  [[ ! -d $prefix/conda-meta ]] || action=install
  "$installer" $action --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge \
    "${packages[@]}" >/dev/null || fail "$installer could not install $file"
  cp "$file" "$prefix/lazytensor-$2.txt"
}

# usage: install_python LIST...    It also puts the virtual environment and the package on the paths.
install_python() {
  local list file venv=${LT_VENV:-$PWD/build/venv}
  if [[ ! -x $venv/bin/pip ]]; then
    [[ -z ${LT_VENV:-} ]] || fail "LT_VENV is '$venv', which is no virtual environment with pip"
    install_debian python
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
