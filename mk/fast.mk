# The fast path beside the plain loops, on more cases and builds than `make test` has time for.

AGREE_OBJECTS := $(patsubst %,$(BUILD)/obj/tests/%.o,fast/agree support/same_bytes support/varied_case)

# Its vectors are wider than the processor has, which takes the optimiser half a minute.
$(BUILD)/obj/tests/fast/eight_lanes.o: FILE_CFLAGS += -O0 -Wno-psabi

$(BUILD)/tests/fast/agree: $(AGREE_OBJECTS) $(INTERNAL_LIB)
$(BUILD)/tests/fast/agree_eight_lanes: $(AGREE_OBJECTS) $(BUILD)/obj/tests/fast/eight_lanes.o \
                                       $(INTERNAL_LIB)
$(BUILD)/tests/fast/agree $(BUILD)/tests/fast/agree_eight_lanes:
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBS) -o $@

.PHONY: check-fast check-threads
check-fast: $(BUILD)/tests/fast/agree $(BUILD)/tests/fast/agree_eight_lanes ## fast beside plain on 24,000 random cases, with NEON emulated and AVX-512's width
	+@bash tests/fast/check.sh $(BUILD)

check-threads: ## the threaded code under ThreadSanitizer, and a build without threads
	+@bash tests/fast/threads.sh $(BUILD)
