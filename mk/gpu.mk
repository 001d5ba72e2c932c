# The CUDA and HIP kernels, the same kernels on the CPU shim, and the cuDNN adapter (docs/reference/gpu.md).
# A toolkit that is missing turns its checks into stated skips.

CI_PACKAGES += g++ hipcc

NVCC ?= $(firstword $(shell command -v nvcc) $(wildcard /usr/local/cuda/bin/nvcc))
CUDA_HOME ?= $(if $(NVCC),$(abspath $(dir $(realpath $(shell command -v $(NVCC))))..))
HIPCC ?= $(firstword $(shell command -v hipcc) $(wildcard /opt/rocm/bin/hipcc))
ROCM_HOME ?= $(if $(HIPCC),$(abspath $(dir $(realpath $(shell command -v $(HIPCC))))..))

# The first card's architecture, if there is a card.
CUDA_FOUND := $(if $(wildcard /dev/nvidiactl /dev/dxg),$(shell nvidia-smi --query-gpu=compute_cap \
    --format=csv,noheader 2>/dev/null | sed -n '1s/^\([0-9]*\)\.\([0-9]\)$$/sm_\1\2/p'))
HIP_FOUND := $(if $(wildcard /dev/kfd),$(shell PATH=$$PATH:/opt/rocm/bin rocminfo 2>/dev/null | \
    grep -o -m 1 'gfx[0-9a-f]*'))
CUDA_ARCH ?= $(or $(CUDA_FOUND),sm_90)
HIP_ARCHS ?= $(or $(HIP_FOUND),gfx90a gfx1030)

