# The oracle alone. Its tests are linked with nothing else of src/.

ORACLE_FOLDERS := core numeric elemwise conv pool chain convpool op verdict
ORACLE_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(ORACLE_FOLDERS:%=src/%/*.c)))
ORACLE_SUPPORT := $(patsubst %,$(BUILD)/obj/tests/support/%.o,main layer layer_text rational)
ORACLE_TESTS := $(patsubst tests/unit/oracle/%.c,$(BUILD)/tests/oracle/%, \
                    $(wildcard tests/unit/oracle/test_*.c))

$(ORACLE_TESTS): $(BUILD)/tests/oracle/%: $(BUILD)/obj/tests/unit/oracle/%.o $(ORACLE_SUPPORT) \
                                          $(ORACLE_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) $^ $(TEST_LIBS) -lm -o $@

.PHONY: check-oracle
check-oracle: $(ORACLE_TESTS) ## build and test only the plain loops and the verdict
	@tests/support/run.sh $^
