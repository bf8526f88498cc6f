# Sourced by the other scripts: the Debian packages that they need, and a way to get them.
# shellcheck shell=bash disable=SC2034

library_packages=(llvm-19-dev libzstd-dev zlib1g-dev libfmt-dev libsleef-dev libxxhash-dev libzip-dev
  libopenblas0-pthread libhwy-dev libdlpack-dev libcli11-dev nlohmann-json3-dev)
build_packages=(g++ cmake ninja-build pkg-config "${library_packages[@]}")
test_packages=(doctest-dev python3-numpy git file dpkg-dev libopenmpi-dev openmpi-bin python3-dev
  python3-venv)
aarch64_packages=(g++-aarch64-linux-gnu mmdebstrap)
sanitizer_packages=(clang-22 libclang-rt-22-dev llvm-22)
lint_packages=(git clang-format-19 clang-tidy-22 clang-22 python3-venv libeigen3-dev)

# Installs those of the named packages that are missing.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This system has no apt-get. Weft needs what Debian calls: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package; do
    dpkg-query --show --showformat='${db:Status-Status}\n' "$package" 2>/dev/null |
      grep -qx installed || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing missing system packages${as_root:+ with sudo}: ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --yes --no-install-recommends "${missing[@]}" >&2
}
