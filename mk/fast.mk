# The fast path beside the plain loops, on more cases than `make test` has time for.

FAST_CASES ?= 3000
AGREE := tests/fast/agree

$(BUILD)/$(AGREE): $(patsubst %,$(BUILD)/obj/%.o,$(AGREE) tests/support/same_bytes \
                       tests/support/varied_case) $(INTERNAL_LIB)
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBS) -o $@