# cuDNN is in the toolkit, in the system's folders, or in a Python wheel nvidia-cudnn-*.
SYSTEM_CUDNN := /usr/include/cudnn.h /usr/include/*-linux-gnu/cudnn.h /usr/local/include/cudnn.h
CUDNN_WHEEL = $(shell python3 -c \
    'import nvidia.cudnn as wheel; print(next(iter(wheel.__path__)))' 2>/dev/null)
ifeq ($(origin CUDNN_HOME),undefined)
CUDNN_HOME := $(if $(NVCC),$(if $(wildcard $(CUDA_HOME)/include/cudnn.h $(SYSTEM_CUDNN)),$\
    $(CUDA_HOME),$(or $(CUDNN_WHEEL),$(CUDA_HOME))))
endif
HAVE_CUDNN := $(if $(NVCC),$(wildcard $(CUDNN_HOME)/include/cudnn.h $(SYSTEM_CUDNN)))
HAVE_OPENCL := $(wildcard /usr/include/CL/cl.h /usr/local/include/CL/cl.h)

GPU_OBJ := $(BUILD)/obj/backends/gpu
GPU_TEST_OBJ := $(BUILD)/obj/tests/backends/gpu
GPU_TESTS := $(BUILD)/tests/backends/gpu
GPU_KERNELS := conv pool convpool
GPU_HEADERS := $(wildcard backends/gpu/*.h backends/gpu/*.cuh backends/common/*.h include/refops/*.h)
GPU_INCLUDES := -Iinclude -Ibackends
GPU_STAGING := $(BUILD)/obj/backends/common/staging.o
GPU_SHARED := $(addprefix $(GPU_OBJ)/,backend.o per_group.o problem.o) $(GPU_STAGING) \
              $(BUILD)/librefops.a
GPU_LINK = $(CFLAGS) $(LDFLAGS) -shared -Wl,--exclude-libs,ALL
GPU_WERROR := $(filter -Werror,$(WARNINGS))

# ---- The CPU shim.

SHIM_CXXFLAGS = -std=c++20 -Wall -Wextra -Wshadow -Werror=switch $(GPU_WERROR) $(GPU_INCLUDES) \
                $(CPPFLAGS) $(CFLAGS) -fno-fast-math -fPIC -fvisibility=hidden -MMD -MP

$(GPU_OBJ)/host/%.o: backends/gpu/%.cu
	@mkdir -p $(@D)
	$(CXX) $(SHIM_CXXFLAGS) -x c++ -c $< -o $@

$(GPU_OBJ)/shim.o $(GPU_TEST_OBJ)/shim_test.o: $(BUILD)/obj/%.o: %.cpp
	@mkdir -p $(@D)
	$(CXX) $(SHIM_CXXFLAGS) -Itests -c $< -o $@

$(BUILD)/plugins/gpu-host.so: $(GPU_KERNELS:%=$(GPU_OBJ)/host/%.o) $(GPU_OBJ)/shim.o $(GPU_SHARED)
	@mkdir -p $(@D)
	$(CXX) $(GPU_LINK) $^ $(LIBS) -o $@

$(GPU_TESTS)/shim_test: $(GPU_TEST_OBJ)/shim_test.o $(GPU_OBJ)/shim.o $(GPU_STAGING) \
                              $(BUILD)/obj/tests/support/main.o
	@mkdir -p $(@D)
	$(CXX) $(CFLAGS) $(LDFLAGS) $^ $(CHECK_LIBS) $(LIBS) -o $@

# ---- CUDA and cuDNN. Debian's toolkit lies in /usr, which must not be named to the compiler.

CUDA_INCLUDES = $(patsubst %,-isystem %/include,$(filter-out /usr,$(CUDNN_HOME) $(CUDA_HOME)))
CUDA_LIBS = -L$(CUDA_HOME)/lib64 -L$(CUDA_HOME)/lib -lcudart_static -lstdc++ -ldl -lrt -pthread
CUDNN_LIBS = $(foreach folder,$(wildcard $(CUDNN_HOME)/lib64 $(CUDNN_HOME)/lib), \
                 -L$(folder) -Xlinker -rpath -Xlinker $(folder)) -l:libcudnn.so.9
CUDNN_OBJECTS := $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard backends/cudnn/*.c)) \
                 $(GPU_OBJ)/runtime.o $(GPU_OBJ)/problem.o $(GPU_STAGING)
CUDA_C_FILES := backends/gpu/runtime.c \
                $(wildcard backends/cudnn/*.c tests/backends/gpu/*_stand_in.c)

$(CUDA_C_FILES:%.c=$(BUILD)/obj/%.o): FILE_CFLAGS += $(CUDA_INCLUDES)

$(GPU_OBJ)/$(CUDA_ARCH)/%.o: backends/gpu/%.cu $(GPU_HEADERS)
	@mkdir -p $(@D)
	$(NVCC) -std=c++17 -O2 -lineinfo -arch=$(CUDA_ARCH) $(GPU_INCLUDES) \
	    $(if $(GPU_WERROR),-Werror all-warnings) -Xcompiler -fPIC,-fvisibility=hidden -c $< -o $@

$(BUILD)/plugins/cuda.so: $(GPU_KERNELS:%=$(GPU_OBJ)/$(CUDA_ARCH)/%.o) $(GPU_OBJ)/runtime.o \
                           $(GPU_SHARED)
	@mkdir -p $(@D)
	$(CC) $(GPU_LINK) $^ $(CUDA_LIBS) $(LIBS) -o $@

$(BUILD)/plugins/cudnn.so: $(CUDNN_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(GPU_LINK) $^ $(CUDNN_LIBS) $(CUDA_LIBS) $(LIBS) -o $@

# The stand-ins' hidden definitions win over the real library's, which serves the rest.
$(GPU_TESTS)/cudnn-stand-in.so: $(CUDNN_OBJECTS) $(GPU_TEST_OBJ)/cuda_stand_in.o \
                                      $(GPU_TEST_OBJ)/cudnn_stand_in.o $(BUILD)/librefops.a
	@mkdir -p $(@D)
	$(CC) $(GPU_LINK) $^ $(CUDNN_LIBS) $(LIBS) -o $@

# ---- HIP. Without HIP_PLATFORM, hipcc may hand the job to nvcc.

HIP_OBJ := $(GPU_OBJ)/hip$(subst $() ,,$(HIP_ARCHS:%=-%))
HIP_INCLUDES = $(patsubst %,-isystem %/include,$(filter-out /usr,$(ROCM_HOME)))

$(HIP_OBJ)/%.o: backends/gpu/%.cu $(GPU_HEADERS)
	@mkdir -p $(@D)
	HIP_PLATFORM=amd $(HIPCC) -std=c++17 -O2 $(HIP_ARCHS:%=--offload-arch=%) $(GPU_INCLUDES) \
	    -Wall $(GPU_WERROR) -fPIC -c $< -o $@

$(GPU_OBJ)/hip_runtime.o: backends/gpu/runtime.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -Ibackends $(HIP_INCLUDES) -D__HIP_PLATFORM_AMD__ -MMD -MP -c $< -o $@

$(BUILD)/plugins/hip.so: $(GPU_KERNELS:%=$(HIP_OBJ)/%.o) $(GPU_OBJ)/hip_runtime.o $(GPU_SHARED)
	@mkdir -p $(@D)
	$(CC) $(GPU_LINK) $^ -L$(ROCM_HOME)/lib -Wl,-rpath,$(ROCM_HOME)/lib -lamdhip64 -lstdc++ \
	    $(LIBS) -o $@

# ---- Tests and the benchmark.

$(GPU_TESTS)/test_staging: $(GPU_STAGING)
$(GPU_TESTS)/test_problem: $(GPU_OBJ)/problem.o $(GPU_OBJ)/per_group.o

$(BUILD)/bench/gpu $(GPU_TESTS)/saved_index: $(BUILD)/%: $(BUILD)/obj/%.o $(GPU_STAGING) \
                                                   $(BUILD)/librefops.a
	@mkdir -p $(@D)
	$(LINK) $^ -ldl $(LIBS) -o $@

CUDA_PLUGINS := $(if $(NVCC),$(BUILD)/plugins/cuda.so) $(if $(HAVE_CUDNN),$(BUILD)/plugins/cudnn.so)
GPU_CHECK = BUILD=$(BUILD) HAVE_NVCC=$(if $(NVCC),1) HAVE_CUDNN=$(if $(HAVE_CUDNN),1) \
            HAVE_HIPCC=$(if $(HIPCC),1) HAVE_OPENCL=$(if $(HAVE_OPENCL),1) \
            HAVE_ASAN=$(findstring address,$(filter -fsanitize=%,$(CFLAGS))) \
            CUDNN_HOME=$(CUDNN_HOME) ROCM_HOME=$(ROCM_HOME) PATH="$$PATH:$(CUDA_HOME)/bin" \
            bash tests/backends/gpu/check.sh

.PHONY: check-gpu-host check-cudnn-stand-in check-cuda check-rocm bench-cuda

# Time on a card is short, so these build on every processor unless -j says otherwise. The benchmark
# must not share the card with the check.
ifeq ($(MAKELEVEL)$(filter-out check-cuda check-rocm bench-cuda,$(or $(MAKECMDGOALS),all)),0)
MAKEFLAGS += -j$(shell nproc)
endif
bench-cuda: | $(filter check-cuda,$(MAKECMDGOALS))

check-gpu-host check-cuda check-rocm: $(GPU_TESTS)/saved_index

check-gpu-host: $(BUILD)/refops $(BUILD)/plugins/gpu-host.so $(GPU_TESTS)/shim_test ## the GPU kernels, run on the CPU
	@$(GPU_CHECK) host

check-cudnn-stand-in: $(BUILD)/refops $(if $(HAVE_CUDNN),$(GPU_TESTS)/cudnn-stand-in.so $(BUILD)/plugins/gpu-host.so $(BUILD)/bench/gpu) ## the cuDNN adapter and the benchmark, without a device
	@$(GPU_CHECK) stand-in

check-cuda: $(BUILD)/refops $(CUDA_PLUGINS) ## our kernels and cuDNN on an NVIDIA card
	@$(GPU_CHECK) cuda

check-rocm: $(BUILD)/refops miopen $(if $(HAVE_OPENCL),opencl) $(if $(HIPCC),$(BUILD)/plugins/hip.so) ## our kernels, OpenCL and MIOpen on an AMD card
	@$(GPU_CHECK) rocm

bench-cuda: $(BUILD)/bench/gpu $(CUDA_PLUGINS) ## our kernels beside cuDNN and a device copy
	@$(GPU_CHECK) bench

# clang-tidy cannot read these files without their headers.
ifneq ($(HAVE_CUDNN),)
$(CUDA_C_FILES:%=$(BUILD)/tidy/%.ok): TIDY_FLAGS += $(CUDA_INCLUDES)
else
$(CUDA_C_FILES:%=$(BUILD)/tidy/%.ok): $(BUILD)/tidy/%.ok:
	@echo "skipped: clang-tidy on $*: no CUDA toolkit with cuDNN"
endif
