# Benchmarks (docs/evidence/performance.md). The comparison with PyTorch is skipped if PYTHON lacks it.

PYTHON ?= python3
BENCH_FLAGS ?=

# The one file in which a * b + c is meant to be fused.
$(BUILD)/obj/bench/peak.o: FILE_CFLAGS += -O2 -ffp-contract=fast

$(BUILD)/bench/measure: $(patsubst %,$(BUILD)/obj/bench/%.o,measure peak) $(INTERNAL_LIB)
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBS) -o $@

# The Python package with this build's library, so that PYTHON needs nothing installed.
BENCH_PACKAGE := $(BUILD)/bench/python/refops

$(BENCH_PACKAGE)/librefops.so: $(BUILD)/librefops.so $(wildcard python/refops/*.py)
	@rm -rf $(@D) && mkdir -p $(@D)
	@cp $^ $(@D)

.PHONY: bench
bench: $(BENCH_PACKAGE)/librefops.so
bench: $(BUILD)/bench/measure $(BUILD)/refops ## verdicts and values beside PyTorch's float64
	@if $(PYTHON) -c 'import torch' 2>/dev/null; then \
	    PYTHONPATH=$(dir $(BENCH_PACKAGE)) $(PYTHON) -B bench/compare.py --build $(BUILD) $(BENCH_FLAGS); \
	else \
	    $(BUILD)/bench/measure; \
	    echo "skipped: the comparison with PyTorch, which $(PYTHON) lacks (pip install torch)"; \
	fi

.PHONY: bench-chains
bench-chains: $(BUILD)/bench/measure ## a verdict on a chain beside one on its convolution alone
	@$(PYTHON) -B bench/chains.py --build $(BUILD) $(BENCH_FLAGS)

.PHONY: bench-own-data
bench-own-data: $(BUILD)/python/frameworks/has-refops ## the own-data rule's false alarms and power (downloads two models)
	@$(PY)/frameworks/bin/python $(PIP_INSTALL) huggingface_hub safetensors scikit-image
	@OMP_NUM_THREADS=1 PYTHONPATH=python/tests/frameworks CC='$(CC)' \
	    $(PY)/frameworks/bin/python -B bench/own_data.py $(BENCH_FLAGS)

.PHONY: bench-integers
bench-integers: $(BUILD)/python/venv/has-refops ## i16, 4-bit filters and quantised functions, beside i8
	@$(PY)/venv/bin/python -B bench/integers.py

.PHONY: bench-low-precision
bench-low-precision: $(BUILD)/python/venv/has-refops ## fp8 beside f16, and integers with floats
	@$(PY)/venv/bin/python -B bench/low_precision.py
