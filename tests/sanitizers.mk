# Builds with sanitizers, each in a folder of its own under $(BUILD). Included by tests.mk.

# With a wide address space layout, a PIE may land where clang 14's runtimes expect nothing.
SANITIZED = $(MAKE) CC=$(CLANG) LDFLAGS=-no-pie UNPACKED=$(UNPACKED)
CHECKED := -O1 -g -fno-omit-frame-pointer -fno-sanitize-recover=all
# One build serves the fuzzers and the tests. An empty VEC ends at NULL + 0, which clang reports.
WITH_ASAN = $(SANITIZED) BUILD=$(BUILD)/asan \
	CFLAGS='$(CHECKED) -fsanitize=address,undefined -fno-sanitize=pointer-overflow \
	-fsanitize-coverage=inline-8bit-counters,pc-table'
WITH_TSAN = $(SANITIZED) BUILD=$(BUILD)/tsan CFLAGS='$(CHECKED) -fsanitize=thread'

FUZZERS := $(patsubst tests/fuzz/%.c,$(BUILD)/%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SHARED := $(filter-out tests/fuzz/fuzz_%,$(wildcard tests/fuzz/*.c))
FUZZ_SECONDS ?= 600

.PHONY: asan tsan fuzz fuzzers

asan: $(E2E_NEEDS) ## run the tests under ASan and UBSan; PYTEST_FLAGS picks some
	@.ci/packages install test
	@+$(WITH_ASAN) unit
	@+$(WITH_ASAN) e2e

tsan: $(E2E_NEEDS) ## index on many threads under TSan
	@.ci/packages install test
	@+$(WITH_TSAN) e2e E2E=tests/e2e/test_threads.py

fuzz: ## run each fuzzer for FUZZ_SECONDS, or briefly if that is 0; FUZZ='NAME...' picks some
	@.ci/packages install test
	@+$(WITH_ASAN) all fuzzers
	@PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=tests/e2e SYMTAP=$(BUILD)/asan/symtap \
		$(PYTHON) tests/fuzz/run.py --seconds $(FUZZ_SECONDS) $(BUILD)/asan $(FUZZ)

fuzzers: $(FUZZERS)

$(BUILD)/fuzz_index: override LDFLAGS += -Wl,--wrap=index_build
$(FUZZERS): $(BUILD)/%: $(BUILD)/tests/fuzz/%.o $(call objects,$(FUZZ_SHARED)) $(INTERNALS)
	$(call step,LD,$@)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -fsanitize=fuzzer -o $@ $^ $(call libs_of,yajl) $(LIBS)
