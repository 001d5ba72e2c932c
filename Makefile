# `make` builds build/refops and the libraries. `make help` lists the other targets.
# Each part of the project adds its own in mk/.

BUILD ?= build
CFLAGS ?= -O2 -g
VERSION := $(shell sed -n 's/^.define REFOPS_VERSION "\(.*\)"/\1/p' include/refops/types.h)
SONAME := librefops.so.0
OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)

# THREADS=0 builds without pthreads.
THREADS ?= 1
# WERROR=1 makes warnings errors, as CI does.
WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes \
            -Wmissing-prototypes -Wvla $(if $(filter 1,$(WERROR)),-Werror)

# These follow the user's CFLAGS, so that no flag changes a result.
EXACT_FLAGS := -fno-fast-math -ffp-contract=off
PROJECT_CPPFLAGS := -Iinclude -Isrc -D_POSIX_C_SOURCE=200809L -DREFOPS_THREADS=$(THREADS)
THREAD_FLAGS := $(if $(filter 1,$(THREADS)),-pthread)
ALL_CFLAGS = -std=c11 $(WARNINGS) $(PROJECT_CPPFLAGS) $(CPPFLAGS) $(CFLAGS) $(EXACT_FLAGS) \
             $(THREAD_FLAGS) -fPIC -fvisibility=hidden
LIBS = -lm $(THREAD_FLAGS) $(LDLIBS)
LINK = $(CC) $(CFLAGS) $(EXACT_FLAGS) $(LDFLAGS)

CLI_SOURCES := $(wildcard src/cli/*.c)
LIB_SOURCES := $(filter-out $(CLI_SOURCES),$(wildcard src/*/*.c))
CLI_OBJECTS := $(CLI_SOURCES:%.c=$(BUILD)/obj/%.o)
LIB_OBJECTS := $(LIB_SOURCES:%.c=$(BUILD)/obj/%.o)

# The program, the tests and the benchmarks link this archive, whose internal names are visible.
INTERNAL_LIB := $(BUILD)/obj/internal.a

.PHONY: all clean help
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/refops $(BUILD)/librefops.a $(BUILD)/librefops.so ## the program and both libraries

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(FILE_CFLAGS) -MMD -MP -c $< -o $@

$(INTERNAL_LIB): $(LIB_OBJECTS)
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/refops: $(CLI_OBJECTS) $(INTERNAL_LIB)
	$(LINK) $^ $(LIBS) -o $@

# One object whose only global names are refops_*, so that none can clash with the user's.
$(BUILD)/librefops.a: $(LIB_OBJECTS)
	@$(CC) -r -nostdlib $^ -o $(BUILD)/obj/refops.o
	$(OBJCOPY) --localize-hidden $(BUILD)/obj/refops.o
	@rm -f $@
	$(AR) rcs $@ $(BUILD)/obj/refops.o

$(BUILD)/librefops.so: $(LIB_OBJECTS)
	@$(LINK) -shared -Wl,-soname,$(SONAME) $^ $(LIBS) -o $(BUILD)/$(SONAME)
	ln -sf $(SONAME) $@

clean: ## remove what was built
	rm -rf $(BUILD)

help: ## this list
	@sed -n 's/^\([a-z][a-z0-9-]*\):.*## \(.*\)/\1|\2/p' Makefile mk/*.mk | sort | \
	    awk -F'|' '{ printf "  %-20s %s\n", $$1, $$2 }'

include $(sort $(wildcard mk/*.mk))
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
