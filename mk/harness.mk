# The harness's test plug-ins, and the examples.

# These see only the public headers and the library, as a user's code does.
USER_CC = $(CC) -std=c11 $(WARNINGS) -Iinclude -D_POSIX_C_SOURCE=200809L $(CPPFLAGS) $(CFLAGS) \
          $(LDFLAGS)
PUBLIC_HEADERS := include/refops.h $(wildcard include/refops/*.h)
MY_KERNELS := examples/my_kernels.c examples/my_kernels.h $(PUBLIC_HEADERS)

$(BUILD)/tests/cli/faulty.so: tests/cli/faulty.c $(PUBLIC_HEADERS)
$(BUILD)/tests/cli/nested.so: tests/cli/nested.c $(PUBLIC_HEADERS) $(BUILD)/librefops.a
$(BUILD)/examples/mine.so: examples/plugin.c $(MY_KERNELS)
$(BUILD)/tests/cli/faulty.so $(BUILD)/tests/cli/nested.so $(BUILD)/examples/mine.so:
	@mkdir -p $(@D)
	$(USER_CC) -shared -fPIC $(filter-out %.h,$^) $(LIBS) -o $@

test: $(BUILD)/tests/cli/faulty.so $(BUILD)/tests/cli/nested.so

$(BUILD)/examples/linked: examples/linked.c $(MY_KERNELS) $(BUILD)/librefops.a
	@mkdir -p $(@D)
	$(USER_CC) $(filter-out %.h,$^) $(LIBS) -o $@

$(BUILD)/examples/with_check: examples/with_check.c examples/plugin.c $(MY_KERNELS) \
                              $(BUILD)/librefops.a
	@mkdir -p $(@D)
	$(USER_CC) -Wno-conversion -Wno-pedantic $(filter-out %.h,$^) \
	    $(shell pkg-config --libs check) $(LIBS) -o $@

.PHONY: examples check-examples
examples: $(addprefix $(BUILD)/examples/,linked mine.so with_check) ## build the examples

check-examples: examples $(BUILD)/refops ## run the examples, and a build without fork and dlopen
	@REFOPS=$(abspath $(BUILD)/refops) CC='$(CC)' bash tests/packaging/examples.sh
