# The OpenCL pooling backend (docs/opencl-miopen.md).

CI_PACKAGES += ocl-icd-opencl-dev pocl-opencl-icd

OPENCL_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard backends/opencl/*.c) \
                      backends/common/staging.c) $(BUILD)/obj/backends/opencl/source.o
OPENCL_TESTS := $(BUILD)/opencl/test_tiling $(BUILD)/opencl/test_saved_indices

$(BUILD)/obj/backends/opencl/%.o $(BUILD)/obj/tests/backends/opencl/%.o: FILE_CFLAGS += -Ibackends

$(BUILD)/obj/backends/opencl/source.o: backends/opencl/arguments.h backends/opencl/pool.cl
	@mkdir -p $(@D)
	{ echo 'const char POOL_SOURCE[] = {'; cat $^ | od -An -v -td1 | sed 's/[0-9][0-9]*/&,/g'; \
	    echo '0};'; } | $(CC) -fPIC -fvisibility=hidden -x c -c - -o $@

$(BUILD)/plugins/opencl.so: $(OPENCL_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) -shared $^ -lOpenCL -o $@

$(OPENCL_TESTS): $(BUILD)/opencl/%: $(BUILD)/obj/tests/backends/opencl/%.o \
                     $(BUILD)/obj/tests/support/main.o $(OPENCL_OBJECTS) $(BUILD)/librefops.a
	@mkdir -p $(@D)
	$(LINK) $^ $(shell pkg-config --libs check) -lOpenCL $(LIBS) -o $@

.PHONY: opencl check-opencl
opencl: $(BUILD)/plugins/opencl.so ## the OpenCL plug-in

check-opencl: opencl $(BUILD)/refops $(OPENCL_TESTS) ## compare the OpenCL pooling with the oracle
	@BUILD=$(BUILD) bash tests/backends/opencl/check.sh
