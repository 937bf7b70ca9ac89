# The compilers that Debian 12 does not install. Included by tests/tests.mk.
#
# `make test` uses those from Debian's archive. `make truth` and `make compilers` add conda-forge's,
# by micromamba.

NEW_GO := $(UNPACKED)/go/bin/go
NEW_RUSTC := $(UNPACKED)/rust/rustc
NEW_GCC := $(UNPACKED)/gcc/bin/gcc
MIDDLE_GO := $(UNPACKED)/go-1.23/bin/go
LIBCXX := $(UNPACKED)/libc++-14/clang++ $(UNPACKED)/libc++-19/clang++
TOOLCHAINS := $(NEW_GO) $(NEW_RUSTC) $(NEW_GCC) $(MIDDLE_GO) $(LIBCXX)
CAPSTONE_5 := $(UNPACKED)/capstone/lib/libcapstone.so

# Debian's GOROOT is in /usr/lib, with relative links to /usr/share.
$(NEW_GO):
	$(call step,FETCH,$@)
	$(Q)rm -rf $(UNPACKED)/go
	$(Q).ci/debian-files amd64 trixie-backports $(UNPACKED)/go golang-1.26-go golang-1.26-src
	$(Q)ln -s usr/lib/go-1.26/bin $(@D)

# rustc-web can't be installed beside rustc.
$(NEW_RUSTC):
	$(call step,FETCH,$@)
	$(Q)rm -rf $(UNPACKED)/rust
	$(Q).ci/debian-files amd64 bookworm $(UNPACKED)/rust rustc-web libstd-rust-web-dev \
		'^libstd-rust-web-[0-9.]+$$' '^libllvm[0-9]+$$'
	$(Q)cp tests/truth/unpacked-rustc $@

# Two versions of libc++ can't be installed together either.
$(LIBCXX): $(UNPACKED)/libc++-%/clang++:
	$(call step,FETCH,$@)
	$(Q)rm -rf $(@D)
	$(Q).ci/debian-files amd64 bookworm $(@D) libc++-$*-dev libc++1-$* libc++abi-$*-dev \
		libc++abi1-$* libunwind-$*-dev libunwind-$*
	$(Q)cp tests/truth/unpacked-clang++ $@

$(NEW_GCC):
	$(call step,FETCH,$@)
	$(Q)micromamba create -y -q -p $(abspath $(UNPACKED))/gcc -c conda-forge gcc gxx

$(MIDDLE_GO):
	$(call step,FETCH,$@)
	$(Q)micromamba create -y -q -p $(abspath $(UNPACKED))/go-1.23 -c conda-forge 'go-nocgo=1.23'

$(CAPSTONE_5):
	$(call step,FETCH,$@)
	$(Q)micromamba create -y -q -p $(abspath $(UNPACKED))/capstone -c conda-forge 'libcapstone=5'

# Real programs, whose lines are counted.
REAL_SOURCES := $(patsubst %,$(UNPACKED)/sources/%,bzip2 cjson lua5.4 pugixml tinyxml2 zlib)

$(REAL_SOURCES):
	$(call step,FETCH,$@)
	$(Q).ci/debian-files source bookworm $(@D) $(@F)
