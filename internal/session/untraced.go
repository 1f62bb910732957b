package session

import "github.com/omptel/omptel/mapping"

// whyNoOffload gives the likely cause where a user would otherwise wonder at an empty trace.
func whyNoOffload(seen mapping.Seen, end programEnd) string {
	const none = "no target callback fired, so the trace has no offload spans: "
	switch {
	case seen.Offload && seen.RuntimeEndedEarly:
		return "the OpenMP runtime shut its tool interface down before the program ended " +
			"(a hard omp_pause_resource_all does that); any later offload is not in the trace"
	case seen.Offload || !seen.Runtime:
		return ""
	case !end.exited && (!end.died() || seen.Device || seen.OtherWork):
		return ""
	case !end.exited:
		return none + "the program died before its first target construct, or libomptarget could not open libomp.so; " +
			"see omptel doctor PROGRAM"
	case !seen.CallbacksOffered:
		return none + "this OpenMP runtime offers none (with NVHPC, build with -mp=ompt); see omptel doctor PROGRAM"
	case seen.OtherWork && (seen.Device || !end.offloadLibrary()):
		return "" // a program that is traced for its MPI calls or its own spans
	case seen.Device:
		return none + "the program ran no target construct on a device"
	case !end.offloadLibrary():
		return none + "the program was built without offload (-fopenmp-targets or --offload-arch); see omptel doctor PROGRAM"
	default:
		return none + "most likely libomptarget could not open libomp.so, which omptel run mends " +
			"(or put its folder on LD_LIBRARY_PATH); else there is no device, or OMP_TARGET_OFFLOAD is disabled"
	}
}
