# One library for each kind of MPI that is found. `make MPICC=/path/to/mpicc` names the compiler
# wrappers to ask, and `make MPICC=` builds none.

# These are some 1,800 small functions that need no mpi.h, so they are compiled once, and lightly.
MPI_SHARED_SOURCES = shim/mpi/wrappers.c shim/mpi/wrappers_fortran.c
MPI_OBJECTS = $(MPI_SHARED_SOURCES:shim/mpi/%.c=$(BUILD)/.mpi-%.o)
MPI_SOURCES = $(filter-out $(MPI_SHARED_SOURCES),$(sort $(wildcard shim/mpi/*.c))) shim/preload/sanitizer.c
MPI_INPUTS = $(wildcard shim/mpi/*.h) shim/mpi/functions.def $(SHIM_INPUTS)
# exports.c takes the number of symbols from the older hash table, and writes to their pages.
MPI_LDFLAGS = -Wl,--hash-style=both -Wl,-z,separate-code

find_mpi = $(shell $(if $(filter-out undefined,$(origin MPICC)),MPICC=$(call quote,$(MPICC))) shim/mpi/find $(1) $(CC))
MPI_FLAGS_openmpi := $(call find_mpi,openmpi)
MPI_FLAGS_mpich := $(call find_mpi,mpich)
MPI_FLAGS_mpiabi := $(call find_mpi,mpiabi)
MPI_KINDS := $(foreach kind,openmpi mpich mpiabi,$(if $(MPI_FLAGS_$(kind)),$(kind)))

LIBRARIES += $(MPI_KINDS:%=$(BUILD)/lib/libomptel-%.so)
TIDY_SOURCES += $(if $(MPI_KINDS),$(MPI_SOURCES) $(MPI_SHARED_SOURCES))
TIDY_FLAGS += $(MPI_FLAGS_$(lastword $(MPI_KINDS)))

$(MPI_OBJECTS): $(BUILD)/.mpi-%.o: shim/mpi/%.c $(MPI_INPUTS)
	$(CC) $(SHIM_CFLAGS) -O1 -foptimize-sibling-calls -g1 $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

# An mpi.h that we have never seen may cause warnings, which must not stop the build.
$(MPI_KINDS:%=$(BUILD)/lib/libomptel-%.so): $(BUILD)/lib/libomptel-%.so: $(MPI_SOURCES) $(MPI_OBJECTS) \
		$(MPI_INPUTS) $(BUILD)/.%-settings | $(CORE_LIBRARY)
	$(LINK_LIBRARY) $(if $(CI),,-Wno-error) $(MPI_FLAGS_$*) $(MPI_SOURCES) $(MPI_OBJECTS) \
		$(CORE_LIBRARY) -Wl,-rpath,'$$ORIGIN' $(MPI_LDFLAGS) $(SHIM_LDLIBS)

$(MPI_KINDS:%=$(BUILD)/.%-settings): $(BUILD)/.%-settings: FORCE
	$(call record,$(MPI_FLAGS_$*))
