# The fast path beside the plain loops, on more cases and builds than `make test` has time for.

AGREE_OBJECTS := $(patsubst %,$(BUILD)/obj/tests/%.o,same_bytes/agree support/same_bytes support/varied_case)

# Its vectors are wider than the processor has, which takes the optimiser half a minute.
$(BUILD)/obj/tests/same_bytes/eight_lanes.o: FILE_CFLAGS += -O0 -Wno-psabi

$(BUILD)/tests/same_bytes/agree: $(AGREE_OBJECTS) $(INTERNAL_LIB)
$(BUILD)/tests/same_bytes/agree_eight_lanes: $(AGREE_OBJECTS) $(BUILD)/obj/tests/same_bytes/eight_lanes.o \
                                       $(INTERNAL_LIB)
$(BUILD)/tests/same_bytes/agree $(BUILD)/tests/same_bytes/agree_eight_lanes:
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBS) -o $@

.PHONY: check-fast check-threads
check-fast: $(BUILD)/tests/same_bytes/agree $(BUILD)/tests/same_bytes/agree_eight_lanes ## fast beside plain on 24,000 random cases, with NEON emulated and AVX-512's width
	+@bash tests/same_bytes/fast.sh $(BUILD)

check-threads: ## the threaded code under ThreadSanitizer, and a build without threads
	+@bash tests/same_bytes/threads.sh $(BUILD)
