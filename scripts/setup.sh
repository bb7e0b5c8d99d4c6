# shellcheck shell=bash
# Sourced by the other scripts: moves to the project's root, and installs what is missing.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

update_packages() {
  command -v apt-get >/dev/null && as_root apt-get update -qq >&2
}

install_package() {
  if ! update_packages; then
    echo "Please install $1 with your system's package manager, and run this again." >&2
    exit 1
  fi
  echo "Installing the missing package $1." >&2
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$1" >&2
}

# need COMMAND PACKAGE
need() {
  command -v "$1" >/dev/null || install_package "$2"
}

# find_jdk RELEASE: prints the folder of such a JDK that has a compiler, if there is one.
find_jdk() {
  local home on_path
  on_path=$(readlink -f "$(command -v javac)" || true)
  for home in "${JAVA_HOME:-}" "${on_path%/bin/javac}" /usr/lib/jvm/* ~/.jdks/*; do
    if [ -x "$home/bin/javac" ] && grep -qsE "^JAVA_VERSION=\"($1)[.\"]" "$home/release"; then
      echo "$home"
      return
    fi
  done
  return 1
}

# install_jdk RELEASE: from the system's packages, or else from conda-forge into ~/.jdks.
install_jdk() {
  local package=openjdk-$1-jdk-headless conda prefix=~/.jdks/conda-$1
  if update_packages && apt-cache show "$package" 2>/dev/null | grep '^Filename:' >/dev/null; then
    install_package "$package"
  elif conda=$(command -v micromamba || command -v mamba || command -v conda); then
    echo "Installing the missing JDK $1 in $prefix." >&2
    "$conda" create --quiet --yes --prefix "$prefix" --channel conda-forge "openjdk=$1" >&2
    ln -sfn "$prefix/lib/jvm" ~/.jdks/"openjdk-$1"
  else
    echo "Please install JDK $1 in /usr/lib/jvm or ~/.jdks, or install micromamba, and run this again." >&2
    exit 1
  fi
}

# need_jdk RELEASE: prints its folder.
need_jdk() {
  find_jdk "$1" || { install_jdk "$1" && find_jdk "$1"; }
}

need cc build-essential
