package shim_test

import (
	"testing"

	"github.com/omptel/omptel/shim"
	"github.com/omptel/omptel/shim/shimtest"
)

func TestGoMirrorsTheLayout(t *testing.T) {
	shimtest.Mirror{
		Structs: map[string]any{
			"record": &shim.Record{}, "region": &shim.Region{}, "operation": &shim.Operation{},
			"scope": &shim.Scope{}, "attribute": &shim.Attribute{}, "ring": &shim.Ring{},
			"tally": &shim.Tally{}, "header": &shim.Header{}, "plan": &shim.Plan{},
		},
		Constants: map[string]any{
			"LAYOUT_VERSION": shim.LayoutVersion, "MAX_RINGS": shim.MaxRings, "RING_RECORDS": shim.RingRecords,
			"HEADER_BYTES": shim.HeaderBytes, "PAYLOAD_BYTES": shim.PayloadBytes, "MAX_TEXT": shim.MaxText,
			"FD_MEMORY": shim.FDMemory, "FD_STDERR": shim.FDStderr, "FD_PLAN": shim.FDPlan,

			"RECORD_TEXT": shim.RecordText, "RECORD_THREAD_BEGIN": shim.RecordThreadBegin,
			"RECORD_THREAD_END": shim.RecordThreadEnd, "RECORD_NOTICE": shim.RecordNotice,
			"RECORD_RUNTIME_BEGIN": shim.RecordRuntimeBegin, "RECORD_RUNTIME_END": shim.RecordRuntimeEnd,
			"RECORD_DEVICE_INIT": shim.RecordDeviceInit, "RECORD_DEVICE_LOAD": shim.RecordDeviceLoad,
			"RECORD_DEVICE_FINI": shim.RecordDeviceFini, "RECORD_TASK": shim.RecordTask,
			"RECORD_PAUSE": shim.RecordPause, "RECORD_FLUSH": shim.RecordFlush,
			"RECORD_REGION": shim.RecordRegion, "RECORD_DATA": shim.RecordData, "RECORD_SUBMIT": shim.RecordSubmit,
			"RECORD_STEP": shim.RecordStep, "RECORD_SPAN": shim.RecordSpan, "RECORD_PARENT": shim.RecordParent,
			"RECORD_SHARE": shim.RecordShare, "RECORD_ATTRIBUTE": shim.RecordAttribute,
			"RECORD_PAUSED_SITE": shim.RecordPausedSite, "RECORD_LOOP": shim.RecordLoop, "RECORD_TIMES": shim.RecordTimes,
			"MAX_PASS": shim.MaxPass, "MAX_COUNTERS": shim.MaxCounters, "STRIDE_BITS": shim.StrideBits,
			"RECORD_FIRST_SOURCE": shim.RecordFirstSource, "RECORD_FIRST_MPI": shim.RecordFirstMPI,
			"RECORD_FIRST_DEVICE_TIME": shim.RecordFirstDeviceTime, "RECORD_KINDS": shim.RecordKinds,

			"FLAG_BEGIN": shim.FlagBegin, "FLAG_END": shim.FlagEnd, "FLAG_LEGACY": shim.FlagLegacy,
			"FLAG_NO_REGION": shim.FlagNoRegion, "FLAG_HOME": shim.FlagHome,
			"FLAG_QUIET": shim.FlagQuiet, "FLAG_TALLIED": shim.FlagTallied, "FLAG_RUNTIME": shim.FlagRuntime,
			"CALLBACKS_NONE": shim.CallbacksNone, "CALLBACKS_LEGACY": shim.CallbacksLegacy, "CALLBACKS_EMI": shim.CallbacksEMI,
			"ATTRIBUTE_INT": shim.AttributeInt, "ATTRIBUTE_DOUBLE": shim.AttributeDouble, "ATTRIBUTE_STRING": shim.AttributeString,

			"TALLY_REGIONS": shim.TallyRegions, "TALLY_SUBMIT": shim.TallySubmit, "TALLY_LOAD": shim.TallyLoad,
			"TALLY_OTHER": shim.TallyOther, "TALLIES": shim.Tallies,
			"TALLY_COUNT_FACTOR": shim.TallyCountFactor, "TALLY_BYTES_FACTOR": shim.TallyBytesFactor,
			"EXIT_MARK": shim.ExitMark, "PULSE_DONE": shim.PulseDone,

			"PLAN_TRACE": shim.PlanTrace, "PLAN_COMPILER_SOURCE": shim.PlanCompilerSource, "PLAN_DEVICE_TIME": shim.PlanDeviceTime,
			"PLAN_ONE_HOME": shim.PlanOneHome, "PLAN_SAMPLED": shim.PlanSampled, "PLAN_PARENT_BASED": shim.PlanParentBased,
			"PLAN_PAUSED": shim.PlanPaused, "PLAN_HOST": shim.PlanHost, "PLAN_CONTENT": shim.PlanContent,
			"PLAN_STEP_LINE": shim.PlanStepLine, "PLAN_CALLERS": shim.PlanCallers,
		},
	}.Check(t, "memory/layout.h")
}
