package source

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/omptel/omptel/testkit"
)

const work = "testdata/work.c"

func sharedLibrary(t *testing.T, source string, flags ...string) string {
	t.Helper()
	return testkit.Build{
		Compiler: "clang-" + testkit.LLVM(), Source: source,
		Flags:  slices.Concat([]string{"-g", "-shared", "-fPIC"}, testkit.OffloadFlags(t), flags),
		Output: "lib" + strings.TrimSuffix(filepath.Base(source), ".c") + ".so",
	}.Compile(t)
}

func linkedProgram(t *testing.T, flags ...string) string {
	t.Helper()
	return testkit.Compile(t, "testdata/linked.c", append([]string{work}, flags...)...)
}

func TestLinesAreExactHoweverTheProgramIsLinked(t *testing.T) {
	t.Parallel()
	const fullRELRO = "-Wl,-z,relro,-z,now"
	for name, build := range map[string]func(*testing.T) string{
		"PIE, lazy":              func(t *testing.T) string { return linkedProgram(t) },
		"no PIE":                 func(t *testing.T) string { return linkedProgram(t, "-fno-pie", "-no-pie") },
		"full RELRO":             func(t *testing.T) string { return linkedProgram(t, fullRELRO) },
		"no PLT":                 func(t *testing.T) string { return linkedProgram(t, "-fno-plt", fullRELRO) },
		"stripped, built with g": func(t *testing.T) string { return linkedProgram(t, "-s") },
		"shared library": func(t *testing.T) string {
			return testkit.Build{Compiler: "cc", Source: "testdata/linked.c", Flags: []string{sharedLibrary(t, work, "-O2", fullRELRO)}}.Compile(t)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			program := build(t)
			all, traced := testkit.Trace(t, program)
			checkDirectives(t, all, work)
			if untraced := testkit.Command(t, program).MustRun(); traced.Stdout != untraced.Stdout || traced.Stderr != "" {
				t.Errorf("the result or the protection of its pages changed:\n%v\n%v", untraced, traced)
			}
		})
	}
}

// checkInferred requires lines from debug information, which at -O0 lie within the construct.
func checkInferred(t *testing.T, all testkit.Spans, path string) {
	t.Helper()
	directives := linesWith(t, path, "#pragma omp target")
	found := regions(all).Filter(func(s testkit.Span) bool { return filepath.Base(s.Attributes.Text(keyFile)) == filepath.Base(path) })
	if len(found) != len(directives) {
		t.Fatalf("%s has %d directives, and the regions are:\n%v", path, len(directives), regions(all))
	}
	for _, region := range found {
		line, function := region.Attributes.Int(keyLine), region.Attributes.Text(keyFunction)
		isNamed := function == "work" || function == "" && region.Attributes.Has("omp.nowait")
		if !isInferred(region) || directives[line] == "" && directives[line-1] == "" || !isNamed {
			t.Errorf("%s has %v", region.Name, region.Attributes)
		}
		for _, operation := range all.Children(region) {
			if operation.Attributes.Has(keyVariable) {
				t.Errorf("%s has a variable, which only the compiler could tell", operation.Name)
			}
		}
	}
}

func TestDWARFSetting(t *testing.T) {
	t.Parallel()
	all, _ := testkit.Trace(t, linkedProgram(t, "-O0"), "OMPTEL_SOURCE=dwarf")
	checkInferred(t, all, work)

	// Optimized calls have line 0, and the function may be inlined.
	all, _ = testkit.Trace(t, testkit.Compile(t, "testdata/items.cpp", "-fopenmp-version=51"), "OMPTEL_SOURCE=dwarf")
	split, _ := testkit.Trace(t, testkit.Compile(t, "testdata/items.cpp", "-fopenmp-version=51", "-gsplit-dwarf=single"), "OMPTEL_SOURCE=dwarf")
	for _, region := range slices.Concat(regions(all), regions(split)) {
		if !isInferred(region) || region.Attributes.Int(keyLine) <= 0 || !strings.HasSuffix(region.Attributes.Text(keyFile), "/items.cpp") {
			t.Errorf("%s has %v", region.Name, region.Attributes)
		}
	}
}

func traceOpener(t *testing.T, opener string, libraries ...string) testkit.Spans {
	t.Helper()
	collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	testkit.Command(t, opener, libraries...).Traced().To(collector).Run()
	return collector.WaitFor(t, "the process span", func(all testkit.Spans) bool { return len(all.Role("process")) > 0 })
}

// The second library takes the first one's addresses, and the program is killed at its end.
func TestLibrariesOpenedLaterAreExact(t *testing.T) {
	t.Parallel()
	const other = "testdata/other.c"
	for name, opener := range map[string]string{
		"by an offload program": testkit.Compile(t, "testdata/opener.c", "-ldl"),
		"as by Python":          testkit.Build{Compiler: "cc", Source: "testdata/opener.c", Flags: []string{"-ldl", "-DKEEP_OPEN"}}.Compile(t),
	} {
		t.Run(name, func(t *testing.T) {
			all := traceOpener(t, opener, sharedLibrary(t, other), sharedLibrary(t, work, "-Wl,-z,now"))
			for _, path := range []string{other, work} {
				checkDirectives(t, all.Filter(func(s testkit.Span) bool { return strings.HasSuffix(s.Attributes.Text(keyFile), path) }), path)
			}
		})
	}
}

func TestLibraryThatBringsTheRuntimeIsExact(t *testing.T) {
	t.Parallel()
	opener := testkit.Build{Compiler: "cc", Source: "testdata/opener.c", Flags: []string{"-ldl"}}.Compile(t)
	checkDirectives(t, traceOpener(t, opener, sharedLibrary(t, work)), work)
}

func TestStrippedProgramGivesModuleAndOffset(t *testing.T) {
	t.Parallel()
	check := func(all testkit.Spans, program string) (offsets []string) {
		for _, region := range regions(all) {
			a := region.Attributes
			if a.Has(keyLine) || a.Has(keyFile) || a.Text("omptel.code.module") != program || !a.Has("omptel.code.offset") {
				t.Errorf("%s has %v", region.Name, a)
			}
			offsets = append(offsets, fmt.Sprint(a["omptel.code.offset"]))
		}
		if len(slices.Compact(slices.Clone(offsets))) != 4 {
			t.Fatalf("the four regions have the offsets %v", offsets)
		}
		return offsets
	}
	program := linkedProgram(t, "-g0", "-s")
	all, _ := testkit.Trace(t, program)
	check(all, program)

	// The offsets are what addr2line takes, and a debug file that is put beside the program is used.
	whole, dir := linkedProgram(t, "-O0", "-Wl,--build-id"), t.TempDir()
	program, debug := filepath.Join(dir, "app"), filepath.Join(t.TempDir(), "app.debug")
	objcopy := testkit.Need(t, "objcopy")
	testkit.Command(t, objcopy, "--only-keep-debug", "--compress-debug-sections", whole, debug).MustRun()
	testkit.Command(t, objcopy, "--strip-all", "--add-gnu-debuglink="+debug, whole, program).MustRun()
	all, _ = testkit.Trace(t, program, "OMPTEL_SOURCE=dwarf")
	first := check(all, program)[0]
	if got := testkit.Command(t, testkit.Need(t, "addr2line"), "-e", whole, first).MustRun().Stdout; !strings.Contains(got, "work.c:3") {
		t.Errorf("addr2line finds %q at %s", got, first)
	}
	testkit.Command(t, "cp", debug, dir).MustRun()
	all, _ = testkit.Trace(t, program, "OMPTEL_SOURCE=dwarf")
	checkInferred(t, all, work)
}
