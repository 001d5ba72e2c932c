# The tests of the library and the command.

# ---- `make test`. Each test_*.c is one Check program, and each test_*.sh one test of the command.

TEST_PACKAGES += check libmpfr-dev pkg-config
CI_PACKAGES += locales

TEST_SOURCES := $(wildcard tests/unit/oracle/test_*.c tests/unit/test_*.c \
                           tests/backends/gpu/test_*.c)
TEST_PROGRAMS := $(TEST_SOURCES:%.c=$(BUILD)/%)
TEST_SCRIPTS := $(wildcard tests/cli/test_*.sh)
TEST_PLUGINS := $(BUILD)/tests/cli/faulty.so $(BUILD)/tests/cli/nested.so \
                $(BUILD)/tests/cli/several_faults.so $(BUILD)/tests/cli/padded_blocks.so
TEST_SUPPORT := $(BUILD)/obj/tests/support.a
TEST_LIBS = $(CHECK_LIBS) -lmpfr -lgmp
SWEEP := $(BUILD)/tests/unit/oracle/sweep_f32

# Check's own macros do not pass these warnings.
$(BUILD)/obj/tests/%.o: FILE_CFLAGS += -Itests -Ibackends -Wno-conversion -Wno-pedantic

$(TEST_SUPPORT): $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard tests/support/*.c))
	@rm -f $@
	@$(AR) rcs $@ $^

$(TEST_PROGRAMS) $(SWEEP): $(BUILD)/%: $(BUILD)/obj/%.o $(TEST_SUPPORT) $(INTERNAL_LIB)
	@mkdir -p $(@D)
	$(LINK) $^ $(TEST_LIBS) $(LIBS) -o $@

$(BUILD)/tests/cli/nested.so: $(BUILD)/librefops.a
$(TEST_PLUGINS): $(BUILD)/%.so: %.c $(PUBLIC_HEADERS)
	@mkdir -p $(@D)
	$(USER_CC) -shared -fPIC $(filter-out %.h,$^) $(LIBS) -o $@

$(BUILD)/tests/hostile_host: $(BUILD)/obj/tests/same_bytes/host.o $(BUILD)/librefops.a
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBS) -o $@

# A locale with a decimal comma, for tests/unit/test_case_line.c. That test is skipped without it.
$(BUILD)/locales/de_DE.UTF-8:
	@mkdir -p $(@D)
	@localedef -i de_DE -f UTF-8 $@ 2>/dev/null || true

test check-valgrind: $(BUILD)/locales/de_DE.UTF-8
test check-valgrind: export TEST_LOCALES = $(abspath $(BUILD)/locales)

.PHONY: test sweep-f32
test: $(TEST_PLUGINS) $(BUILD)/tests/hostile_host
test: all $(TEST_PROGRAMS) ## the unit, property and command tests
	$(if $(wildcard tests/test_*),$(error tests/test_* would not run: move to tests/unit or tests/cli))
	@REFOPS=$(abspath $(BUILD)/refops) tests/support/run.sh $(TEST_PROGRAMS) $(TEST_SCRIPTS)

STEP ?= 1
sweep-f32: $(SWEEP) ## the activations at every f32 (slow), or every STEP-th
	$< $(STEP)

# ---- The same tests under sanitizers and Valgrind.

CI_PACKAGES += valgrind

SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
VALGRIND := valgrind -q --error-exitcode=99 --leak-check=full --errors-for-leak-kinds=definite \
            --show-leak-kinds=definite

.PHONY: check-sanitizers check-valgrind
check-sanitizers: ## the tests under ASan and UBSan, at a third of their rounds
	@TEST_EFFORT=$${TEST_EFFORT:-33} $(MAKE) --no-print-directory BUILD=$(BUILD)/asan CFLAGS='$(SANITIZE)' test

# These two search spaces of a fixed size, which would take Valgrind minutes. ASan runs them.
SEARCHING_TESTS := $(addprefix $(BUILD)/tests/unit/,test_choices test_cover)

# In one process, or Valgrind would translate the same code again for each test.
check-valgrind: $(BUILD)/refops $(TEST_PROGRAMS) ## the Check tests, at fewer rounds, and the command under Valgrind
	@echo "skipped under Valgrind: $(notdir $(SEARCHING_TESTS))"
	@CK_FORK=no TEST_EFFORT=2 VALGRIND='$(VALGRIND)' RUNNER='$(VALGRIND)' REFOPS=$(abspath $<) \
	    tests/support/run.sh $(filter-out $(SEARCHING_TESTS),$(TEST_PROGRAMS)) tests/cli/valgrind.sh

# ---- Every compiler and architecture writes the bytes whose checksums golden/ stores.

CI_PACKAGES += clang

.PHONY: check-same-bytes checksums
check-same-bytes: ## gcc and clang, -O0 and -O3, x86-64 and AArch64 all write the stored bytes
	+@bash tests/same_bytes/compilers.sh $(BUILD)

checksums: $(BUILD)/refops ## rewrite golden/checksummed.sha256, once a result has been corrected
	@rm -rf $(BUILD)/checksummed
	$< golden --plain -o $(BUILD)/checksummed --suite golden/checksummed.txt >/dev/null
	bash tests/same_bytes/checksums.sh $(BUILD)/checksummed >golden/checksummed.sha256

# ---- The fast path beside the plain loops, on more cases and builds than `make test` has time for.

AGREE := $(BUILD)/tests/same_bytes/agree
AGREE_OBJECTS := $(addprefix $(BUILD)/obj/tests/,same_bytes/agree.o support/same_bytes.o \
                     support/varied_case.o support/varied_stages.o)

# Its vectors are wider than the processor has, which takes the optimiser half a minute.
$(BUILD)/obj/tests/same_bytes/eight_lanes.o: FILE_CFLAGS += -O0 -Wno-psabi

$(AGREE): $(AGREE_OBJECTS) $(INTERNAL_LIB)
$(AGREE)_eight_lanes: $(AGREE_OBJECTS) $(BUILD)/obj/tests/same_bytes/eight_lanes.o $(INTERNAL_LIB)
$(AGREE) $(AGREE)_eight_lanes:
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBS) -o $@

.PHONY: check-fast check-threads
check-fast: $(AGREE) $(AGREE)_eight_lanes ## fast beside plain on 24,000 random cases, with NEON emulated and AVX-512's width
	+@bash tests/same_bytes/fast.sh $(BUILD)

check-threads: ## the threaded code under ThreadSanitizer, and a build without threads
	+@bash tests/same_bytes/threads.sh $(BUILD)

# ---- Faulty kernels that the default suite must catch (docs/evidence/mutants.md).

MUTANT_KERNEL := $(patsubst %.c,$(BUILD)/obj/%.o, \
                     $(filter-out %/mutant.c %/allclose.c %/quantised.c,$(wildcard tests/mutants/*.c)))

$(BUILD)/tests/mutant: $(BUILD)/obj/tests/mutants/mutant.o $(MUTANT_KERNEL) $(BUILD)/librefops.a
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBS) -o $@

$(BUILD)/tests/quantised_mutant: $(BUILD)/obj/tests/mutants/quantised.o $(BUILD)/librefops.a
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBS) -o $@

$(BUILD)/tests/unit/test_causes: $(MUTANT_KERNEL)

$(BUILD)/tests/allclose: $(BUILD)/obj/tests/mutants/allclose.o $(MUTANT_KERNEL) $(INTERNAL_LIB)
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBS) -o $@

.PHONY: check-mutants mutants-table
check-mutants: $(BUILD)/tests/mutant $(BUILD)/tests/quantised_mutant ## the default suite catches every faulty kernel, and passes the honest one
	@bash -c '. tests/support/count.sh; tally tests/mutants/check.sh "$$0"; \
	    tally tests/mutants/quantised.sh "$$1"; finish' $(abspath $^)

mutants-table: $(BUILD)/tests/mutant $(BUILD)/tests/allclose ## the table of docs/evidence/mutants.md
	@tests/mutants/table.sh $(abspath $^)

# ---- Exported files in the tools that they are for (docs/reference/export.md).

CI_PACKAGES += g++ iverilog

.PHONY: check-export
check-export: $(BUILD)/refops ## exported headers in freestanding C, and hex files in a Verilog simulator
	@REFOPS=$(abspath $<) bash tests/cli/export_tools.sh

# ---- Fuzzing.

CI_PACKAGES += clang libclang-rt-dev

# Every tests/fuzz/fuzz_NAME.c is a libFuzzer target. tests/fuzz/seeds.sh makes the first inputs,
# and what a run finds stays in $(BUILD)/fuzz/NAME.corpus for the next. `make fuzz-NAME` runs one.
FUZZ_SECONDS ?= 600
FUZZ_CC ?= clang
FUZZ_FLAGS := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
FUZZ_DIR := $(BUILD)/fuzz
FUZZ_RUNS := $(patsubst tests/fuzz/fuzz_%.c,fuzz-%,$(wildcard tests/fuzz/fuzz_*.c))

.PHONY: fuzz fuzz-library $(FUZZ_RUNS)
fuzz: $(FUZZ_RUNS) ## run each libFuzzer target for FUZZ_SECONDS (600)

# With this instrumentation, optimising the vector kernels takes over a minute for each set.
$(BUILD)/obj/src/fast/kernels_%.o: FILE_CFLAGS += $(KERNEL_CFLAGS)

fuzz-library:
	@$(MAKE) --no-print-directory -s BUILD=$(FUZZ_DIR) CC=$(FUZZ_CC) KERNEL_CFLAGS=-O0 \
	    CFLAGS='$(FUZZ_FLAGS) -fsanitize=fuzzer-no-link' $(FUZZ_DIR)/obj/internal.a

$(FUZZ_DIR)/fuzz_%: tests/fuzz/fuzz_%.c fuzz-library
	@$(FUZZ_CC) -std=c11 $(PROJECT_CPPFLAGS) $(FUZZ_FLAGS) $(EXACT_FLAGS) -fsanitize=fuzzer $< \
	    $(FUZZ_DIR)/obj/internal.a $(LIBS) -o $@

$(FUZZ_RUNS): fuzz-%: $(FUZZ_DIR)/fuzz_% $(BUILD)/refops
	@tests/fuzz/seeds.sh $(BUILD)/refops $* $(FUZZ_DIR)/$*.corpus
	@$< -max_total_time=$(FUZZ_SECONDS) -timeout=20 -artifact_prefix=$(FUZZ_DIR)/$*- \
	    $(addprefix -dict=,$(wildcard tests/fuzz/$*.dict)) $(FUZZ_DIR)/$*.corpus \
	    2>$(FUZZ_DIR)/$*.log || { tail -n 60 $(FUZZ_DIR)/$*.log; exit 1; }
	@echo "fuzz_$*: no finding. $$(tail -n 1 $(FUZZ_DIR)/$*.log)"
