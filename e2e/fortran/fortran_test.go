// Package fortran tests the Fortran example and module. It is not a public API.
package fortran

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/omptel/omptel/testkit"
)

const flang = "flang-new-19"

func TestExampleNamesItsDirectivesAndVariables(t *testing.T) {
	t.Parallel()
	path := filepath.Join(testkit.Root(t), "examples/fortran/heat.f90")
	source, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	lineOf := func(directive string) int {
		before, _, _ := strings.Cut(string(source), "!$omp "+directive)
		return strings.Count(before, "\n") + 1
	}
	for _, level := range []string{"-O0", "-O2"} {
		t.Run(level, func(t *testing.T) {
			t.Parallel()
			out := testkit.Example(t, "fortran", "CC="+testkit.Need(t, "clang-19"), "FLANG="+testkit.Need(t, flang), "FFLAGS=-g "+level)
			all, result := testkit.Trace(t, filepath.Join(out, "heat"))
			if !strings.Contains(result.Stdout, "84.2382 degrees") || result.Stderr != "" {
				t.Error(result)
			}
			for _, want := range []struct {
				operation, directive, function string
				count                          int
			}{
				{"target", "target map", "rod::diffuse", 50},
				{"target_update", "target update", "main", 5},
				{"target_enter_data", "target data", "main", 1},
				{"target_exit_data", "target data", "main", 1},
			} {
				regions := all.Operation(want.operation)
				exact := regions.With("code.file.path", path).With("code.line.number", lineOf(want.directive)).With("code.function.name", want.function)
				if len(exact) != want.count || exact[0].Attributes.Has("omptel.inferred") {
					t.Errorf("want %+v, got\n%v", want, regions)
				}
			}
			for name, count := range map[string]int{"copy to device u": 1, "copy to device next": 1, "copy from device u": 5} {
				if len(all.Named(name)) != count {
					t.Errorf("%q is there %d times, want %d", name, len(all.Named(name)), count)
				}
			}
			if round := all.Named("round").With("heat.round", 5).Only(t); len(all.Children(round)) != 11 {
				t.Errorf("under the last round are:\n%v", all.Children(round))
			}
		})
	}
}

func TestModule(t *testing.T) {
	t.Parallel()
	const outsideTrace, outsideSpan = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
	for compiler, flags := range map[string][]string{"gfortran": {"-std=f2003", "-Wall", "-Wextra", "-Werror", "-fcheck=all"}, flang: {"-O2"}} {
		t.Run(compiler, func(t *testing.T) {
			t.Parallel()
			args := slices.Concat(flags, []string{
				filepath.Join(testkit.Prefix(t), "include/omptel.f90"),
				filepath.Join(testkit.Root(t), "e2e/fortran/testdata/calls.f90"), "-L" + testkit.RuntimeDir(t), "-ldl",
			})
			program := filepath.Join(testkit.Command(t, testkit.Need(t, compiler), args...).MustRun().Dir, "a.out")
			if untraced := testkit.Command(t, program).MustRun(); untraced.Stdout != "\n" || untraced.Stderr != "" {
				t.Errorf("untraced: %v", untraced)
			}

			collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
			result := testkit.Command(t, program).To(collector).Env("OMP_TOOL_LIBRARIES=libother.so::" + testkit.Library(t)).MustRun()
			all := collector.Spans()
			testkit.CheckRules(t, all, testkit.Rules{OutsideParents: []string{outsideSpan}})

			outer := all.Named("outer").With("small", -7).With("large", 1<<40).With("single", 0.5).With("double", 0.1).With("mesh", " coarse").Only(t)
			if want := fmt.Sprintf("00-%s-%s-01\n", outer.Trace, outer.ID); result.Stdout != want {
				t.Errorf("the traceparent is %q, want %q", result.Stdout, want)
			}
			if inner := all.Children(outer).Only(t); !strings.HasPrefix(inner.Name, "xxx") {
				t.Errorf("the span with a huge name is %q", inner.Name)
			}
			if adopted := all.Named("adopted").Only(t); adopted.Trace != outsideTrace || adopted.Parent != outsideSpan {
				t.Errorf("the outside parent is not that of %+v", adopted)
			}
			all.Children(all.Role("step").Only(t)).Named("stepped").Only(t)
		})
	}
}
