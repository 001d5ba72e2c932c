# A locale with a decimal comma, for tests/unit/test_case_line.c. That test is skipped without it.

CI_PACKAGES += locales

$(BUILD)/locales/de_DE.UTF-8:
	@mkdir -p $(@D)
	@localedef -i de_DE -f UTF-8 $@ 2>/dev/null || true

test check-valgrind: $(BUILD)/locales/de_DE.UTF-8
test check-valgrind: export TEST_LOCALES = $(abspath $(BUILD)/locales)
