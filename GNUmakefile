# `make` builds build/symtap and installs nothing. `make help` lists the rest.

VERSION := 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g
CLANG ?= clang
BPFTOOL ?= $(shell PATH="$$PATH:/usr/sbin:/sbin" command -v bpftool)
CORES := $(shell nproc)
ifeq ($(MAKELEVEL)$(filter clean,$(MAKECMDGOALS)),0)
MAKEFLAGS += -j$(CORES)
endif
MAKEFLAGS += --no-print-directory

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wundef \
	-Wvla -Wwrite-strings -Wpointer-arith -Wno-missing-field-initializers
DEFINES := -std=gnu11 -D_GNU_SOURCE -DSYMTAP_VERSION='"$(VERSION)"' -I. -isystem $(BUILD)/generated
BPF_FLAGS = -target bpf -mcpu=v3 -I. -idirafter /usr/include/$(shell $(CC) -print-multiarch)
SYMDB_LIBS := -ldw -lelf -lcapstone -ldeflate -lzstd -llzma -liberty -pthread
LIBS := -lbpf $(SYMDB_LIBS)

objects = $(patsubst %.c,$(BUILD)/%.o,$(1))
SYMDB_SOURCES := $(wildcard symdb/*/*.c symdb/*/*/*.c)
ATTACH_SOURCES := $(wildcard attach/*.c)
CLI_SOURCES := $(wildcard cli/*.c cli/*/*.c)
SOURCES := $(SYMDB_SOURCES) $(ATTACH_SOURCES) $(CLI_SOURCES)
HEADERS := $(wildcard bpf/*.h symdb/*.h symdb/*/*.h symdb/*/*/*.h attach/*.h cli/*.h cli/*/*.h)
SKELETON := $(BUILD)/generated/probe.skel.h

.PHONY: all help demo clean have-packages
.DELETE_ON_ERROR:

all: $(BUILD)/symtap ## build build/symtap

help: ## list the targets
	@sed -n 's/^\([a-z-]*\):.*## \(.*\)/\1\t\2/p' $(MAKEFILE_LIST) | expand -t 16

have-packages:
	@CC='$(CC)' CLANG='$(CLANG)' BPFTOOL='$(BPFTOOL)' .ci/packages check

$(BUILD)/layers.ok: .ci/layers $(SOURCES) $(HEADERS) bpf/probe.bpf.c
	@mkdir -p $(@D)
	@.ci/layers $(filter %.c %.h,$^)
	@touch $@

$(BUILD)/symtap: $(call objects,$(SOURCES)) | $(BUILD)/layers.ok
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/%.o: %.c | have-packages
	@mkdir -p $(@D)
	$(CC) $(DEFINES) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/probe.bpf.o: bpf/probe.bpf.c $(wildcard bpf/*.h) | have-packages
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -Wall -Wextra -O2 -g -fdebug-prefix-map=$(CURDIR)=. -c -o $@ $<

$(SKELETON): $(BUILD)/probe.bpf.o
	@mkdir -p $(@D)
	$(BPFTOOL) gen skeleton $< name probe_bpf > $@

$(BUILD)/attach/loader.o: $(SKELETON)

demo: ## install what the build needs, build, and trace a small program
	@.ci/packages install build
	@$(MAKE) -j$(CORES) all
	@CC='$(CC)' fixtures/server/demo.sh $(BUILD)

clean: ## remove what was built
	rm -rf $(BUILD)

include cli/package.mk
include tests/tests.mk

-include $(wildcard $(BUILD)/*/*.d $(BUILD)/*/*/*.d $(BUILD)/*/*/*/*.d)
