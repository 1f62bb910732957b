package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/omptel/omptel/launch/annotations"
)

// addAnnotationHooks makes the command's NVTX and Kokkos report to omptel.
func addAnnotationHooks(folder string, command []string, programs commandPrograms) error {
	library := filepath.Join(folder, annotations.Library)
	if _, err := os.Stat(library); err != nil {
		return fmt.Errorf("NVTX and Kokkos ranges are not traced: %w", err)
	}
	var errs []error
	for _, name := range annotations.Variables(library, command, kokkosOf(programs)) {
		errs = append(errs, os.Setenv(name, library))
	}
	return errors.Join(errs...)
}

func kokkosOf(programs commandPrograms) string {
	for _, inspect := range programs {
		process := inspect()
		if file, found := annotations.FindKokkos(process.Executable, process.Libraries); found {
			return file
		}
	}
	return ""
}
