# The tool that NVTX, Kokkos and ROCTx report to. It needs none of their headers.

ANNOTATIONS_SOURCES = $(sort $(wildcard shim/annotations/*.c))
LIBRARIES += $(BUILD)/lib/libomptel-annotations.so
TIDY_SOURCES += $(ANNOTATIONS_SOURCES)

$(BUILD)/lib/libomptel-annotations.so: $(ANNOTATIONS_SOURCES) $(wildcard shim/annotations/*.h) $(SHIM_INPUTS)
	$(LINK_LIBRARY) $(ANNOTATIONS_SOURCES) $(SHIM_LDLIBS)
