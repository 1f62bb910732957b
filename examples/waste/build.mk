.PHONY: waste
waste: $(OUT)/waste $(OUT)/mended $(OUT)/halo
EXAMPLES += $(OUT)/waste $(OUT)/mended $(OUT)/halo

$(OUT)/waste $(OUT)/mended $(OUT)/halo: $(OUT)/%: waste/%.c $(SETTINGS)
	$(COMPILE_C) $<
