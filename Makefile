# `make` builds build/refops and the libraries. `make help` lists the other targets.
# Those are in mk/, one file to a topic.

BUILD ?= build
CFLAGS ?= -O2 -g
VERSION := $(shell sed -n 's/^.define REFOPS_VERSION "\(.*\)"/\1/p' include/refops/types.h)
# No release breaks a program, so the soname never changes.
SONAME := librefops.so.0
SHARED_FILE := librefops.so.$(VERSION)

# 0 builds without: pthreads; fork, so that `check` always works as with --no-fork; the program's
# dlopen, which the library never uses; the shared library.
THREADS ?= 1
FORK ?= 1
PLUGINS ?= 1
SHARED ?= 1
$(foreach switch,THREADS FORK PLUGINS SHARED, \
    $(if $(filter 0 1,$($(switch))),,$(error $(switch) must be 0 or 1, not '$($(switch))')))

# A later flag cannot undo these. Most make the linker add start-up code, which would change the
# arithmetic of every program that loads the library. numeric/float_state.h refuses what is left.
INEXACT_FLAGS := -ffast-math -funsafe-math-optimizations -ffp-model=fast -ffp-model=aggressive \
                 -mdaz-ftz -mpc32 -mpc64 -mpc80 -fsingle-precision-constant
exact = $(patsubst -Ofast,-O3,$(filter-out $(INEXACT_FLAGS),$(1)))
$(foreach name,CC CPPFLAGS CFLAGS LDFLAGS,$(if $(filter -Ofast $(INEXACT_FLAGS),$($(name))), \
    $(eval override $(name) := $$(call exact,$$($(name))))))

TARGET_FLAGS = $(filter -m32 -m64 -mabi=% -m%-endian --target=% --sysroot=% -B%,$(CFLAGS))
OBJCOPY ?= $(shell $(CC) $(TARGET_FLAGS) -print-prog-name=objcopy)

# WERROR=1 makes warnings errors, as CI does. A switch that misses an enumerator is always an error,
# so that a new operator, dtype or function does not compile until each such switch knows it.
WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes \
            -Wmissing-prototypes -Wvla -Werror=switch $(if $(filter 1,$(WERROR)),-Werror)

# These follow the user's CFLAGS, so that no flag changes a result. Link-time optimisation would
# compile the static library again under its user's flags, and keep its internal names global.
EXACT_FLAGS := -fno-fast-math -ffp-contract=off -fno-lto
PROJECT_CPPFLAGS := -Iinclude -Isrc -D_POSIX_C_SOURCE=200809L -D_FILE_OFFSET_BITS=64 \
                    -DREFOPS_THREADS=$(THREADS) -DREFOPS_FORK=$(FORK) -DREFOPS_PLUGINS=$(PLUGINS)
THREAD_FLAGS := $(if $(filter 1,$(THREADS)),-pthread)
ALL_CFLAGS = -std=c11 $(WARNINGS) $(PROJECT_CPPFLAGS) $(CPPFLAGS) $(CFLAGS) $(EXACT_FLAGS) \
             $(THREAD_FLAGS) -fPIC -fvisibility=hidden
LIBS = -lm $(THREAD_FLAGS) $(LDLIBS)
LINK = $(CC) $(CFLAGS) $(LDFLAGS) $(EXACT_FLAGS)

# Examples and test plug-ins see only the public headers and the library, as a user's code does.
USER_CC = $(CC) -std=c11 $(WARNINGS) -Iinclude -D_POSIX_C_SOURCE=200809L $(CPPFLAGS) $(CFLAGS) \
          $(LDFLAGS)
PUBLIC_HEADERS := include/refops.h $(wildcard include/refops/*.h)
CHECK_LIBS = $(shell pkg-config --libs check)

CLI_SOURCES := $(wildcard src/cli/*.c)
LIB_SOURCES := $(filter-out $(CLI_SOURCES),$(wildcard src/*/*.c))
CLI_OBJECTS := $(CLI_SOURCES:%.c=$(BUILD)/obj/%.o)
LIB_OBJECTS := $(LIB_SOURCES:%.c=$(BUILD)/obj/%.o)

# The program, the tests and the benchmarks link this archive, whose internal names are visible.
INTERNAL_LIB := $(BUILD)/obj/internal.a

