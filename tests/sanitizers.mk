# Builds with sanitizers, each in a folder of its own under $(BUILD). Included by tests.mk.

CHECKED := -O1 -g -fno-omit-frame-pointer -fno-sanitize-recover=all
# An empty VEC ends at NULL + 0, which clang would report.
FUZZ_CFLAGS := $(CHECKED) -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize=pointer-overflow
FUZZERS := $(patsubst tests/fuzz/%.c,$(BUILD)/%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SHARED := $(filter-out tests/fuzz/fuzz_%,$(wildcard tests/fuzz/*.c))
FUZZ_SECONDS ?= 600

.PHONY: fuzz fuzzers

fuzz: ## run each fuzzer for FUZZ_SECONDS, or briefly if that is 0; FUZZ='NAME...' picks some
	@.ci/packages install test
	@$(MAKE) -j$(CORES) all
	@$(MAKE) -j$(CORES) BUILD=$(BUILD)/fuzz CC=$(CLANG) CFLAGS='$(FUZZ_CFLAGS)' fuzzers
	@PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=tests/e2e $(PYTHON) tests/fuzz/run.py \
		--seconds $(FUZZ_SECONDS) $(BUILD)/symtap $(BUILD)/fuzz $(FUZZ)

fuzzers: $(FUZZERS)

$(BUILD)/fuzz_index: LDFLAGS += -Wl,--wrap=index_build
$(FUZZERS): $(BUILD)/%: $(BUILD)/tests/fuzz/%.o \
		$(call objects,$(FUZZ_SHARED) $(SYMDB_SOURCES) $(ATTACH_SOURCES))
	$(CC) $(CFLAGS) $(LDFLAGS) -fsanitize=fuzzer -o $@ $^ -lyajl $(LIBS)
