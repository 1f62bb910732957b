package doctor

import (
	"context"
	"fmt"
	"iter"
	"os"
	"strings"

	"github.com/omptel/omptel/config"
	"github.com/omptel/omptel/launch/preload"
	"github.com/omptel/omptel/launch/program"
	"github.com/omptel/omptel/launch/untraced"
	"github.com/omptel/omptel/shim"
)

// Level says how much a finding matters.
type Level string

// The levels. Only a Failure means that tracing would not work.
const (
	OK      Level = "ok"
	Note    Level = "note"
	Warning Level = "warning"
	Failure Level = "FAILED"
)

// Finding is the outcome of one check. Every Warning and Failure has a Fix.
type Finding struct {
	Level            Level
	Topic, Text, Fix string
}

// Subject is what is examined.
type Subject struct {
	// Program is a path, or empty.
	Program string
	// LibraryFolder holds omptel's libraries.
	LibraryFolder string
	Settings      config.Config
	// Problems are those that config.Load found.
	Problems []string
}

// Examine yields each finding as it is made, since some take seconds.
func Examine(ctx context.Context, subject Subject) iter.Seq[Finding] {
	return func(yield func(Finding) bool) {
		wanted := true
		e := examination{Subject: subject, report: func(f Finding) { wanted = wanted && yield(f) }}
		e.checkSettings()
		e.checkLibrary()
		e.checkProgram(ctx)
		e.checkMPI()
		e.checkDeviceTime(ctx)
		e.checkSampling()
		e.checkFolders()
		e.checkCollector(ctx)
		e.checkMetrics(ctx)
	}
}

type examination struct {
	Subject
	report    func(Finding)
	libraries program.Libraries
}

func (e *examination) process() untraced.Process {
	return untraced.Process{Executable: e.Program, Libraries: e.libraries}
}

// withoutRun says that the environment is set up to trace a program that is started by itself.
func (e *examination) withoutRun() bool {
	return strings.Contains(os.Getenv("OMP_TOOL_LIBRARIES"), toolLibrary) && !strings.Contains(os.Getenv("LD_PRELOAD"), preload.Helper)
}

func (e *examination) checkMPI() {
	const topic = "MPI"
	mpi, linked := preload.Linked(e.libraries)
	library, _ := mpi.Library(e.LibraryFolder)
	cause, obstructed := untraced.MPIObstacle(e.process(), e.LibraryFolder)
	if !obstructed && linked {
		cause, obstructed = untraced.StubMPI(e.process())
	}
	if !obstructed && linked && e.withoutRun() && !e.libraries.Has("libomptel-"+string(mpi.Kind)) {
		cause, obstructed = untraced.NotPreloaded(mpi, e.LibraryFolder), true
	}
	switch built := preload.Built(e.LibraryFolder); {
	case obstructed:
		e.report(Finding{Warning, topic, cause.Text + ", so MPI calls would not be traced", cause.Fix})
	case linked:
		e.report(Finding{OK, topic, fmt.Sprintf("`omptel run` preloads %s for %s", library, mpi.Name), ""})
	case len(built) == 0:
		e.report(Finding{Note, topic, "omptel was built without MPI, so it has no library to preload", ""})
	default:
		e.report(Finding{Note, topic, "for a program that uses an MPI, `omptel run` preloads " + strings.Join(built, " or "), ""})
	}
}

func (e *examination) checkDeviceTime(ctx context.Context) {
	var paths []string
	for _, library := range e.libraries {
		paths = append(paths, library.Path)
	}
	found, level := shim.DiagnoseDeviceTime(ctx, e.LibraryFolder, e.Settings.DeviceTime, paths...), Note
	if found.Works {
		level = OK
	} else if found.Trouble {
		level = Warning
	}
	e.report(Finding{level, "GPU time", found.Text, found.Fix})
}
