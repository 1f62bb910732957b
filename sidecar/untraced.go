package sidecar

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/omptel/omptel/launch/untraced"
	"github.com/omptel/omptel/mapping"
)

// coverage finds the parts of the program that were not traced.
type coverage struct {
	program  *tracedProgram
	launched bool
	process  untraced.Process
}

// watchCoverage notes the program's libraries now, since a program that dies cannot be asked.
func watchCoverage(program *tracedProgram, launched bool) *coverage {
	c := &coverage{program: program, launched: launched}
	c.look()
	return c
}

func (c *coverage) look() {
	if c.program.folder != "" {
		c.process = untraced.Read(c.program.folder)
	}
}

// explain gives a line for each cause, and the untraced parts between commas. mpiState is the reader's.
func (c *coverage) explain(seen mapping.Seen, end programEnd, mpiState int) (lines []string, parts string) {
	if end.forked { // it has the libraries of its parent, and need not use them
		return nil, ""
	}
	if end.exited {
		c.look()
		c.process.MPI = untraced.MPIState(mpiState)
	}
	var missing []string
	add := func(part, line string, isMissing bool) {
		if line != "" {
			lines = append(lines, line)
		}
		if isMissing {
			missing = append(missing, part)
		}
	}
	line, isMissing := c.whyNoMPI(seen)
	add(untraced.MPI, line, isMissing)
	line, isMissing = c.whyNoOffload(seen, end)
	add(untraced.Offload, line, isMissing)
	return lines, strings.Join(missing, ",")
}

func (c *coverage) whyNoMPI(seen mapping.Seen) (line string, isMissing bool) {
	if seen.MPI {
		return "", seen.MPIStoodAside // the MPI decoder has said why
	}
	self, _ := os.Executable()
	if cause, found := untraced.WhyNoMPI(c.process, filepath.Join(self, "../../lib"), c.launched); found {
		return cause.Line(), true
	}
	return "", false
}

// whyNoOffload also has a line where nothing is missing, but a user would wonder at an empty trace.
func (c *coverage) whyNoOffload(seen mapping.Seen, end programEnd) (line string, isMissing bool) {
	const none = "the OpenMP runtime reported no target region, so the trace has no offload spans: "
	switch {
	case seen.Offload && seen.RuntimeEndedEarly:
		return "the OpenMP runtime shut its tool interface down before the program ended " +
			"(a hard omp_pause_resource_all does that); any later offload is not in the trace", true
	case seen.Offload:
		return "", false
	case !seen.Runtime:
		// A program that dies early may not have come to use its runtime.
		if cause, found := untraced.WhyNoTool(c.process); found && (end.exited || !cause.Possible) {
			return cause.Line(), cause.Part == untraced.Offload
		}
		return "", false
	case !end.exited && (!end.died() || seen.Device || seen.OtherWork):
		return "", false
	case !end.exited && c.process.FindsRuntime():
		return none + "the program died before its first target construct", false
	case !end.exited:
		return none + "the program died before its first target construct, or libomptarget could not open libomp.so; " +
			"see omptel doctor PROGRAM", false
	case !seen.CallbacksOffered && (!seen.Host || c.process.HasOffloadCode()):
		return none + "this runtime has no callbacks for offload (with NVHPC, build with -mp=ompt); see omptel doctor PROGRAM", true
	case (seen.OtherWork || seen.Pause) && (seen.Device || !c.process.HasOffloadCode()):
		return "", false // it is traced for its parallel regions, MPI calls or own spans, or was paused
	case seen.Device:
		return none + "the program ran no target construct on a device", false
	case !c.process.HasOffloadCode():
		return none + "the program was built without offload (-fopenmp-targets or --offload-arch); see omptel doctor PROGRAM", false
	case strings.EqualFold(strings.TrimSpace(os.Getenv("OMP_TARGET_OFFLOAD")), "disabled"):
		return none + "OMP_TARGET_OFFLOAD=disabled runs target regions on the host", false
	case seen.HelperUnasked && !c.process.FindsRuntimeUnaided():
		return none + "libomptarget bypassed omptel's preloaded library, as under RTLD_DEEPBIND, and most likely could not open libomp.so " +
			"(put its folder on LD_LIBRARY_PATH); if that is not the cause, there is no device", true
	case c.process.FindsRuntime():
		return none + "the program ran no target construct on a device; this machine may lack the kind of device that it was built for", false
	default:
		return none + "most likely libomptarget could not open libomp.so " +
			"(use omptel run, or put that library's folder on LD_LIBRARY_PATH); if that is not the cause, there is no device", true
	}
}
