package doctor

import (
	"cmp"
	"context"
	"debug/elf"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// probePatience allows for a runtime that has to wake several GPUs.
const probePatience = time.Minute

// offer is what shim/doctor/probe.c found.
type offer struct {
	startsTool bool
	callbacks  []string
	// lookup is what the name libomp.so gives libomptarget: "same", "other" or "none".
	lookup string
}

// probe starts the runtime in a process of its own. target may be empty.
func (e *examination) probe(ctx context.Context, runtime, target string) (offer, error) {
	ctx, cancel := context.WithTimeout(ctx, probePatience)
	defer cancel()
	command := exec.CommandContext(ctx, filepath.Join(e.LibraryFolder, "omptel-runtime-probe"), runtime)
	if target != "" {
		command.Args = append(command.Args, target)
	}
	command.Env, command.WaitDelay = e.probeEnvironment(cmp.Or(target, runtime)), time.Second
	output, err := command.Output()

	var found offer
	for line := range strings.Lines(string(output)) {
		fact, isOurs := strings.CutPrefix(strings.TrimSpace(line), "probe: ")
		switch key, value, _ := strings.Cut(fact, " "); {
		case !isOurs:
		case key == "tool":
			found.startsTool = true
		case key == "callback":
			found.callbacks = append(found.callbacks, value)
		case key == "lookup":
			found.lookup = value
		case key == "error":
			return offer{}, errors.New(value)
		case key == "done":
			return found, nil
		}
	}
	return offer{}, cmp.Or(ctx.Err(), err, errors.New("it ended the process"))
}

// probeEnvironment leaves out what is judged elsewhere, and what would write a file.
func (e *examination) probeEnvironment(library string) []string {
	environment := slices.DeleteFunc(os.Environ(), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return strings.HasPrefix(name, "OMP_TOOL") || name == "LIBOMPTARGET_PROFILE"
	})
	folders := append(inheritedPath(e.Program, library), filepath.SplitList(os.Getenv("LD_LIBRARY_PATH"))...)
	return append(environment, "LD_LIBRARY_PATH="+strings.Join(folders, ":"))
}

// inheritedPath gives the folders in a program's DT_RPATH, where they hold for a library too:
// that is when neither has a DT_RUNPATH.
func inheritedPath(program, library string) []string {
	if dynamicString(program, elf.DT_RUNPATH) != "" || dynamicString(library, elf.DT_RUNPATH) != "" {
		return nil
	}
	program, _ = filepath.EvalSymlinks(program)
	origin := strings.NewReplacer("$ORIGIN", filepath.Dir(program), "${ORIGIN}", filepath.Dir(program))
	return filepath.SplitList(origin.Replace(dynamicString(program, elf.DT_RPATH)))
}

func dynamicString(path string, tag elf.DynTag) string {
	file, err := elf.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	values, _ := file.DynString(tag)
	return strings.Join(values, ":")
}
