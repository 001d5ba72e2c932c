# The backends that a C compiler builds, and their checks. CUDA and HIP are in gpu.mk.

# ---- oneDNN and XNNPACK as backends: the outside test of the intervals (docs/evidence/peers.md).

CI_PACKAGES += libdnnl-dev libxnnpack-dev libcpuinfo-dev libpthreadpool-dev

PEER_PLUGINS := $(BUILD)/plugins/onednn.so $(BUILD)/plugins/xnnpack.so

$(BUILD)/plugins/onednn.so: $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard backends/onednn/*.c))
$(BUILD)/plugins/onednn.so: PEER_LIBS := -ldnnl
$(BUILD)/plugins/xnnpack.so: $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard backends/xnnpack/*.c))
$(BUILD)/plugins/xnnpack.so: PEER_LIBS := -lXNNPACK -lcpuinfo
$(PEER_PLUGINS): $(BUILD)/obj/backends/common/staging.o
	@mkdir -p $(@D)
	$(LINK) -shared $^ $(PEER_LIBS) -lm -o $@

.PHONY: peers check-peers
peers: $(PEER_PLUGINS) ## the oneDNN and XNNPACK plug-ins

check-peers: peers $(BUILD)/refops ## compare oneDNN and XNNPACK with the oracle
	@BUILD=$(BUILD) bash tests/backends/peers/check.sh

# ---- The OpenCL pooling backend (docs/reference/opencl-miopen.md).

CI_PACKAGES += ocl-icd-opencl-dev pocl-opencl-icd mesa-opencl-icd oclgrind

OPENCL_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard backends/opencl/*.c) \
                      backends/common/staging.c) $(BUILD)/obj/backends/opencl/source.o
OPENCL_TESTS := $(addprefix $(BUILD)/opencl/,test_tiling test_saved_indices test_group_limit)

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
	$(LINK) $^ $(CHECK_LIBS) -lOpenCL -ldl $(LIBS) -o $@

.PHONY: opencl check-opencl check-opencl-all
opencl: $(BUILD)/plugins/opencl.so ## the OpenCL plug-in

check-opencl: opencl $(BUILD)/refops $(OPENCL_TESTS) ## compare the OpenCL pooling with the oracle
	@BUILD=$(BUILD) bash tests/backends/opencl/check.sh

check-opencl-all: check-opencl ## the same, and then under Mesa's rusticl and Oclgrind
	@BUILD=$(BUILD) bash tests/backends/opencl/others.sh

# ---- The MIOpen adapter, and the stand-in library that it is tested with (docs/reference/opencl-miopen.md).

MIOPEN_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard backends/miopen/*.c) \
                      backends/common/staging.c)
MIOPEN_STAND_IN := $(BUILD)/miopen/libMIOpen.so.1
MIOPEN_TESTS := $(addprefix $(BUILD)/miopen/,test_failures test_saved_indices)

$(BUILD)/plugins/miopen.so: $(MIOPEN_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) -shared $^ -ldl -o $@

$(MIOPEN_STAND_IN): $(addprefix $(BUILD)/obj/tests/backends/miopen/,objects.o pool.o conv.o)
	@mkdir -p $(@D)
	$(LINK) -shared -Wl,-soname,$(@F) $^ -o $@

$(BUILD)/miopen/test_failures: $(BUILD)/obj/tests/backends/miopen/test_failures.o
$(BUILD)/miopen/test_saved_indices: $(BUILD)/obj/tests/backends/opencl/test_saved_indices.o
$(MIOPEN_TESTS): $(BUILD)/obj/tests/support/main.o $(MIOPEN_OBJECTS) $(MIOPEN_STAND_IN) \
                 $(BUILD)/librefops.a
	$(LINK) $(filter %.o,$^) $(filter-out %.o,$^) $(CHECK_LIBS) -ldl $(LIBS) -o $@

.PHONY: miopen check-miopen-stand-in
miopen: $(BUILD)/plugins/miopen.so ## the MIOpen plug-in; building it needs no ROCm

check-miopen-stand-in: miopen $(BUILD)/refops $(MIOPEN_TESTS) ## run the MIOpen adapter against a stand-in library
	@BUILD=$(BUILD) bash tests/backends/miopen/check.sh

# ---- The NEON backend (docs/reference/neon.md).

# On AArch64 it is built and run as it is. Elsewhere each target runs again with the cross compiler,
# in $(BUILD)/aarch64, and its programs run under emulation.
NEON_TARGETS := neon check-neon bench-neon estimate-neon
.PHONY: $(NEON_TARGETS)
neon: ## the NEON backend: a plug-in, and a program that checks it
check-neon: ## compare the NEON backend with the oracle; emulated unless this is AArch64
bench-neon: ## time each NEON algorithm against the scalar fallback; needs AArch64
estimate-neon: ## llvm-mca's cycles for the NEON inner loops, beside scalar ones

NEON_DOT_FLAGS := -march=armv8.2-a+dotprod
$(BUILD)/tidy/backends/neon/%.ok $(BUILD)/tidy/tests/backends/neon/%.ok: \
    TIDY_FLAGS += --target=aarch64-linux-gnu $(NEON_DOT_FLAGS)

ifneq ($(shell uname -m),aarch64)
CI_PACKAGES += gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
NEON_EMULATOR ?= qemu-aarch64 -L /usr/aarch64-linux-gnu
endif

ifeq ($(filter aarch64-%,$(shell $(CC) -dumpmachine)),)

NEON_CC ?= aarch64-linux-gnu-gcc
$(NEON_TARGETS):
	@if command -v $(NEON_CC) >/dev/null; then \
	    $(MAKE) --no-print-directory BUILD=$(BUILD)/aarch64 CC=$(NEON_CC) $@; \
	else \
	    bash -c '. tests/support/count.sh; skip "$$0"; finish' \
	        "$@ needs $(NEON_CC) (Debian: gcc-aarch64-linux-gnu)"; \
	fi

else

NEON_SOURCES := $(filter-out %/main.c,$(wildcard backends/neon/*.c))
NEON_OBJECTS := $(NEON_SOURCES:%.c=$(BUILD)/obj/%.o)
NEON_OBJDUMP ?= $(shell $(CC) -print-prog-name=objdump)

$(BUILD)/obj/backends/neon/conv_i8_dot.o: FILE_CFLAGS += $(NEON_DOT_FLAGS)

$(BUILD)/neon/neon.so: $(NEON_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) -shared $^ $(LIBS) -pthread -o $@

$(BUILD)/neon/check: $(BUILD)/obj/backends/neon/main.o
$(BUILD)/neon/dispatch: $(BUILD)/obj/tests/backends/neon/dispatch.o
$(BUILD)/neon/bench: $(BUILD)/obj/bench/neon.o
$(addprefix $(BUILD)/neon/,check dispatch bench): $(NEON_OBJECTS) $(BUILD)/librefops.a
	@mkdir -p $(@D)
	$(LINK) $(filter %.o,$^) $(BUILD)/librefops.a $(LIBS) -ldl -pthread -o $@

NEON_FAULTY := pool_kernels pool requantise
$(BUILD)/neon/planted/%.c: backends/neon/%.c tests/backends/neon/faults.sed
	@mkdir -p $(@D)
	sed -f tests/backends/neon/faults.sed $< >$@
	@! cmp -s $< $@ || { echo "tests/backends/neon/faults.sed no longer changes $<"; exit 1; }

$(BUILD)/neon/faulty: $(NEON_FAULTY:%=$(BUILD)/neon/planted/%.c) $(BUILD)/obj/backends/neon/main.o \
        $(filter-out $(NEON_FAULTY:%=$(BUILD)/obj/backends/neon/%.o),$(NEON_OBJECTS)) \
        $(BUILD)/librefops.a
	$(LINK) -Iinclude -Ibackends -Ibackends/neon $^ $(LIBS) -pthread -o $@

neon: $(BUILD)/neon/neon.so $(BUILD)/neon/check

check-neon: neon $(addprefix $(BUILD)/neon/,dispatch bench faulty)
	@NEON=$(abspath $(BUILD)/neon) EMULATOR='$(NEON_EMULATOR)' OBJDUMP=$(NEON_OBJDUMP) \
	    bash tests/backends/neon/check.sh

$(BUILD)/obj/bench/neon_scalar.o: FILE_CFLAGS += -fno-tree-vectorize
estimate-neon: $(NEON_OBJECTS) $(BUILD)/obj/bench/neon_scalar.o
	@OBJDUMP=$(NEON_OBJDUMP) bash bench/neon_cycles.sh $^

bench-neon: $(BUILD)/neon/bench
	@if [ -z '$(NEON_EMULATOR)' ]; then $<; else \
	    echo "skipped: times under emulation mean nothing; run this on an AArch64 machine"; fi

endif
