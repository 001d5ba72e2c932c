# What teaches refops, and the checks that keep it true.

# ---- The demo. It needs only a C compiler and make.

$(BUILD)/demo/off-by-one: DEMO_FLAGS := -DOFF_BY_ONE
$(BUILD)/demo/honest $(BUILD)/demo/off-by-one: examples/demo/kernel.c
	@mkdir -p $(@D)
	$(CC) -std=c11 $(WARNINGS) $(CFLAGS) $(DEMO_FLAGS) $(LDFLAGS) $< -o $@

.PHONY: demo
demo: $(BUILD)/refops $(BUILD)/demo/honest $(BUILD)/demo/off-by-one ## accept an honest kernel and reject a faulty one
	@sh examples/demo/run.sh $(BUILD)/refops $(BUILD)/demo

# ---- The examples.

MY_KERNELS := examples/my_kernels.c examples/my_kernels.h $(PUBLIC_HEADERS)

$(BUILD)/examples/mine.so: examples/plugin.c $(MY_KERNELS)
	@mkdir -p $(@D)
	$(USER_CC) -shared -fPIC $(filter-out %.h,$^) $(LIBS) -o $@

LESSON_PLUGINS := examples/im2col.so examples/winograd.so

$(addprefix $(BUILD)/,$(LESSON_PLUGINS)): $(BUILD)/%.so: %.c $(PUBLIC_HEADERS)
	@mkdir -p $(@D)
	$(USER_CC) -shared -fPIC $< -o $@

$(BUILD)/examples/linked: examples/linked.c $(MY_KERNELS) $(BUILD)/librefops.a
	@mkdir -p $(@D)
	$(USER_CC) $(filter-out %.h,$^) $(LIBS) -o $@

$(BUILD)/examples/with_check: examples/with_check.c examples/plugin.c $(MY_KERNELS) \
                              $(BUILD)/librefops.a
	@mkdir -p $(@D)
	$(USER_CC) -Wno-conversion -Wno-pedantic $(filter-out %.h,$^) $(CHECK_LIBS) $(LIBS) -o $@

.PHONY: examples check-examples
examples: $(addprefix $(BUILD)/examples/,linked mine.so with_check) ## build the examples
examples: $(addprefix $(BUILD)/,$(LESSON_PLUGINS))

check-examples: examples $(BUILD)/refops ## run the examples, and a build without fork and dlopen
	@REFOPS=$(abspath $(BUILD)/refops) CC='$(CC)' bash tests/packaging/examples.sh

# ---- The manual's commands, run against an installed refops.

CI_PACKAGES += python3

PAGES ?= README.md $(filter-out docs/lessons/%,$(wildcard docs/*.md docs/*/*.md))
DOCS_PREFIX = $(abspath $(BUILD))/docs-prefix

.PHONY: check-docs
check-docs: $(BUILD)/demo/honest $(BUILD)/demo/off-by-one
check-docs: $(BUILD)/plugins/opencl.so $(BUILD)/plugins/xnnpack.so
check-docs: all ## run the commands that the manual shows, and follow its links
	@$(MAKE) -s install PREFIX=$(DOCS_PREFIX) DESTDIR= >/dev/null
	@PATH="$(DOCS_PREFIX)/bin:$$PATH" LD_LIBRARY_PATH=$(DOCS_PREFIX)/lib \
	    PKG_CONFIG_PATH=$(DOCS_PREFIX)/lib/pkgconfig CMAKE_PREFIX_PATH=$(DOCS_PREFIX) MAKEFLAGS= \
	    python3 tests/docs/manual.py $(BUILD) $(PAGES)

# ---- `refops explain`'s page, the lessons and their checks (docs/reference/explain.md).

CI_PACKAGES += gdb chromium chromium-driver python3-selenium fonts-dejavu-core

LEARN_PROGRAM := $(BUILD)/learn/refops
GDB ?= gdb
# The one that Debian's python3-selenium is installed for.
BROWSER_PYTHON ?= /usr/bin/python3

.PHONY: learn learn-program check-lessons lessons check-page explain-picture

learn-program:
	@$(MAKE) --no-print-directory -s BUILD=$(BUILD)/learn CFLAGS='-O0 -g3' $(LEARN_PROGRAM) \
	    $(addprefix $(BUILD)/learn/,$(LESSON_PLUGINS))

learn: export LESSON ?= convolution
learn: export CASE ?=
learn: learn-program ## step through a plain loop in gdb; LESSON=pooling, or CASE='conv ...'
	@command -v $(GDB) >/dev/null || { echo "make learn needs gdb (Debian: gdb)"; exit 1; }
	@$(GDB) -q -x learn/gdbinit $(GDBFLAGS) $(LEARN_PROGRAM)

check-lessons: learn-program ## gdb and refops print what the transcripts in docs/ show
	@python3 tests/docs/transcripts.py $(BUILD)

lessons: learn-program ## rewrite those transcripts from what is printed now
	@python3 tests/docs/transcripts.py $(BUILD) --update

check-page: $(BUILD)/refops ## explain --html in headless Chromium
	@$(BROWSER_PYTHON) tests/docs/page.py $<

explain-picture: $(BUILD)/refops ## redraw docs/reference/explain.png
	$(BROWSER_PYTHON) tests/docs/picture.py $< docs/reference/explain.png
