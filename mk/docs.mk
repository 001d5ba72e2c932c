# The manual's commands, run against an installed refops. docs/lessons/ has a check of its own.

CI_PACKAGES += python3

PAGES ?= README.md $(wildcard docs/*.md)
DOCS_PREFIX = $(abspath $(BUILD))/docs-prefix

.PHONY: check-docs
check-docs: $(BUILD)/demo/off-by-one $(BUILD)/plugins/opencl.so $(BUILD)/plugins/xnnpack.so
check-docs: all ## run the commands that the manual shows, and follow its links
	@$(MAKE) -s install PREFIX=$(DOCS_PREFIX) DESTDIR= >/dev/null
	@PATH="$(DOCS_PREFIX)/bin:$$PATH" LD_LIBRARY_PATH=$(DOCS_PREFIX)/lib \
	    PKG_CONFIG_PATH=$(DOCS_PREFIX)/lib/pkgconfig CMAKE_PREFIX_PATH=$(DOCS_PREFIX) MAKEFLAGS= \
	    python3 tests/docs/manual.py $(BUILD) $(PAGES)
