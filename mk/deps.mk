# Debian packages. Other makefiles add what their checks need to CI_PACKAGES.

TEST_PACKAGES := check libmpfr-dev pkg-config
CI_PACKAGES += valgrind clang clang-format clang-tidy libclang-rt-dev

.PHONY: deps deps-all
deps: ## install what `make test` needs (Debian, Ubuntu)
	@scripts/install-packages.sh $(TEST_PACKAGES)

deps-all: ## install what all of CI needs
	@scripts/install-packages.sh $(TEST_PACKAGES) $(sort $(CI_PACKAGES))

# `make -j deps test` must install before it compiles.
ifneq ($(filter deps deps-all,$(MAKECMDGOALS)),)
.NOTPARALLEL:
endif
