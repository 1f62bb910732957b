package shim_test

import (
	"testing"

	"github.com/omptel/omptel/shim"
	"github.com/omptel/omptel/shim/shimtest"
)

func TestGoMirrorsTheTraceRecords(t *testing.T) {
	shimtest.Mirror{
		Structs: map[string]any{"trace_clock": &shim.TraceClock{}, "trace_work": &shim.TraceWork{}},
		Constants: map[string]any{
			"RECORD_TRACE_START": shim.RecordTraceStart, "RECORD_TRACE_PAUSE": shim.RecordTracePause, "RECORD_TRACE_CLOCK": shim.RecordTraceClock,
			"RECORD_TRACE_KERNEL": shim.RecordTraceKernel, "RECORD_TRACE_DATA": shim.RecordTraceData,
		},
	}.Check(t, "device/devicetrace_records.h")
}
