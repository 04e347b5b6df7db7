# shellcheck shell=bash
# The stages of `tools/dev lint`.

# shellcheck disable=SC2034 # tools/dev reads it
lint_stages=(format tidy ruff mypy shell)

# usage: sources PATTERN...    The files that git tracks or would track, each ended by a NUL.
sources() {
  git ls-files -z --cached --others --exclude-standard -- "$@"
}

lint_format() {
  install_debian lint
  sources '*.c' '*.h' '*.cpp' | xargs -0 clang-format --dry-run --Werror
}

lint_tidy() {
  install_debian lint python
  build release
  local headers
  headers=$(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')
  # One file at a time: in any later one, the analyser does not know va_start.
  sources '*.c' | xargs -0 -n 1 -P "$(nproc)" \
    clang-tidy -p build/release --quiet "--extra-arg=-isystem$headers" 2>&1 |
    sed '/^[0-9]* warnings\? generated\.$/d'
}

lint_ruff() {
  install_python lint
  ruff check --quiet
  ruff format --check --quiet
}

lint_mypy() {
  install_python lint
  mypy --strict
}

lint_shell() {
  install_debian lint
  sources tools/dev .ci/run '*.sh' | xargs -0 shellcheck --external-sources --source-path=SCRIPTDIR
}
