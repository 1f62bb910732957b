package host_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/omptel/omptel/testkit"
)

func otherTool(t *testing.T, flags ...string) string {
	t.Helper()
	flags = slices.Concat([]string{"-shared", "-fPIC"}, hostFlags(t), flags)
	return testkit.Build{Compiler: "clang-" + testkit.LLVM(), Source: "testdata/tool.c", Flags: flags, Output: "libtool.so"}.Compile(t)
}

func TestBothToolsSeeEverythingAndKeepTheirWords(t *testing.T) {
	t.Parallel()
	source, err := filepath.Abs("testdata/tool.c")
	testkit.Must(t, err)
	for name, c := range map[string]struct{ link, list string }{
		"in the executable":    {link: source},
		"in a linked library":  {link: otherTool(t)},
		"listed":               {list: "/nowhere/libtool.so::" + otherTool(t)},
		"with older callbacks": {list: otherTool(t, "-DOLDER")},
		"declining late":       {list: otherTool(t, "-DDECLINE")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			program := testkit.Compile(t, "testdata/shapes.c", slices.DeleteFunc([]string{c.link}, func(s string) bool { return s == "" })...)
			alone := testkit.Command(t, program).Env("OMP_NUM_THREADS=2", "OMP_WAIT_POLICY=passive", "OMP_TOOL_LIBRARIES="+c.list).MustRun()
			all, beside := trace(t, command(t, program).Env("OMP_TOOL_LIBRARIES="+c.list))
			checkShapes(t, all)
			if beside.Stdout != alone.Stdout || beside.Stderr != alone.Stderr || strings.Contains(alone.Stdout, "11 targets, 24 operations") == (name == "declining late") {
				t.Errorf("alone: %v\nbeside omptel: %v", alone, beside)
			}
			if totals := all.Totals(); totals["target"].Count != 11 || totals["delete"] != (testkit.Total{Count: 6, Bytes: 24}) {
				t.Error(totals)
			}
		})
	}
}

func TestToolThatStartsOursIsStartedOnce(t *testing.T) {
	t.Parallel()
	wrapper := testkit.Build{Compiler: "cc", Source: "testdata/wrapper.c", Flags: []string{"-shared", "-fPIC", "-ldl"}}.Compile(t)
	for _, list := range []string{wrapper, testkit.Library(t) + ":" + wrapper} {
		cmd := testkit.Command(t, testkit.Compile(t, "testdata/pauses.c"), "tt")
		all, result := trace(t, cmd.Env("OMP_TOOL_LIBRARIES="+list, "CLIENT="+testkit.Library(t)))
		if all.Totals()["target"].Count != 2 || result.Stdout != "wrapper started\n" {
			t.Errorf("%s gave %v: %v", list, all, result)
		}
	}
}
