#!/usr/bin/env bash
# Installs the real software that the compatibility tests run against.
#
#   install.sh DIR
#
# Each peer gets a folder in DIR, and is installed again only when the file that
# pins it has changed. Needs a JDK (17 or later), Maven, and Python 3 with pip.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "${1:?usage: install.sh DIR}"
cache=$(cd "$1" && pwd)

for tool in java javac mvn python3; do
  command -v "$tool" >/dev/null || { echo "install.sh: $tool is not on PATH; the tests need a JDK, Maven and Python 3" >&2; exit 1; }
done

# peer NAME PIN: runs install_NAME on an empty folder, unless it was last done from the same PIN.
peer() {
  local dir=$cache/$1 pin=$here/$2
  cmp -s "$pin" "$dir/.pin" && return
  echo "installing $1 into $dir"
  rm -rf "$dir"
  mkdir "$dir"
  "install_$1" "$dir" "$pin"
  cp "$pin" "$dir/.pin"
}

install_hadoop() {
  mvn --quiet --batch-mode --file "$2" org.apache.maven.plugins:maven-dependency-plugin:2.8:copy-dependencies \
    -DincludeScope=runtime -DoutputDirectory="$1" -DmarkersDirectory="$1/.markers"
}

install_spark() {
  python3 -m pip install --quiet --no-deps --no-compile --no-cache-dir --use-pep517 --target "$1" --requirement "$2"
}

peer hadoop pom.xml
peer spark spark.txt
