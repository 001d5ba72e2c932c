# `refops check --exec`, and the file that serves it from a board (docs/guides/boards.md).

$(BUILD)/tests/target/faulty: tests/target/served.c tests/cli/faulty.c $(PUBLIC_HEADERS) \
                              $(BUILD)/obj/target/refops_target.o
	@mkdir -p $(@D)
	$(USER_CC) $(filter-out %.h,$^) $(LIBS) -o $@

test: $(BUILD)/tests/target/faulty
$(BUILD)/tests/unit/test_remote: $(BUILD)/obj/target/refops_target.o

$(BUILD)/tidy/examples/board/m55.c.ok: TIDY_FLAGS += --target=thumbv8.1m.main-none-eabihf -ffreestanding

CI_PACKAGES += clang lld qemu-system-arm

.PHONY: check-target
check-target: $(BUILD)/refops $(BUILD)/librefops.a ## an int8 kernel on an emulated Cortex-M55, right and with planted faults
	@REFOPS=$(abspath $<) bash tests/target/check.sh
