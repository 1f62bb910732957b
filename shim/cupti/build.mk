# libomptel-cupti.so needs CUPTI's and CUDA's headers, and links to neither.

CUDA_ROOTS = $(CUDA_HOME) $(CUDA_PATH) /usr/local/cuda /usr
# One or more folders. A toolkit may keep cupti.h and cuda.h apart.
CUPTI_INCLUDE ?= $(patsubst %/cupti_activity.h,%,$(firstword $(wildcard $(foreach root,$(CUDA_ROOTS),\
	$(root)/extras/CUPTI/include/cupti_activity.h $(root)/include/cupti_activity.h))))

ifneq ($(strip $(CUPTI_INCLUDE)),)
CUPTI_FOLDERS = $(CUPTI_INCLUDE) $(patsubst %/extras/CUPTI/include,%/include,\
	$(filter %/extras/CUPTI/include,$(CUPTI_INCLUDE:/=)))
CUPTI_FLAGS = $(addprefix -isystem ,$(filter-out /usr/include,$(CUPTI_FOLDERS)))
CUPTI_SOURCES = $(filter-out %/probe.c,$(sort $(wildcard shim/cupti/*.c)))
CUPTI_PROBE_SOURCES = shim/cupti/probe.c shim/cupti/session.c
CUPTI_INPUTS = $(wildcard shim/cupti/*.h) $(SHIM_INPUTS) $(BUILD)/.cupti-settings

LIBRARIES += $(BUILD)/lib/libomptel-cupti.so $(BUILD)/lib/omptel-cupti-probe
TIDY_SOURCES += $(wildcard shim/cupti/*.c)
TIDY_FLAGS += $(CUPTI_FLAGS)

$(BUILD)/lib/libomptel-cupti.so: $(CUPTI_SOURCES) $(CUPTI_INPUTS)
	$(LINK_LIBRARY) $(CUPTI_SOURCES) $(CUPTI_FLAGS) $(SHIM_LDLIBS)

$(BUILD)/lib/omptel-cupti-probe: $(CUPTI_PROBE_SOURCES) $(CUPTI_INPUTS)
	$(CC) $(SHIM_CFLAGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $(CUPTI_PROBE_SOURCES) $(CUPTI_FLAGS) $(SHIM_LDLIBS)

$(BUILD)/.cupti-settings: FORCE
	$(call record,$(CUPTI_FLAGS))
endif

.PHONY: test-gpu gpu-check
GPU ?= native
GPU_CHECK = $(BUILD)/gpu-check
GPU_CHECK_FROM_EXAMPLES = $(if $(filter /%,$(BUILD)),,../)$(GPU_CHECK)
GPU_HERE = $(wildcard /dev/kfd /dev/nvidiactl /dev/dxg)
# Of the compilers for an AMD GPU, ROCm's has a runtime that traces devices.
ROCM_PATH ?= /opt/rocm
FOR_AMD = $(filter gfx%,$(GPU))$(if $(filter native,$(GPU)),$(wildcard /dev/kfd))
GPU_CC ?= $(if $(FOR_AMD),$(wildcard $(ROCM_PATH)/llvm/bin/clang))

test-gpu: ## The same as gpu-check, but fail if there is no GPU here
	@[ -n "$(GPU_HERE)" ] || { echo "test-gpu needs an NVIDIA or AMD GPU, and there is none here" >&2; exit 1; }
	@$(MAKE) --no-print-directory gpu-check

gpu-check: ## Check the device's spans on this GPU, or build the check for another: GPU=sm_90, gfx90a
	@[ -n "$(GPU_HERE)" ] || [ "$(GPU)" != native ] || \
		{ echo "There is no GPU here. To build the check for another host, name its GPU: GPU=sm_90 or GPU=gfx90a." >&2; exit 1; }
	@$(MAKE) --no-print-directory build
	$(MAKE) --no-print-directory -C examples -f Makefile -f ../e2e/cupti/gpu.mk GPU=$(GPU) $(addprefix CC=,$(GPU_CC)) \
		OUT=$(GPU_CHECK_FROM_EXAMPLES) CFLAGS='-O2 -gline-tables-only' jacobi $(GPU_CHECK_FROM_EXAMPLES)/workloads
	CGO_ENABLED=0 $(GO) test -c -o $(GPU_CHECK)/check ./e2e/cupti
	install e2e/cupti/gpu-check $(GPU_CHECK)/run
	@$(if $(GPU_HERE),$(GPU_CHECK)/run,echo "There is no GPU here. Copy $(BUILD)/ to a host that has one, and run $(GPU_CHECK)/run.")
