# shellcheck shell=bash
# What the scripts of a checkout share. $GPUPRIM_BUILD_DIR is the build folder, build/ by default.
set -euo pipefail

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
GPUPRIM_BUILD_DIR=$(realpath -m "${GPUPRIM_BUILD_DIR:-$root/build}")
export GPUPRIM_BUILD_DIR

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# Prints the comment at the top of the script.
usage() {
  sed -n '2,/^[^#]/s/^# \?//p' "$0"
}

# Installs those of the Debian packages that are missing. In NEW/OLD, either will do, and NEW is tried first.
need_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu, so install what stands for these yourself: $*" >&2
    return
  fi
  local package missing=() names=() sudo=()
  for package; do
    [[ $(dpkg-query -Wf ' ${db:Status-Status}' "${package%/*}" "${package#*/}" 2>/dev/null) == *' installed'* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  echo "Installing the missing packages: ${missing[*]}" >&2
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "there is no sudo, so install them as root and try again"
    sudo=(sudo)
  fi
  "${sudo[@]}" apt-get update -qq >&2
  for package in "${missing[@]}"; do
    if [[ $(apt-cache policy "${package%/*}") == *'Candidate: '[0-9]* ]]; then
      names+=("${package%/*}")
    else
      names+=("${package#*/}")
    fi
  done
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${names[@]}" >&2
}

# Puts one PROGRAM of a Debian PACKAGE on the PATH, from the build folder. To install the package would start a service.
need_program() {
  local program=$1 package=$2 folder=$GPUPRIM_BUILD_DIR/tools sudo=()
  PATH+=:$folder/usr/bin
  if command -v "$program" >/dev/null || ! command -v apt-get >/dev/null; then
    return
  fi
  ((EUID == 0)) || sudo=(sudo)
  apt-cache show "$package" &>/dev/null || "${sudo[@]}" apt-get update -qq >&2
  mkdir -p "$folder"
  (cd "$folder" && apt-get download -qq "$package" >&2)
  dpkg-deb --fsys-tarfile "$folder/$package"_*.deb | tar -xC "$folder" "./usr/bin/$program"
  rm "$folder/$package"_*.deb
}

# Gives its arguments to `pip install`, in a virtual environment in the build folder whose programs are in $tools.
need_python_packages() {
  tools=$GPUPRIM_BUILD_DIR/python/bin
  export PIP_DISABLE_PIP_VERSION_CHECK=1 PYTHONDONTWRITEBYTECODE=1
  [[ -x $tools/pip ]] || python3 -m venv "${tools%/bin}"
  "$tools/pip" install --quiet "$@" >&2
}
