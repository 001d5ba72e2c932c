# Getting refops onto a machine.

# ---- Debian packages. Each makefile adds what it needs to TEST_PACKAGES or CI_PACKAGES.

.PHONY: deps deps-all
deps: ## install what `make test` needs (Debian, Ubuntu)
	@scripts/install-packages.sh $(TEST_PACKAGES)

deps-all: ## install what all of CI needs
	@scripts/install-packages.sh $(TEST_PACKAGES) $(sort $(CI_PACKAGES))

# `make -j deps test` must install before it compiles.
ifneq ($(filter deps deps-all,$(MAKECMDGOALS)),)
.NOTPARALLEL:
endif

# ---- Installing, and the source tarball (docs/reference/install.md).

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(PREFIX)/share/man

CI_PACKAGES += ccache cmake g++ git mandoc

# Through the environment, so that no folder's name needs quoting.
INSTALL_SETTINGS := DESTDIR BINDIR LIBDIR INCLUDEDIR DATADIR MANDIR BUILD VERSION SONAME SHARED \
                    THREAD_FLAGS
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

# ---- The Python package and its checks (docs/reference/python.md, docs/reference/frameworks.md). They need Python 3.11+.

PYTHON ?= python3
PY := $(BUILD)/python
PIP_INSTALL := -m pip install --quiet --disable-pip-version-check -c python/constraints.txt
PYTEST := -m pytest --quiet -p no:cacheprovider

# Without PyTorch, so that the package is tested without it.
$(PY)/venv/ready: python/constraints.txt
	@$(PYTHON) -m venv --clear $(@D)
	@$(@D)/bin/python $(PIP_INSTALL) --no-compile build setuptools ruff mypy types-gdb \
	    auditwheel patchelf pytest numpy cloudpickle onnx ml_dtypes safetensors
	@touch $@

# PyPI's PyTorch brings 5 GB of CUDA; conda-forge has one for the CPU alone.
$(PY)/frameworks/ready: python/constraints.txt
	@command -v micromamba >/dev/null || { echo "$(@D) needs micromamba on the PATH"; exit 1; }
	@rm -rf $(@D)
	@micromamba create --quiet --yes --no-pyc --prefix $(abspath $(@D)) --override-channels \
	    --channel conda-forge python=3.11 'pytorch=2.10.0=cpu_generic*' pip
	@$(@D)/bin/python $(PIP_INSTALL) --no-compile pytest numpy cloudpickle onnx onnxruntime \
	    ai-edge-litert
	@touch $@

# The tests run on what users get: a wheel, built from the source distribution.
$(PY)/dist/ready: $(PY)/venv/ready pyproject.toml setup.py MANIFEST.in Makefile \
                  $(wildcard python/refops/*.py python/refops/*/*.py) $(shell find src include golden/suites -type f)
	@rm -rf $(@D) python/refops.egg-info
	@MAKEFLAGS= $(PY)/venv/bin/python -m build --no-isolation --outdir $(@D) >$(PY)/dist.log 2>&1 || \
	    { cat $(PY)/dist.log; exit 1; }
	@touch $@

# auditwheel finds the oldest glibc that has all that the library uses, and names the wheel for it.
$(PY)/manylinux/ready: $(PY)/dist/ready
	@rm -rf $(@D)
	@PATH="$(abspath $(PY))/venv/bin:$$PATH" auditwheel repair --wheel-dir $(@D) $(PY)/dist/*.whl \
	    >$(PY)/manylinux.log 2>&1 || { cat $(PY)/manylinux.log; exit 1; }
	@touch $@

# Beside the frameworks' environment, since PyTorch behaves otherwise where it finds Triton.
$(PY)/triton/installed: $(PY)/frameworks/ready
	@rm -rf $(@D)
	@$(PY)/frameworks/bin/python $(PIP_INSTALL) --no-compile --no-deps --target $(@D) triton
	@touch $@

$(PY)/%/has-refops: $(PY)/%/ready $(PY)/dist/ready
	@$(@D)/bin/python $(PIP_INSTALL) --force-reinstall --no-deps $(PY)/dist/*.whl
	@touch $@

.PHONY: wheel manylinux lint-python check-python check-pip check-frameworks check-triton check-resnet18
wheel: $(PY)/dist/ready ## the Python wheel and source distribution, in build/python/dist

manylinux: $(PY)/manylinux/ready ## a wheel for other machines and PyPI, in build/python/manylinux

lint-python: $(PY)/venv/ready ## ruff on all Python code, and mypy on its source
	@$(PY)/venv/bin/ruff check --quiet
	@$(PY)/venv/bin/ruff format --check --quiet
	@$(PY)/venv/bin/mypy --no-error-summary

check-python: $(PY)/venv/has-refops ## test the Python package
	@CC='$(CC)' $(PY)/venv/bin/python $(PYTEST) python/tests

check-pip: $(PY)/manylinux/ready ## pip install from a checkout, an sdist, the manylinux wheel and a git URL
	@MAKEFLAGS= PYTHON='$(PYTHON)' bash tests/packaging/pip.sh $(abspath $(PY))

check-frameworks: $(PY)/frameworks/has-refops ## judge PyTorch, ONNX Runtime and LiteRT (needs micromamba)
	@$(PY)/frameworks/bin/python $(PYTEST) python/tests/frameworks
	@PATH="$(abspath $(PY)/frameworks/bin):$$PATH" python3 tests/docs/manual.py --pytorch $(BUILD) $(PAGES)

check-triton: $(PY)/frameworks/has-refops $(PY)/triton/installed ## the Triton example and faults in it, interpreted
	@TRITON_INTERPRET=1 OMP_NUM_THREADS=1 PYTHONPATH=$(abspath $(PY))/triton \
	    $(PY)/frameworks/bin/python $(PYTEST) examples/triton python/tests/with_triton

check-resnet18: $(PY)/frameworks/has-refops ## judge a pretrained ResNet-18 (downloads its weights)
	@$(PY)/frameworks/bin/python $(PIP_INSTALL) huggingface_hub safetensors scikit-image
	@$(PY)/frameworks/bin/python python/tests/frameworks/resnet18.py
