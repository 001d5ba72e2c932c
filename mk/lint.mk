# Formatting and static analysis of all C code, tests included.

CODE_FOLDERS = $(wildcard include src tests backends bench examples)
FORMATTED = $(shell find $(CODE_FOLDERS) -name '*.[ch]' -o -name '*.cu' -o -name '*.cuh' \
                -o -name '*.cl' -o -name '*.cpp' -o -name '*.hpp')
TIDIED = $(shell find $(CODE_FOLDERS) -name '*.c')

.PHONY: format lint lint-format
format: ## reformat the C code
	clang-format -i $(FORMATTED)

lint-format:
	@clang-format --dry-run --Werror $(FORMATTED)

# At its default of 225000 nodes a function, the path analyser alone takes a third of CI's time.
ANALYSER_BUDGET := -Xclang -analyzer-config -Xclang max-nodes=20000

# A file that needs more flags sets TIDY_FLAGS on its own $(BUILD)/tidy/FILE.ok.
$(BUILD)/tidy/%.ok: % .clang-tidy
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- -std=c11 $(PROJECT_CPPFLAGS) -Itests -Ibackends $(TIDY_FLAGS) \
	    $(ANALYSER_BUDGET) >$@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@

lint: lint-format $(TIDIED:%=$(BUILD)/tidy/%.ok) ## clang-format and clang-tidy
