# Needs only a C compiler and make.

$(BUILD)/demo/off-by-one: DEMO_FLAGS := -DOFF_BY_ONE
$(BUILD)/demo/honest $(BUILD)/demo/off-by-one: examples/demo/kernel.c
	@mkdir -p $(@D)
	$(CC) -std=c11 $(WARNINGS) $(CFLAGS) $(DEMO_FLAGS) $(LDFLAGS) $< -o $@

.PHONY: demo
demo: $(BUILD)/refops $(BUILD)/demo/honest $(BUILD)/demo/off-by-one ## accept an honest kernel and reject a faulty one
	@sh examples/demo/run.sh $(BUILD)/refops $(BUILD)/demo
