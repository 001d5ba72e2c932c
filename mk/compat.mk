# Agreement with what this tree cannot change: released programs, and other projects' results.

# Every released commit, oldest first.
RELEASES := 3a4b094

# mk/packaging.mk builds this environment, with today's package in it.
COMPAT_VENV = $(BUILD)/python/venv
COMPAT_ENV = REFOPS=$(abspath $(BUILD)/refops) PYTHON=$(abspath $(COMPAT_VENV))/bin/python

.PHONY: check-compat conformance
check-compat: all $(COMPAT_VENV)/has-refops ## programs written for each release run on today's refops
	@$(COMPAT_ENV) CC='$(CC)' bash tests/compat/releases.sh $(RELEASES)

# A folder that the user names is judged alone, and needs no Python.
conformance: $(BUILD)/refops $(if $(VECTORS),,$(COMPAT_VENV)/has-refops) ## judge ONNX's test data, or the folders under VECTORS
	@$(COMPAT_ENV) bash tests/compat/conformance.sh \
	    $(if $(VECTORS),"$(VECTORS)",--onnx $(wildcard ../shared/vectors))
