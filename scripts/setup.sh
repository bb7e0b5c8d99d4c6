# shellcheck shell=bash
# Sourced by the other scripts: moves to the project's root, and installs what is missing.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

install_package() {
  if ! command -v apt-get >/dev/null; then
    echo "Please install $1 with your system's package manager, and run this again." >&2
    exit 1
  fi
  echo "Installing the missing package $1." >&2
  local as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "$1" >&2
}

# need COMMAND PACKAGE
need() {
  command -v "$1" >/dev/null || install_package "$2"
}

# Points JAVA_HOME at a JDK 17 that has a compiler, if there is one.
find_jdk() {
  local home on_path
  on_path=$(readlink -f "$(command -v javac)" || true)
  for home in "${JAVA_HOME:-}" "${on_path%/bin/javac}" /usr/lib/jvm/*; do
    if [ -x "$home/bin/javac" ] && grep -qs '^JAVA_VERSION="17[."]' "$home/release"; then
      export JAVA_HOME=$home
      return
    fi
  done
  return 1
}

need cc build-essential
find_jdk || { install_package openjdk-17-jdk-headless && find_jdk; }
