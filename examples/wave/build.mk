# make -C examples wave [MPICC=mpicc.mpich]
MPICC ?= mpicc

.PHONY: wave
wave: $(OUT)/wave
EXAMPLES += $(if $(shell command -v $(MPICC)),$(OUT)/wave)

$(OUT)/wave: CC_AND_MPI = OMPI_CC=$(call quote,$(CC)) MPICH_CC=$(call quote,$(CC)) $(MPICC)
$(OUT)/wave: wave/wave.c $(SETTINGS) $(OUT)/.mpi-settings
	$(CC_AND_MPI) $(CPPFLAGS) $(CFLAGS) $(OFFLOAD_FLAGS) $(OFFLOAD_LDFLAGS) $(LDFLAGS) -o $@ $<
