# Read after examples/Makefile, whose settings it shares. `make gpu-check` does that.

OFFLOAD_FLAGS += --libomptarget-nvptx-bc-path=$(LLVM_LIB) $(if $(CUDA_HOME),--cuda-path=$(CUDA_HOME))
# For an AMD GPU those are not used.
OFFLOAD_FLAGS += -Wno-unused-command-line-argument

$(OUT)/workloads: ../e2e/cupti/testdata/workloads.c $(SETTINGS)
	$(COMPILE_C) $<
	$(CC) --version >$(OUT)/compiler.txt
	ln -sf $(LLVM_LIB)/libomp.so $(OUT)/libomp.so
