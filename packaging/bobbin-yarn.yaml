# The link is a package of its own because a JavaScript tool is called yarn too.
name: bobbin-yarn
arch: all
version: ${VERSION}
version_schema: none
release: "1"
section: admin
maintainer: The Bobbin authors
description: |
  Bobbin as the yarn command
  Makes /usr/bin/yarn a link to bobbin, for scripts that were written for Hadoop.
depends: [bobbin]
conflicts: [yarn, cmdtest, hadoop-yarn]
contents:
  - { src: bobbin, dst: /usr/bin/yarn, type: symlink }
  - { src: yarn.bash, dst: /usr/share/bash-completion/completions/yarn }
