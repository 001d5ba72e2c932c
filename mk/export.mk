CI_PACKAGES += g++ iverilog

.PHONY: check-export
check-export: $(BUILD)/refops ## exported headers in freestanding C, and hex files in a Verilog simulator
	@REFOPS=$(abspath $<) bash tests/cli/export_tools.sh
