# scripts/dist sets the variables, and runs nfpm in the folder that holds the prefix.
name: omptel
arch: ${ARCH}
version: ${VERSION}
version_schema: none
release: "1"
maintainer: ${MAINTAINER}
section: devel
description: |-
  OpenTelemetry tracing for OpenMP offload and MPI programs
  Installing it traces nothing. Use "omptel run" or "module load omptel".

contents:
  - {src: prefix, dst: /usr/lib/omptel, type: tree}
  - {src: site.env, dst: /etc/omptel/site.env, type: config|noreplace}
  - {dst: /etc/omptel, type: dir}
  - {src: /etc/omptel, dst: /usr/lib/omptel/etc/omptel, type: symlink}
  - {src: /usr/lib/omptel/bin/omptel, dst: /usr/bin/omptel, type: symlink}
  - {src: /usr/lib/omptel/include/omptel.h, dst: /usr/include/omptel.h, type: symlink}
  - {src: /usr/lib/omptel/share/doc/omptel, dst: /usr/share/doc/omptel, type: symlink}
  # On Debian, Lmod and Environment Modules each have a folder. On Fedora and RHEL they share one.
  - {src: &module /usr/lib/omptel/share/modulefiles/omptel, dst: /etc/lmod/modules/omptel, type: symlink, packager: deb}
  - {src: *module, dst: /usr/share/modules/modulefiles/omptel, type: symlink, packager: deb}
  - {src: *module, dst: /usr/share/modulefiles/omptel, type: symlink, packager: rpm}

overrides:
  deb:
    depends: ["libc6 (>= ${GLIBC})"]
  rpm:
    depends: ["glibc >= ${GLIBC}"]

rpm:
  buildhost: localhost
