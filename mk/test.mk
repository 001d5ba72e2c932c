# Every tests/test_*.c is one Check program, and every tests/test_*.sh one test of the command.

TEST_SOURCES := $(wildcard tests/test_*.c)
TEST_PROGRAMS := $(TEST_SOURCES:%.c=$(BUILD)/%)
TEST_SCRIPTS := $(wildcard tests/test_*.sh)
TEST_SUPPORT := $(BUILD)/obj/tests/support.a
TEST_LIBS = $(shell pkg-config --libs check) -lmpfr -lgmp

# Check's own macros do not pass these warnings.
$(BUILD)/obj/tests/%.o: FILE_CFLAGS += -Itests -Wno-conversion -Wno-pedantic

$(TEST_SUPPORT): $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard tests/support/*.c))
	@rm -f $@
	@$(AR) rcs $@ $^

$(BUILD)/tests/test_%: $(BUILD)/obj/tests/test_%.o $(TEST_SUPPORT) $(INTERNAL_LIB)
	@mkdir -p $(@D)
	$(LINK) $^ $(TEST_LIBS) $(LIBS) -o $@

.PHONY: test
test: all $(TEST_PROGRAMS) ## the unit, property and command tests
	@REFOPS=$(abspath $(BUILD)/refops) tests/run.sh $(TEST_PROGRAMS) $(TEST_SCRIPTS)

$(BUILD)/tests/sweep_f32: $(BUILD)/obj/tests/sweep_f32.o $(TEST_SUPPORT) $(INTERNAL_LIB)
	@mkdir -p $(@D)
	$(LINK) $^ $(TEST_LIBS) $(LIBS) -o $@

STEP ?= 1
.PHONY: sweep-f32
sweep-f32: $(BUILD)/tests/sweep_f32 ## the activations at every f32 (slow), or every STEP-th
	$< $(STEP)
