# Installing, and the source tarball (docs/install.md).

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
MANDIR ?= $(PREFIX)/share/man

CI_PACKAGES += cmake g++ git mandoc

# Through the environment, so that no folder's name needs quoting.
INSTALL_SETTINGS := DESTDIR BINDIR LIBDIR INCLUDEDIR MANDIR BUILD VERSION SONAME SHARED THREAD_FLAGS
$(foreach name,$(INSTALL_SETTINGS),$(eval install uninstall: export INSTALL_$(name) = $$($(name))))

.PHONY: install uninstall dist check-install
install: all ## install under PREFIX (/usr/local), staged in DESTDIR
	@sh packaging/install.sh install

uninstall: ## remove what `make install` put there
	@sh packaging/install.sh uninstall

dist: ## build/refops-VERSION.tar.gz, from the last commit
	@test -e .git || { echo "make dist needs a git checkout" >&2; exit 1; }
	@git diff --quiet HEAD || echo "note: the tarball leaves out uncommitted changes" >&2
	@mkdir -p $(BUILD)
	git archive --prefix=refops-$(VERSION)/ -o $(BUILD)/refops-$(VERSION).tar.gz HEAD

check-install: ## each way to get, build, install and link refops, tried in an empty folder
	@bash tests/packaging/install.sh
