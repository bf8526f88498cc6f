# Sourced by the other scripts: where the project is, and how to configure its build folder.
# shellcheck shell=bash disable=SC2034

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
build=$(realpath --canonicalize-missing "${WEFT_BUILD_DIR:-$root/build}")
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

source "$root/scripts/packages.sh"

run_cmake() {
  # The variable, unlike -G, gives way to the generator of a folder that is already configured.
  CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja} cmake -S "$root" -B "$build" --log-level=WARNING "$@" >&2
}

# Arguments: a folder for a Python environment, and the file of what it is to hold.
make_environment() {
  cmp --silent "$2" "$1/requirements.txt" && return
  echo "Installing Python packages in $1" >&2
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check --no-compile -r "$2" >&2
  cp "$2" "$1/requirements.txt"
}

# Installs what the library and its tests need, and configures them with any CMake options given.
configure() {
  install_packages "${build_packages[@]}" "${test_packages[@]}"
  make_environment "$build/venv" "$root/tests/python/requirements.txt"
  run_cmake -DWEFT_BUILD_TESTS=ON -DWEFT_BUILD_PYTHON=ON -DPython_EXECUTABLE="$build/venv/bin/python" "$@"
}

# The same for the library alone. A folder that has been configured keeps its choices.
configure_library() {
  install_packages "${build_packages[@]}"
  if [[ -f $build/CMakeCache.txt ]]; then
    run_cmake
  else
    run_cmake -DWEFT_BUILD_TESTS=OFF
  fi
}

# Brings these targets of the plain build up to date. Scripts that run side by side take turns.
build_native() {
  mkdir -p "$build"
  (
    flock 9
    configure
    cmake --build "$build" --parallel "$jobs" --target "$@"
  ) 9>"$build/lock" >&2
}
