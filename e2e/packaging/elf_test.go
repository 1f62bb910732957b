package packaging

import (
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/omptel/omptel/testkit"
)

func TestBuildIsSelfContained(t *testing.T) {
	checkSelfContained(t, testkit.Prefix(t))
}

func TestBuildsForGlibc228(t *testing.T) {
	t.Parallel()
	sysroot := fromConda(t, "OMPTEL_TEST_SYSROOT")
	flags := []string{"--sysroot=" + sysroot, "-B" + sysroot + "/usr/lib64", "-L" + sysroot + "/usr/lib64"}
	// The sysroot does not touch the Go program, so that is not linked again.
	build := t.TempDir()
	testkit.Must(t, os.Symlink(filepath.Dir(testkit.Omptel(t)), build+"/bin"))
	prefix := distribution(t, build, "--old-file="+command(build), "CFLAGS=-g0 "+strings.Join(flags, " "))
	checkSelfContained(t, prefix)

	needed := neededGlibc(t, library(prefix))
	if needed > 28 {
		t.Errorf("the library needs glibc 2.%d", needed)
	}
	if want := "-glibc2." + strconv.Itoa(needed); !strings.HasSuffix(prefix, want) {
		t.Errorf("the tarball is named %s, want it to end in %s", filepath.Base(prefix), want)
	}

	loader := testkit.Build{Compiler: "gcc", Source: "testdata/load.c", Flags: append(flags, "-ldl")}.Compile(t)
	old := filepath.Join(sysroot, "lib64")
	result := testkit.Command(t, old+"/ld-linux-x86-64.so.2", "--library-path", old, loader, library(prefix)).MustRun()
	if result.Stdout != "loaded on glibc 2.28\n" {
		t.Errorf("glibc 2.28's loader: %v", result)
	}
	checkTraces(t, prefix)
}

func TestBuildsForAarch64(t *testing.T) {
	t.Parallel()
	prefix := distribution(t, t.TempDir(), "CFLAGS=-g0", "CC="+testkit.Need(t, "aarch64-linux-gnu-gcc"))
	checkSelfContained(t, prefix)
	for _, path := range []string{library(prefix), command(prefix)} {
		if machine := openELF(t, path).Machine; machine != elf.EM_AARCH64 {
			t.Errorf("%s is for %v", path, machine)
		}
	}
	if !strings.Contains(filepath.Base(prefix), "-linux-arm64-") {
		t.Errorf("the tarball is named %s", filepath.Base(prefix))
	}
}

func library(prefix string) string { return filepath.Join(prefix, "lib/libomptel.so") }
func command(prefix string) string { return filepath.Join(prefix, "bin/omptel") }

// distribution runs `make dist` as docs/installing.md does for another machine, and unpacks the result.
func distribution(t *testing.T, build string, settings ...string) string {
	t.Helper()
	dist := t.TempDir()
	run(t, testkit.Root(t), append([]string{"make", "dist", "FORMATS=tar", "OPTIONAL=", "BUILD=" + build, "DIST=" + dist}, settings...)...)
	return unpack(t, dist)
}

func openELF(t *testing.T, path string) *elf.File {
	t.Helper()
	file, err := elf.Open(path)
	testkit.Must(t, err)
	t.Cleanup(func() { file.Close() })
	return file
}

func checkSelfContained(t *testing.T, prefix string) {
	t.Helper()
	for _, segment := range openELF(t, command(prefix)).Progs {
		if segment.Type == elf.PT_INTERP || segment.Type == elf.PT_DYNAMIC {
			t.Errorf("omptel is not static: it has a %v segment", segment.Type)
		}
	}

	tool := openELF(t, library(prefix))
	needed, err := tool.ImportedLibraries()
	testkit.Must(t, err)
	for _, name := range needed {
		if !slices.Contains([]string{"libc.so.6", "libdl.so.2", "libpthread.so.0"}, name) && !strings.HasPrefix(name, "ld-linux-") {
			t.Errorf("the library needs %s, which is not glibc's", name)
		}
	}

	exported := exportedSymbols(t, tool)
	if !slices.Contains(exported, "ompt_start_tool") {
		t.Errorf("the library exports %v, without ompt_start_tool", exported)
	}
	for _, name := range exported {
		if name != "ompt_start_tool" && !strings.HasPrefix(name, "omptel_") {
			t.Errorf("the library exports %s", name)
		}
	}

	flags, err := tool.DynValue(elf.DT_FLAGS_1)
	testkit.Must(t, err)
	if len(flags) != 1 || elf.DynFlag1(flags[0])&elf.DF_1_NODELETE == 0 {
		t.Errorf("dlclose would unmap the library: DT_FLAGS_1 is %x", flags)
	}
}

func exportedSymbols(t *testing.T, file *elf.File) (names []string) {
	t.Helper()
	symbols, err := file.DynamicSymbols()
	testkit.Must(t, err)
	for _, symbol := range symbols {
		if symbol.Section != elf.SHN_UNDEF && elf.ST_BIND(symbol.Info) != elf.STB_LOCAL {
			names = append(names, symbol.Name)
		}
	}
	return names
}

// neededGlibc returns the highest N among the GLIBC_2.N versions of the symbols that a library uses.
func neededGlibc(t *testing.T, path string) (highest int) {
	t.Helper()
	symbols, err := openELF(t, path).ImportedSymbols()
	testkit.Must(t, err)
	for _, symbol := range symbols {
		if version, ok := strings.CutPrefix(symbol.Version, "GLIBC_2."); ok {
			minor, err := strconv.Atoi(strings.Split(version, ".")[0])
			testkit.Must(t, err)
			highest = max(highest, minor)
		}
	}
	return highest
}
