# The MIOpen adapter, and the stand-in library that it is tested with (docs/opencl-miopen.md).

MIOPEN_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard backends/miopen/*.c) \
                      backends/common/staging.c)
MIOPEN_STAND_IN := $(BUILD)/miopen/libMIOpen.so.1
MIOPEN_TESTS := $(addprefix $(BUILD)/miopen/,test_rules test_failures test_saved_indices)

$(BUILD)/obj/backends/miopen/%.o $(BUILD)/obj/tests/backends/miopen/%.o: FILE_CFLAGS += -Ibackends

$(BUILD)/plugins/miopen.so: $(MIOPEN_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) -shared $^ -ldl -o $@

$(MIOPEN_STAND_IN): $(addprefix $(BUILD)/obj/tests/backends/miopen/,objects.o pool.o conv.o)
	@mkdir -p $(@D)
	$(LINK) -shared -Wl,-soname,$(@F) $^ -o $@

$(BUILD)/miopen/test_rules: $(BUILD)/obj/tests/backends/miopen/test_rules.o
$(BUILD)/miopen/test_failures: $(BUILD)/obj/tests/backends/miopen/test_failures.o
$(BUILD)/miopen/test_saved_indices: $(BUILD)/obj/tests/backends/opencl/test_saved_indices.o
$(MIOPEN_TESTS): $(BUILD)/obj/tests/support/main.o $(MIOPEN_OBJECTS) $(MIOPEN_STAND_IN) $(BUILD)/librefops.a
	$(LINK) $(filter %.o,$^) $(filter-out %.o,$^) $(shell pkg-config --libs check) -ldl $(LIBS) -o $@

.PHONY: miopen check-miopen-stand-in
miopen: $(BUILD)/plugins/miopen.so ## the MIOpen plug-in; building it needs no ROCm

check-miopen-stand-in: miopen $(BUILD)/refops $(MIOPEN_TESTS) ## run the MIOpen adapter against a stand-in library
	@BUILD=$(BUILD) bash tests/backends/miopen/check.sh
