# What golden/ stores: folders that every release must open, and checksums of a large suite.

$(BUILD)/tests/hostile_host: $(BUILD)/obj/tests/same_bytes/host.o $(BUILD)/librefops.a
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBS) -o $@

test: $(BUILD)/tests/hostile_host

.PHONY: check-same-bytes checksums
check-same-bytes: ## gcc and clang, -O0 and -O3, x86-64 and AArch64 all write the stored bytes
	+@bash tests/same_bytes/compilers.sh $(BUILD)

checksums: $(BUILD)/refops ## rewrite golden/checksummed.sha256, once a result has been corrected
	@rm -rf $(BUILD)/checksummed
	$< golden --plain -o $(BUILD)/checksummed --suite golden/checksummed.txt >/dev/null
	bash tests/same_bytes/checksums.sh $(BUILD)/checksummed >golden/checksummed.sha256
