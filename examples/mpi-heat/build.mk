# make -C examples mpi-heat [MPIFC=mpif90.mpich]
MPIFC ?= mpif90

.PHONY: mpi-heat
mpi-heat: $(OUT)/mpi-heat
# A wrapper may be installed without the compiler that it calls.
EXAMPLES += $(if $(shell $(MPIFC) --version 2>/dev/null),$(OUT)/mpi-heat)

$(OUT)/mpi-heat: mpi-heat/mpi-heat.f90 $(OUT)/.mpifc-settings
	$(MPIFC) $(FFLAGS) $(LDFLAGS) -o $@ $<

$(OUT)/.mpifc-settings: FORCE
	$(call record,$(MPIFC) $(FFLAGS))
