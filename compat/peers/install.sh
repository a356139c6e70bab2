#!/usr/bin/env bash
# Installs the real software that the compatibility tests run against.
#
#   install.sh DIR [--full]
#
# Each peer gets a folder in DIR, and is installed again only when the file that
# pins it has changed. Needs a JDK (17 or later), Maven, Python 3 with pip,
# and micromamba. --full adds the peers that only `make compat-full` runs.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "${1:?usage: install.sh DIR [--full]}"
cache=$(cd "$1" && pwd)

for tool in java javac mvn python3; do
  command -v "$tool" >/dev/null || { echo "install.sh: $tool is not on PATH; the tests need a JDK, Maven and Python 3" >&2; exit 1; }
done

# Several runs may share the folder.
exec 9>"$cache/.lock"
flock 9

# peer NAME PIN: runs install_NAME on an empty folder, unless it was last done from the same PIN.
# What was installed before stays usable until its replacement is whole.
peer() {
  local dir=$cache/$1 pin=$here/$2
  cmp -s "$pin" "$dir/.pin" && return
  echo "installing $1 into $dir"
  rm -rf "$dir.new" "$dir.old"
  mkdir "$dir.new"
  "install_$1" "$dir.new" "$pin"
  cp "$pin" "$dir.new/.pin"
  [[ ! -e $dir ]] || mv "$dir" "$dir.old"
  mv "$dir.new" "$dir"
  rm -rf "$dir.old"
}

install_jars() {
  mvn --quiet --batch-mode --file "$2" org.apache.maven.plugins:maven-dependency-plugin:2.8:copy-dependencies \
    -DincludeScope=runtime -DoutputDirectory="$1" -DmarkersDirectory="$1/.markers"
}

install_hadoop() { install_jars "$@"; }
install_storm() { install_jars "$@"; }
install_examples() { install_jars "$@"; }
install_tez() { install_jars "$@"; }

install_package() {
  python3 -m pip install --quiet --no-deps --no-compile --no-cache-dir --use-pep517 --target "$1" --requirement "$2"
}

install_spark() { install_package "$@"; }
install_spark3() { install_package "$@"; }

# As in docs/flink.md. The pin's "# lib:" lines name the jars that join Flink's own.
install_flink() {
  install_package "$@"
  local artifact
  for artifact in $(sed -n 's/^# lib: //p' "$2"); do
    mvn --quiet --batch-mode org.apache.maven.plugins:maven-dependency-plugin:2.8:copy -Dartifact="$artifact" -DoutputDirectory="$1/pyflink/lib"
  done
}

install_flink1() { install_flink "$@"; }

install_yarnapi() {
  python3 -m pip install --quiet --no-compile --no-cache-dir --use-pep517 --target "$1" --requirement "$2"
}

install_seaweedfs() {
  command -v micromamba >/dev/null || { echo "install.sh: micromamba is not on PATH; the tests need it to install SeaweedFS, their S3 server, from conda-forge" >&2; exit 1; }
  micromamba create --quiet --yes --prefix "$1/env" --override-channels --channel conda-forge --file "$2"
}

peer hadoop pom.xml
peer spark spark.txt
peer yarnapi yarnapi.txt
peer seaweedfs seaweedfs.txt
peer storm ../../examples/services/storm/pom.xml
peer flink flink.txt
peer tez ../../examples/tez/pom.xml
peer examples examples.xml
if [[ ${2:-} == --full ]]; then
  peer spark3 spark3.txt
  peer flink1 flink1.txt
fi
