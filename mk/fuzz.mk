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
