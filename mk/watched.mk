# The tests again, under tools that watch memory and undefined behaviour.

SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
VALGRIND := valgrind -q --error-exitcode=99 --leak-check=full --errors-for-leak-kinds=definite \
            --show-leak-kinds=definite

.PHONY: check-sanitizers check-valgrind
check-sanitizers: ## the tests under ASan and UBSan
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/asan CFLAGS='$(SANITIZE)' test

# In one process, or Valgrind would translate the same code again for each test.
check-valgrind: $(BUILD)/refops $(TEST_PROGRAMS) ## the Check tests, at fewer rounds, and the command under Valgrind
	@CK_FORK=no TEST_EFFORT=2 VALGRIND='$(VALGRIND)' RUNNER='$(VALGRIND)' REFOPS=$(abspath $<) \
	    tests/support/run.sh $(TEST_PROGRAMS) tests/cli/valgrind.sh
