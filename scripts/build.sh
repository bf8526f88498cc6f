# Sourced by the other scripts: where the project is, and how to configure its build folder.
# shellcheck shell=bash disable=SC2034

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
build=$(realpath --canonicalize-missing "${WEFT_BUILD_DIR:-$root/build}")
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

source "$root/scripts/packages.sh"

# Installs what the build needs, and configures it with any CMake options given.
configure() {
  install_packages "${build_packages[@]}"
  # The variable, unlike -G, gives way to the generator of a folder that is already configured.
  CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja} cmake -S "$root" -B "$build" --log-level=WARNING "$@" >&2
}
