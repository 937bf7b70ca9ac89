# The compilers that Debian 12 does not install. Included by tests/tests.mk.
#
# `make test` uses those from Debian's archive. `make truth` adds conda-forge's, by micromamba.

NEW_GO := $(UNPACKED)/go/bin/go
NEW_RUSTC := $(UNPACKED)/rust/rustc
NEW_GCC := $(UNPACKED)/gcc/bin/gcc
MIDDLE_GO := $(UNPACKED)/go-1.23/bin/go
TOOLCHAINS := $(NEW_GO) $(NEW_RUSTC) $(NEW_GCC) $(MIDDLE_GO)

# Debian's GOROOT is in /usr/lib, with relative links to /usr/share.
$(NEW_GO):
	rm -rf $(UNPACKED)/go
	.ci/debian-files amd64 trixie-backports $(UNPACKED)/go golang-1.26-go golang-1.26-src
	ln -s usr/lib/go-1.26/bin $(@D)

# rustc-web can't be installed beside rustc.
$(NEW_RUSTC):
	rm -rf $(UNPACKED)/rust
	.ci/debian-files amd64 bookworm $(UNPACKED)/rust rustc-web libstd-rust-web-dev \
		'^libstd-rust-web-[0-9.]+$$' '^libllvm[0-9]+$$'
	cp tests/truth/unpacked-rustc $@

$(NEW_GCC):
	micromamba create -y -q -p $(abspath $(UNPACKED))/gcc -c conda-forge gcc gxx

$(MIDDLE_GO):
	micromamba create -y -q -p $(abspath $(UNPACKED))/go-1.23 -c conda-forge 'go-nocgo=1.23'

# Real programs, whose lines are counted.
REAL_SOURCES := $(patsubst %,$(UNPACKED)/sources/%,bzip2 cjson lua5.4 pugixml tinyxml2 zlib)

$(REAL_SOURCES):
	.ci/debian-files source bookworm $(@D) $(@F)
