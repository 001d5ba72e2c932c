# Formatting and static analysis of all C code, tests included.

CI_PACKAGES += clang clang-format clang-tidy python3

CODE := $(shell find $(wildcard include src target tests backends bench examples) -type f)
FORMATTED := $(filter %.c %.h %.cu %.cuh %.cl %.cpp %.hpp,$(CODE))
TIDIED := $(filter %.c %.cu %.cpp,$(CODE))

.PHONY: format lint lint-format lint-layers
format: ## reformat the C code
	clang-format -i $(FORMATTED)

lint-format:
	@clang-format --dry-run --Werror $(FORMATTED)

lint-layers: $(LIB_OBJECTS) $(CLI_OBJECTS)
	@python3 scripts/check_layers.py docs/maintainers/architecture.md $(BUILD)/obj

# A file that needs more flags adds to TIDY_FLAGS on its own $(BUILD)/tidy/FILE.ok.
TIDY_COMPILE = $(TIDY_LANGUAGE) -Itests -Ibackends -I$(EMBEDDED) $(TIDY_FLAGS)
$(EMBEDDERS:%=$(BUILD)/tidy/%.ok): $(EMBEDDED_FILES)

# At its default of 225000 nodes a function, the path analyser alone takes a third of CI's time.
$(BUILD)/tidy/%.c.ok: TIDY_LANGUAGE := -std=c11 $(PROJECT_CPPFLAGS) \
                                       -Xclang -analyzer-config -Xclang max-nodes=20000

# The GPU kernels are read as the shim's C++. The path analyser would spend minutes on their
# instantiations, which ASan runs anyway.
$(BUILD)/tidy/%.cu.ok $(BUILD)/tidy/%.cpp.ok: TIDY_LANGUAGE := -x c++ -std=c++20 -Iinclude
$(BUILD)/tidy/%.cu.ok: TIDY_OPTIONS := '--checks=-clang-analyzer-*'

# clang-tidy writes no dependency file, so clang lists the headers that a file is tidied again for.
$(BUILD)/tidy/%.ok: % .clang-tidy mk/lint.mk
	@mkdir -p $(@D)
	@clang $(TIDY_COMPILE) -D__clang_analyzer__ -MM -MP -MT '$$(BUILD)/tidy/$*.ok' -MF $(@:.ok=.d) $<
	@clang-tidy --quiet $(TIDY_OPTIONS) $< -- $(TIDY_COMPILE) >$@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@

lint: lint-format lint-layers $(TIDIED:%=$(BUILD)/tidy/%.ok) ## clang-format, clang-tidy, and the layers of src/
