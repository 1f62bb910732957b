package annotations

import (
	"testing"

	"github.com/omptel/omptel/testkit"
)

func TestROCTxRangesBecomeSpansUnlessAProfilerIsLoaded(t *testing.T) {
	t.Parallel()
	roctx := library(t, "testdata/roctx_library.c", "libroctx64.so")
	program := testkit.Compile(t, "testdata/roctx.c", roctx)
	spans, _ := run(t, nil, program)
	checkTree(t, spans, "solve", "solve > sweep", "solve > sweep > target")

	tracer := library(t, "testdata/roctx_tool.c", "libroctracer64.so", roctx)
	checkTheirToolRuns(t, "solve", []string{"LD_PRELOAD=" + tracer}, program)
}
