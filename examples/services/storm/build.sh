#!/usr/bin/env bash
# Makes storm.tar, which the Yarnfile ships, and wordcount.jar. Storm's jars are
# fetched into jars/ with Maven, unless that folder is there already.
set -euo pipefail
cd "$(dirname "$0")"

[[ -e jars ]] || mvn --quiet --batch-mode org.apache.maven.plugins:maven-dependency-plugin:2.8:copy-dependencies \
  -DincludeScope=runtime -DoutputDirectory=jars
(cd jars && tar -cf - ./*.jar) >storm.tar
javac -proc:none -cp 'jars/*' -d target/classes WordCount.java
jar -cf wordcount.jar -C target/classes .
