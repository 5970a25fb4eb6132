# shellcheck shell=bash
# Installs what a build needs. Sourced by the other scripts; defines $root.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

# shellcheck disable=SC2034 # Used by the scripts that source this.
build_packages=(
  g++ cmake ninja-build pkg-config libhwloc-dev libyaml-cpp-dev libspdlog-dev libfmt-dev libcli11-dev
  nlohmann-json3-dev libpcre2-dev libsqlite3-dev ocl-icd-opencl-dev opencl-clhpp-headers
)

fail() {
  echo "error: $*" >&2
  exit 1
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    fail "sudo is not installed. Run this as root, then try again: $*"
  fi
}

refresh_package_lists() {
  [[ -z ${lists_are_fresh:-} ]] || return 0
  # One unreachable third-party source must not stop the set-up: the install says if anything is missing.
  as_root apt-get update -q >&2 || true
  lists_are_fresh=1
}

install_packages() {
  command -v apt-get >/dev/null ||
    fail "these scripts need Debian or Ubuntu. Elsewhere, build with plain CMake: see docs/building.md"
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}" >&2
  refresh_package_lists
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -q -y --no-install-recommends --no-remove "${missing[@]}" >&2
}

install_driver_if_none() {
  [[ -n ${OCL_ICD_VENDORS:-}${OCL_ICD_FILENAMES:-} ]] || compgen -G '/etc/OpenCL/vendors/*.icd' >/dev/null ||
    install_packages pocl-opencl-icd
}

has_recent_boost() {
  local version
  version=$(awk '$2 == "BOOST_VERSION" {print $3}' /usr/include/boost/version.hpp 2>/dev/null)
  ((${version:-0} >= 108300))
}

debian_mirror() {
  # shellcheck disable=SC2016 # apt expands these fields itself.
  apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Created-By: Packages' | sed -n 1p
}

# fetch_sources FOLDER SUITE PACKAGE...
# Downloads signed Debian source packages, through an apt state of our own that leaves the system's alone.
fetch_sources() {
  local work=$1 suite=$2 mirror
  shift 2
  install_packages xz-utils bzip2 debian-archive-keyring
  refresh_package_lists
  mirror=$(debian_mirror)
  [[ -n $mirror ]] || fail "apt knows no Debian mirror to fetch the sources of $* from"
  rm -rf "$work"
  mkdir -p "$work/lists/partial"
  echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" >"$work/sources.list"
  local apt=(apt-get -q -o "Dir::Etc::sourcelist=$work/sources.list" -o Dir::Etc::sourceparts=-
    -o "Dir::State::lists=$work/lists" -o "Dir::Cache=$work" -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update >&2
  (cd "$work" && "${apt[@]}" source --download-only "$@" >&2)
}

# Debian 12's Boost is too old, and its newer package conflicts with SciPy's dependencies.
unpack_boost() {
  local target=$root/build/boost work=$root/build/boost-download headers
  echo "Unpacking Boost 1.88 from Debian 13 into $target" >&2
  fetch_sources "$work" trixie boost1.88
  mkdir -p "$work"/{source,boost/include}
  tar -xf "$work"/boost1.88_*.orig.tar.xz -C "$work/source" --strip-components=1 --no-same-owner \
    --wildcards '*/libs/*/include/*' '*/libs/process/src/*'
  for headers in "$work"/source/libs/{*,numeric/*}/include/boost; do
    cp -rlf "$headers" "$work/boost/include/"
  done
  mv "$work/source/libs/process/src" "$work/boost/process-src"
  mv "$work/boost" "$target"
  rm -rf "$work"
}

provide_boost() {
  if [[ -d $root/build/boost ]] || has_recent_boost; then
    return
  fi
  local candidate
  refresh_package_lists
  candidate=$(LC_ALL=C apt-cache policy libboost-dev | awk '$1 == "Candidate:" {print $2}')
  if [[ $candidate == [0-9]* && ! -e /usr/include/boost ]] && dpkg --compare-versions "$candidate" ge 1.83; then
    install_packages libboost-dev
    dpkg --compare-versions "$candidate" lt 1.86 || install_packages libboost-process-dev
  else
    unpack_boost
  fi
}

# build_preset PRESET TARGET...
build_preset() {
  local preset=$1
  shift
  (cd "$root" && cmake --preset "$preset" --log-level=WARNING >/dev/null &&
    cmake --build "build/$preset" --parallel "$(nproc)" --target "$@") >&2
}
