# make -C examples ring [MPICC=mpicc.mpich]
MPICC ?= mpicc

.PHONY: ring
ring: $(OUT)/ring
EXAMPLES += $(if $(shell command -v $(MPICC)),$(OUT)/ring)

$(OUT)/ring: ring/ring.c $(SETTINGS) $(OUT)/.mpi-settings
	$(MPICC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $<
