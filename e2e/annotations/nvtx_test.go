package annotations

import (
	"strings"
	"testing"

	"github.com/omptel/omptel/testkit"
)

func nvtxHeaders(t *testing.T, cuda string) []string {
	t.Helper()
	return []string{"-isystem", testkit.NVTX(t, cuda) + "/include/nvtx3"}
}

func nvtxProgram(t *testing.T) string {
	t.Helper()
	return testkit.Compile(t, "testdata/nvtx.c", nvtxHeaders(t, "13")...)
}

func TestEveryFormOfNVTXRangeBecomesASpan(t *testing.T) {
	t.Parallel()
	old := testkit.NVTX(t, "12")
	for name, flags := range map[string][]string{
		"the headers of CUDA 13": nvtxHeaders(t, "13"),
		"libnvToolsExt.so":       {"-isystem", old + "/include", "-L" + old + "/lib", "-Wl,-rpath," + old + "/lib", "-lnvToolsExt"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			spans, _ := run(t, nil, testkit.Compile(t, "testdata/nvtx.c", flags...))
			checkTree(t, spans, "solve", "thread", "thread > target", "solve > wide é€😀", "solve > wide é€😀 > target",
				"solve > narrow event", "solve > wide event", "solve > registered", "solve > registered é", "solve > unnamed span",
				"solve > halo", "solve > halo > target", "solve > target", "target")
			if inDomain := spans.With("nvtx.domain", "library").Only(t); inDomain.Name != "halo" {
				t.Errorf("%+v", inDomain)
			}
		})
	}
}

func TestARangeThatOutlastsItsParentGoesOnAsASecondSpan(t *testing.T) {
	t.Parallel()
	spans, _ := run(t, nil, nvtxProgram(t), "overlap")
	checkTree(t, spans, "compute", "compute > write", "compute > write > target", "write", "write > target", "target")
}

func TestLongNamesAndDeepRangesLeaveTheRestInPlace(t *testing.T) {
	t.Parallel()
	spans, result := trace(t, nil, nvtxProgram(t), "extremes")
	if path := pathOf(spans, spans.Operation("target").Only(t)); path != strings.Repeat("€", 85)+" > target" {
		t.Errorf("the region is at %s", path)
	}
	if len(spans.Named("deep")) != 126 || !strings.Contains(result.Stderr, "174") {
		t.Errorf("want 126 spans and a notice of 174 lost, got %d and %v", len(spans.Named("deep")), result)
	}
}

func TestTheUsersNVTXToolPrevails(t *testing.T) {
	t.Parallel()
	tool := library(t, "testdata/nvtx_tool.c", "libtheirs.so", nvtxHeaders(t, "13")...)
	checkTheirToolRuns(t, "solve", []string{"NVTX_INJECTION64_PATH=" + tool}, nvtxProgram(t))
}

func TestNVTXCanBeLeftOut(t *testing.T) {
	t.Parallel()
	spans, _ := run(t, []string{"NVTX_INJECTION64_PATH="}, nvtxProgram(t), "overlap")
	checkTree(t, spans, "target", "target", "target")
}
