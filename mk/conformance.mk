# Other projects' published results, kept outside this repository (docs/commands.md).

VECTORS ?= ../shared/vectors

.PHONY: conformance
conformance: $(BUILD)/refops ## judge every folder under VECTORS, if that exists
	@tests/conformance.sh $(BUILD)/refops "$(VECTORS)"
