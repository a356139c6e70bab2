# For nfpm, which ./build runs in the folder that it also packs as a tarball.
name: bobbin
arch: ${ARCH}
version: ${VERSION}
version_schema: none
release: "1"
section: admin
maintainer: The Bobbin authors
description: |
  Hadoop YARN in one binary
  A cluster scheduler that speaks YARN's protocols and reads its configuration,
  and runs plain commands and MapReduce with no Java.
overrides:
  deb:
    depends: [passwd]
  rpm:
    depends: [bash, shadow-utils]
contents:
  - { src: bin/bobbin, dst: /usr/bin/bobbin }
  - { src: lib/systemd/system/*, dst: /usr/lib/systemd/system/ }
  - { src: lib/sysusers.d/bobbin.conf, dst: /usr/lib/sysusers.d/bobbin.conf }
  - { src: share/bash-completion/completions/bobbin, dst: /usr/share/bash-completion/completions/bobbin }
  - { src: share/fish/vendor_completions.d/bobbin.fish, dst: /usr/share/fish/vendor_completions.d/bobbin.fish }
  - { src: share/zsh/site-functions/_bobbin, dst: /usr/share/zsh/vendor-completions/_bobbin, packager: deb }
  - { src: share/zsh/site-functions/_bobbin, dst: /usr/share/zsh/site-functions/_bobbin, packager: rpm }
  - { src: share/doc/bobbin, dst: /usr/share/doc/bobbin, type: tree }
scripts:
  postinstall: ../scripts/postinstall
  preremove: ../scripts/preremove
  postremove: ../scripts/postremove
