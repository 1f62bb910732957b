package main

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/omptel/omptel/config"
	"github.com/omptel/omptel/launch/preload"
	"github.com/omptel/omptel/launch/untraced"
)

// librariesToPreload gives the library that leads libomptarget to its runtime, and the one for
// the command's MPI. What is missing here is named at the end, by the process that needed it.
func librariesToPreload(folder string, programs commandPrograms, launch config.Launch) (libraries []string) {
	helper := filepath.Join(folder, preload.Helper)
	if _, err := os.Stat(helper); err == nil {
		libraries = append(libraries, helper)
	}
	if mpi, linked := firstOf(programs, preload.Linked); linked {
		if library, err := mpi.Library(folder); err == nil {
			libraries = append(libraries, library)
		}
	} else if _, isOpenMP := firstOf(programs, untraced.FindRuntime); !isOpenMP || launch.Launcher != "" {
		// A script or an interpreter may come to any MPI. The library that does not fit stays idle.
		libraries = append(libraries, preload.Built(folder)...)
	}
	return libraries
}

func addPreloads(libraries []string) error {
	var errs []error
	for _, library := range libraries {
		if strings.Contains(library, " ") { // which LD_PRELOAD takes for a separator
			// Last, so that the folder hides no library that the program would have found.
			paths := filepath.SplitList(os.Getenv("LD_LIBRARY_PATH"))
			if folder := filepath.Dir(library); !slices.Contains(paths, folder) {
				errs = append(errs, os.Setenv("LD_LIBRARY_PATH", strings.Join(append(paths, folder), ":")))
			}
			library = filepath.Base(library)
		}
		// AddressSanitizer ends a program in which any other library comes before its own. The
		// libraries turn that check off themselves, unless the program has default options of its own.
		errs = append(errs, prependPath("ASAN_OPTIONS", "verify_asan_link_order=0"), prependPath("LD_PRELOAD", library))
	}
	return errors.Join(errs...)
}