.PHONY: all clean help
.DELETE_ON_ERROR:
.SECONDARY:

LIBRARIES := $(BUILD)/librefops.a $(if $(filter 1,$(SHARED)),$(BUILD)/librefops.so)
all: $(BUILD)/refops $(LIBRARIES) ## the program and both libraries

# Other settings rebuild everything; but `make install` alone installs what was built.
SETTINGS := $(strip $(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) $(LDLIBS) $(THREADS)$(FORK)$(PLUGINS))
SETTINGS_FILE := $(BUILD)/obj/settings
ifneq ($(MAKECMDGOALS),install)
ifneq ($(shell cat $(SETTINGS_FILE) 2>/dev/null),$(SETTINGS))
.PHONY: $(wildcard $(SETTINGS_FILE))
endif
endif

$(SETTINGS_FILE):
	@mkdir -p $(@D)
	@printf '%s\n' '$(subst ','\'',$(SETTINGS))' >$@

# -MT names the object by $(BUILD), so its headers count however that folder is spelt.
$(BUILD)/obj/%.o: %.c $(SETTINGS_FILE)
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(FILE_CFLAGS) -MMD -MP -MT '$$(BUILD)/obj/$*.o' -c $< -o $@

$(BUILD)/obj/backends/%.o $(BUILD)/obj/bench/%.o: FILE_CFLAGS += -Ibackends

# The built-in suites, and the style and script of `explain --html`, are compiled in: each line
# becomes a C string. `?` is escaped against trigraphs.
EMBEDDED := $(BUILD)/obj/embedded
EMBEDDED_FILES := $(EMBEDDED)/page.css.inc $(EMBEDDED)/page.js.inc \
                  $(patsubst golden/suites/%.txt,$(EMBEDDED)/%.inc,$(wildcard golden/suites/*.txt))
EMBEDDERS := src/explain/page.c src/suite/load.c
TO_C_STRINGS := -e 's/[\\"?]/\\&/g' -e 's/.*/"&\\n",/'

$(EMBEDDED)/%.inc: src/explain/%
	@mkdir -p $(@D)
	@sed $(TO_C_STRINGS) $< >$@

$(EMBEDDED)/%.inc: golden/suites/%.txt
	@mkdir -p $(@D)
	@sed -e 's/\#.*//' $(TO_C_STRINGS) $< >$@

$(EMBEDDERS:%.c=$(BUILD)/obj/%.o): $(EMBEDDED_FILES)
$(EMBEDDERS:%.c=$(BUILD)/obj/%.o): FILE_CFLAGS += -I$(EMBEDDED)

$(INTERNAL_LIB): $(LIB_OBJECTS)
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/refops: $(CLI_OBJECTS) $(INTERNAL_LIB)
	$(LINK) $^ $(LIBS) $(if $(filter 1,$(PLUGINS)),-ldl) -o $@

# One object whose only global names are refops_*, so that none can clash with the user's.
$(BUILD)/librefops.a: $(LIB_OBJECTS)
	@$(CC) $(TARGET_FLAGS) -r -nostdlib $^ -o $(BUILD)/obj/refops.o
	$(OBJCOPY) --localize-hidden $(BUILD)/obj/refops.o
	@rm -f $@
	$(AR) rcs $@ $(BUILD)/obj/refops.o

$(BUILD)/librefops.so: $(LIB_OBJECTS) src/api/exports.map
	@$(filter-out -static -static-pie -pie -no-pie,$(LINK)) -shared -Wl,-soname,$(SONAME) \
	    -Wl,--version-script=src/api/exports.map $(LIB_OBJECTS) $(LIBS) -o $(BUILD)/$(SHARED_FILE)
	@ln -sf $(SHARED_FILE) $(BUILD)/$(SONAME)
	ln -sf $(SONAME) $@

clean: ## remove what was built
	rm -rf $(BUILD)

help: ## this list
	@sed -n 's/^\([a-z][a-z0-9-]*\):.*## \(.*\)/\1|\2/p' Makefile mk/*.mk | sort | \
	    awk -F'|' '{ printf "  %-20s %s\n", $$1, $$2 }'

include $(sort $(wildcard mk/*.mk))
-include $(shell find $(BUILD)/obj $(BUILD)/tidy -name '*.d' 2>/dev/null)
