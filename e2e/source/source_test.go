// Package source tests the lines and variable names of real programs. It is not a public API.
package source

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/omptel/omptel/testkit"
)

const (
	keyFile, keyLine, keyFunction = "code.file.path", "code.line.number", "code.function.name"
	keyVariable                   = "omp.variable"
)

func regions(all testkit.Spans) testkit.Spans {
	return all.Filter(func(s testkit.Span) bool { return strings.HasPrefix(s.Operation(), "target") })
}

func copies(all testkit.Spans) testkit.Spans {
	return all.Filter(func(s testkit.Span) bool { return strings.HasPrefix(s.Operation(), "transfer") })
}

func isInferred(s testkit.Span) bool {
	names, _ := s.Attributes["omptel.inferred"].([]any)
	return slices.Contains(names, any(keyLine))
}

// linesWith maps the numbers of a file's lines that contain a text to those lines.
func linesWith(t *testing.T, path, text string) map[int64]string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	found := map[int64]string{}
	for i, line := range strings.Split(string(content), "\n") {
		if strings.Contains(line, text) {
			found[int64(i+1)] = line
		}
	}
	return found
}

// checkDirectives requires that the regions are those of the file's directives and no others.
func checkDirectives(t *testing.T, all testkit.Spans, path string) {
	t.Helper()
	directives, seen := linesWith(t, path, "#pragma omp target"), map[int64]bool{}
	for _, region := range regions(all) {
		line := region.Attributes.Int(keyLine)
		seen[line] = true
		directive := directives[line]
		kind := strings.ReplaceAll(region.Operation(), "_", " ")
		fits := strings.Contains(directive, kind) || strings.Contains(directive, "target data") && strings.HasSuffix(kind, "data")
		if !fits || region.Attributes.Has("omp.nowait") != strings.Contains(directive, "nowait") || isInferred(region) ||
			filepath.Base(region.Attributes.Text(keyFile)) != filepath.Base(path) || !region.Attributes.Has(keyFunction) {
			t.Fatalf("%s (%v) does not fit its line, %q", region.Name, region.Attributes, directive)
		}
	}
	if diff := cmp.Diff(slices.Sorted(maps.Keys(directives)), slices.Sorted(maps.Keys(seen))); diff != "" {
		t.Errorf("the lines of the directives and of the regions differ:\n%s", diff)
	}
	for _, transfer := range copies(all) {
		directive := strings.ReplaceAll(directives[transfer.Attributes.Int(keyLine)], " ", "")
		variable := strings.ReplaceAll(transfer.Attributes.Text(keyVariable), " ", "")
		if variable == "" || !strings.Contains(directive, variable) {
			t.Fatalf("%s has the variable %q, and its directive is %q", transfer.Name, variable, directive)
		}
	}
	if len(copies(all)) == 0 {
		t.Error("there is no copy")
	}
}

func TestExamplesNameEveryDirectiveAndVariable(t *testing.T) {
	t.Parallel()
	for _, example := range []string{"jacobi/jacobi.c", "devices/devices.cpp", "waste/waste.c", "waste/mended.c", "mpi-jacobi/mpi-jacobi.c"} {
		for _, level := range []string{"-O0", "-O2"} {
			t.Run(filepath.Base(example)+level, func(t *testing.T) {
				t.Parallel()
				path := filepath.Join(testkit.Root(t), "examples", example)
				var command *testkit.Cmd
				switch filepath.Dir(example) {
				case "mpi-jacobi":
					command = testkit.MPICH4.Command(t, testkit.MPICH4.CompileOffload(t, path, level), "2")
				case "jacobi":
					command = testkit.Command(t, testkit.Compile(t, path, level), "16", "2")
				default:
					command = testkit.Command(t, testkit.Compile(t, path, level))
				}
				collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
				command.Traced().To(collector).Env("OMP_NUM_THREADS=2").MustRun()
				checkDirectives(t, collector.Spans(), path)
			})
		}
	}
}

func TestVariablesAreNamedAsWritten(t *testing.T) {
	t.Parallel()
	all, _ := testkit.Trace(t, testkit.Compile(t, "testdata/items.cpp", "-fopenmp-version=51"))
	for bytes, want := range map[int]string{
		1: "mesh.flag", 4: "mesh.count", 800: "mesh.cells[0:100]",
		16: "vector", 1600: "v.data[0:v.n]", 2400: "this->values[0:n]",
	} {
		if got := all.Operation("transfer_to_device").With("omp.bytes", bytes).Only(t); got.Attributes.Text(keyVariable) != want {
			t.Errorf("the copy of %d bytes is %q, want %s", bytes, got.Name, want)
		}
	}
	strided := all.Children(all.Operation("target_update").Only(t))
	if len(strided) < 3 || len(strided.With(keyVariable, "grid[2:3:2][5:7]")) != len(strided) {
		t.Errorf("the strided update has:\n%v", strided)
	}
	for _, operation := range slices.Concat(copies(all), all.Operation("alloc")) {
		name := operation.Attributes.Text(keyVariable)
		if isPointer := operation.Attributes.Int("omp.bytes") == 8; name == "" || isPointer && strings.HasSuffix(name, "n]") {
			t.Errorf("%q is not the name for %v", operation.Name, operation.Attributes)
		}
	}

	line := slices.Collect(maps.Keys(linesWith(t, "testdata/items.cpp", "// method")))[0]
	method := regions(all).With(keyLine, line).With(keyFunction, "physics::Field<double>::scale").Only(t)
	kernel := all.Children(method).Operation("submit").Only(t).Attributes.Text("omp.kernel.name")
	if !strings.HasPrefix(kernel, "__omp_offloading_") || !strings.HasSuffix(kernel, fmt.Sprintf("scaleEi_l%d", line)) {
		t.Errorf("the kernel is %q", kernel)
	}
}

// The stand-in for an older runtime also shows that arguments, results and errno pass unchanged,
// in a forked child too.
func TestCallsOfAnOlderRuntime(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("only on x86-64 can a call be matched without its return address")
	}
	t.Parallel()
	const sites = 3000
	library := testkit.Build{Compiler: "cc", Source: "testdata/runtime.c", Flags: []string{"-g", "-shared", "-fPIC", "-ldl"}, Output: "libomptarget.so"}.Compile(t)
	program := testkit.Build{Compiler: "cc", Source: "testdata/caller.c", Flags: []string{library}}.Compile(t)
	all, _ := testkit.Trace(t, program, "OMPTEL_SPAN_RATE=unlimited")

	got := map[string]int{}
	for _, transfer := range copies(all) {
		a := transfer.Attributes
		got[fmt.Sprint(a[keyFile], " ", a[keyLine], " ", a[keyVariable], " ", a["omptel.code.module"])]++
	}
	want := map[string]int{
		fmt.Sprintf("a;b.c %d <nil> <nil>", sites): 1, // an unknown version of the arguments
		"<nil> <nil> <nil> <nil>":                  1, // a region after a call that was not reported
	}
	for line := 1; line < sites; line++ {
		want[fmt.Sprintf("a;b.c %d v%[1]d <nil>", line)] = 2
	}
	want["a;b.c 1 v1 <nil>"]++ // in the forked child
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
