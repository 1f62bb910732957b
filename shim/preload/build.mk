# What `omptel run` preloads into every process of its command.

PRELOAD_SOURCES = $(sort $(wildcard shim/preload/*.c))
LIBRARIES += $(BUILD)/lib/libomptel-preload.so
TIDY_SOURCES += $(PRELOAD_SOURCES)

$(BUILD)/lib/libomptel-preload.so: $(PRELOAD_SOURCES) $(SHIM_INPUTS)
	$(LINK_LIBRARY) $(PRELOAD_SOURCES) $(SHIM_LDLIBS)
