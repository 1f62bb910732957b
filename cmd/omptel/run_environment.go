package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/omptel/omptel/launch/program"
	"github.com/omptel/omptel/launch/untraced"
)

// wrapperWords is how far into a command line the program is sought, as in `numactl -N0 ./app`.
const wrapperWords = 32

func (o runOptions) setFlagVariables() error {
	var errs []error
	// The module is quiet for those who did not ask for tracing, and a spawned rank's run is not asked for.
	if level := os.Getenv("OMPTEL_LOG"); level != "" && level == os.Getenv("_OMPTEL_DEFAULT_OMPTEL_LOG") && os.Getenv("OMPTEL_WORLD") == "" {
		errs = append(errs, os.Setenv("OMPTEL_LOG", "notices"))
	}
	if o.endpoint != "" {
		errs = append(errs, os.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", o.endpoint), os.Unsetenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"))
	}
	if o.service != "" {
		errs = append(errs, os.Setenv("OTEL_SERVICE_NAME", o.service))
	}
	if o.step != "" {
		errs = append(errs, os.Setenv("OMPTEL_STEP", o.step))
	}
	if o.content {
		errs = append(errs, os.Setenv("OMPTEL_CONTENT", "on"))
	}
	if file := strings.TrimSpace(o.file); file != "" {
		// The program may change its directory before the tool starts.
		if !filepath.IsAbs(file) && file != "~" && !strings.HasPrefix(file, "~/") {
			dir, err := syscall.Getwd()
			file, errs = strings.ReplaceAll(dir, "%", "%%")+"/"+file, append(errs, err)
		}
		errs = append(errs, os.Setenv("OMPTEL_FILE", file))
	}
	return errors.Join(errs...)
}

// libraryFolder is where omptel's libraries are installed, beside the folder of this program.
func libraryFolder() (string, error) {
	self, err := os.Executable()
	return filepath.Join(self, "../../lib"), err
}

// addToolLibrary puts our library first, since a runtime takes only the first tool that accepts.
// It returns the folder of omptel's libraries.
func addToolLibrary() (string, error) {
	folder, err := libraryFolder()
	if err != nil {
		return "", err
	}
	library := filepath.Join(folder, "libomptel.so")
	if _, err := os.Stat(library); err != nil {
		return "", fmt.Errorf("omptel's library is missing: %w", err)
	}
	return folder, prependPath("OMP_TOOL_LIBRARIES", library)
}

// prependPath puts an entry first in a variable that holds a list of paths.
func prependPath(name, entry string) error {
	if strings.Contains(entry, ":") {
		return fmt.Errorf("%s cannot hold %q, which has a colon", name, entry)
	}
	others := slices.DeleteFunc(filepath.SplitList(os.Getenv(name)), func(other string) bool { return other == entry })
	return os.Setenv(name, strings.Join(append([]string{entry}, others...), ":"))
}

// commandPrograms describes each word of a command. A script, or a word that is no program, has no
// libraries. Asking starts the loader, so it is done only when needed, and once.
type commandPrograms []func() untraced.Process

func programsOf(command []string) (programs commandPrograms) {
	for _, word := range command[:min(len(command), 1+wrapperWords)] {
		programs = append(programs, sync.OnceValue(func() (process untraced.Process) {
			if path, err := lookPath(word); err == nil {
				process.Executable = path
				process.Libraries, _ = program.Inspect(path)
			}
			return process
		}))
	}
	return programs
}

// firstOf returns what find finds in the first program that has it.
func firstOf[T any](programs commandPrograms, find func(program.Libraries) (T, bool)) (none T, _ bool) {
	for _, inspect := range programs {
		if value, found := find(inspect().Libraries); found {
			return value, true
		}
	}
	return none, false
}
