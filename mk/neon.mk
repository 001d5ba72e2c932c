# The NEON backend (docs/neon.md). On AArch64 it is built and run as it is. Elsewhere each target
# runs again with the cross compiler, in $(BUILD)/aarch64, and its programs run under emulation.

NEON_TARGETS := neon check-neon bench-neon
.PHONY: $(NEON_TARGETS)
neon: ## the NEON backend: a plug-in, and a program that checks it
check-neon: ## compare the NEON backend with the oracle; emulated unless this is AArch64
bench-neon: ## time each NEON algorithm against the scalar fallback; needs AArch64

NEON_TIDY := $(addprefix $(BUILD)/tidy/,backends/neon/%.ok tests/backends/neon/%.ok)
NEON_DOT_FLAGS := -march=armv8.2-a+dotprod
$(NEON_TIDY): TIDY_FLAGS += --target=aarch64-linux-gnu $(NEON_DOT_FLAGS)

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
	    echo "skipped: $@ needs $(NEON_CC) (Debian: gcc-aarch64-linux-gnu)"; \
	    echo "0 passed, 0 failed, 1 skipped"; \
	fi

else

NEON_SOURCES := $(filter-out %/main.c,$(wildcard backends/neon/*.c))
NEON_OBJECTS := $(NEON_SOURCES:%.c=$(BUILD)/obj/%.o)
NEON_OBJDUMP ?= $(shell $(CC) -print-prog-name=objdump)

$(addprefix $(BUILD)/obj/,backends/neon/%.o tests/backends/neon/%.o): FILE_CFLAGS += -Ibackends
$(BUILD)/obj/bench/neon.o: FILE_CFLAGS += -Ibackends
$(BUILD)/obj/backends/neon/conv_i8_dot.o: FILE_CFLAGS += $(NEON_DOT_FLAGS)

$(BUILD)/neon/neon.so: $(NEON_OBJECTS)
	@mkdir -p $(@D)
	$(LINK) -shared $^ $(LIBS) -pthread -o $@

$(BUILD)/neon/check: $(BUILD)/obj/backends/neon/main.o
$(BUILD)/neon/dispatch: $(BUILD)/obj/tests/backends/neon/dispatch.o
$(BUILD)/neon/bench: $(BUILD)/obj/bench/neon.o
$(addprefix $(BUILD)/neon/,check dispatch bench): $(NEON_OBJECTS) $(BUILD)/librefops.a
	@mkdir -p $(@D)
	$(LINK) $(filter %.o,$^) $(BUILD)/librefops.a $(LIBS) -pthread -o $@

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

bench-neon: $(BUILD)/neon/bench
	@if [ -z '$(NEON_EMULATOR)' ]; then $<; else \
	    echo "skipped: times under emulation mean nothing; run this on an AArch64 machine"; fi

endif
