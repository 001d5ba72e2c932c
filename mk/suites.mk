# The built-in suites: each line of golden/suites/NAME.txt becomes a C string.

SUITE_INCLUDES := $(patsubst golden/suites/%.txt,$(BUILD)/obj/suites/%.inc,$(wildcard golden/suites/*.txt))

$(BUILD)/obj/suites/%.inc: golden/suites/%.txt
	@mkdir -p $(@D)
	@sed -e 's/\#.*//' -e 's/[\\"]/\\&/g' -e 's/.*/"&\\n",/' $< >$@

$(BUILD)/obj/src/suite/load.o $(BUILD)/tidy/src/suite/load.c.ok: $(SUITE_INCLUDES)
$(BUILD)/obj/src/suite/load.o: FILE_CFLAGS += -I$(BUILD)/obj/suites
$(BUILD)/tidy/src/suite/load.c.ok: TIDY_FLAGS += -I$(BUILD)/obj/suites
