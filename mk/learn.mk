# `refops explain`'s page, the lessons and their checks (docs/explain.md).

CI_PACKAGES += gdb chromium chromium-driver python3-selenium fonts-dejavu-core

# Each line of the page's style and script becomes a C string. `?` is escaped against trigraphs.
PAGE_INCLUDES := $(BUILD)/obj/page/page.css.inc $(BUILD)/obj/page/page.js.inc

$(BUILD)/obj/page/%.inc: src/explain/%
	@mkdir -p $(@D)
	@sed -e 's/[\\"?]/\\&/g' -e 's/.*/"&\\n",/' $< >$@

$(BUILD)/obj/src/explain/page.o $(BUILD)/tidy/src/explain/page.c.ok: $(PAGE_INCLUDES)
$(BUILD)/obj/src/explain/page.o: FILE_CFLAGS += -I$(BUILD)/obj/page
$(BUILD)/tidy/src/explain/page.c.ok: TIDY_FLAGS += -I$(BUILD)/obj/page

LEARN_PROGRAM := $(BUILD)/learn/refops
GDB ?= gdb
# The one that Debian's python3-selenium is installed for.
BROWSER_PYTHON ?= /usr/bin/python3

.PHONY: learn learn-program check-lessons lessons check-page explain-picture

learn-program:
	@$(MAKE) --no-print-directory -s BUILD=$(BUILD)/learn CFLAGS='-O0 -g3' $(LEARN_PROGRAM)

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

explain-picture: $(BUILD)/refops ## redraw docs/explain.png
	$(BROWSER_PYTHON) tests/docs/picture.py $< docs/explain.png
