# Every tests/unit/test_*.c is one Check program, and every tests/cli/test_*.sh one test of the command.

TEST_SOURCES := $(wildcard tests/unit/oracle/test_*.c tests/unit/test_*.c tests/backends/gpu/test_*.c)
TEST_PROGRAMS := $(TEST_SOURCES:%.c=$(BUILD)/%)
TEST_SCRIPTS := $(wildcard tests/cli/test_*.sh)
TEST_SUPPORT := $(BUILD)/obj/tests/support.a
TEST_LIBS = $(shell pkg-config --libs check) -lmpfr -lgmp

# Check's own macros do not pass these warnings.
$(BUILD)/obj/tests/%.o: FILE_CFLAGS += -Itests -Ibackends -Wno-conversion -Wno-pedantic

$(TEST_SUPPORT): $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard tests/support/*.c))
	@rm -f $@
	@$(AR) rcs $@ $^

$(TEST_PROGRAMS): $(BUILD)/%: $(BUILD)/obj/%.o $(TEST_SUPPORT) $(INTERNAL_LIB)
	@mkdir -p $(@D)
	$(LINK) $^ $(TEST_LIBS) $(LIBS) -o $@

.PHONY: test
test: all $(TEST_PROGRAMS) ## the unit, property and command tests
	$(if $(wildcard tests/test_*),$(error $(wildcard tests/test_*) would not run: move it to tests/unit or tests/cli))
	@REFOPS=$(abspath $(BUILD)/refops) tests/support/run.sh $(TEST_PROGRAMS) $(TEST_SCRIPTS)

$(BUILD)/tests/unit/oracle/sweep_f32: $(BUILD)/obj/tests/unit/oracle/sweep_f32.o $(TEST_SUPPORT) $(INTERNAL_LIB)
	@mkdir -p $(@D)
	$(LINK) $^ $(TEST_LIBS) $(LIBS) -o $@

STEP ?= 1
.PHONY: sweep-f32
sweep-f32: $(BUILD)/tests/unit/oracle/sweep_f32 ## the activations at every f32 (slow), or every STEP-th
	$< $(STEP)
