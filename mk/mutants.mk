# Faulty kernels that the default suite must catch (docs/mutants.md).

MUTANT_KERNEL := $(patsubst %.c,$(BUILD)/obj/%.o,$(filter-out %/mutant.c %/allclose.c,$(wildcard tests/mutants/*.c)))

$(BUILD)/obj/tests/mutants/%.o: FILE_CFLAGS += -Ibackends

$(BUILD)/tests/mutant: $(BUILD)/obj/tests/mutants/mutant.o $(MUTANT_KERNEL) $(BUILD)/librefops.a
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBS) -o $@

$(BUILD)/tests/allclose: $(BUILD)/obj/tests/mutants/allclose.o $(MUTANT_KERNEL) $(INTERNAL_LIB)
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBS) -o $@

.PHONY: check-mutants mutants-table
check-mutants: $(BUILD)/tests/mutant ## the default suite catches every faulty kernel, and passes the honest one
	@tests/mutants/check.sh $(abspath $<)

mutants-table: $(BUILD)/tests/mutant $(BUILD)/tests/allclose ## the table of docs/mutants.md
	@tests/mutants/table.sh $(abspath $^)
