# The harness's build options, and the examples.

# FORK=0 builds without fork: `check` then always works as with --no-fork.
FORK ?= 1
# PLUGINS=0 builds the program without dlopen. The library never uses it.
PLUGINS ?= 1
PROJECT_CPPFLAGS += -DREFOPS_FORK=$(FORK) -DREFOPS_PLUGINS=$(PLUGINS)
$(BUILD)/refops: LIBS += $(if $(filter 1,$(PLUGINS)),-ldl)
