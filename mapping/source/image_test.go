package source_test

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/omptel/omptel/mapping/source"
	"github.com/omptel/omptel/shim"
	"github.com/omptel/omptel/testkit"
)

func randomBytes(seed byte, count int) []byte {
	data := make([]byte, count)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

// sample is a real program, and a return address in it.
type sample struct {
	*elf.File
	data   []byte
	module shim.Module
	code   uint64
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func buildSample(t *testing.T, compiler string, flags ...string) sample {
	t.Helper()
	path := testkit.Build{Compiler: compiler, Source: "testdata/inlined.cpp", Flags: append(flags, "-O2", "-no-pie")}.Compile(t)
	s := sample{data: must(os.ReadFile(path)), module: shim.Module{Start: 1, End: 1 << 32}}
	s.File = must(elf.NewFile(bytes.NewReader(s.data)))
	s.code = must(strconv.ParseUint(testkit.Command(t, path).MustRun().Stdout, 10, 64))
	for _, segment := range s.Progs {
		if segment.Type == elf.PT_NOTE {
			s.module.Notes = shim.HashNotes(s.module.Notes, s.data[segment.Off:][:segment.Filesz])
		}
	}
	return s
}

func (s sample) loadedFrom(path string) *rig {
	r := newRig()
	send(r, shim.RecordModule, 0, s.module, path)
	return r
}

func writeFile(t *testing.T, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestDWARFNamesTheInlinedFunction(t *testing.T) {
	for _, compiler := range []string{"g++", "clang++-19"} {
		for _, flags := range [][]string{{"-gdwarf-4"}, {"-gdwarf-5"}, {"-g", "-gz"}, {"-gdwarf-4", "-gdwarf64"}} {
			s := buildSample(t, compiler, flags...)
			r := s.loadedFrom(writeFile(t, "app", s.data))
			site := r.Site(0, s.code)
			if filepath.Base(site.File) != "inlined.cpp" || site.Line != 8 || site.Function != "solver::Grid::sweep" || !site.Inferred || site.Module != "" {
				t.Errorf("%s %s gives %+v and %q", compiler, flags, site, r.notices)
			}
		}
	}
}

func TestWithoutLinesASymbolNamesTheFunction(t *testing.T) {
	s := buildSample(t, "g++")
	path := writeFile(t, "app", s.data)
	if got, want := *s.loadedFrom(path).Site(0, s.code), (source.Site{Function: "main", Module: path, Offset: s.code - 1}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// The first few symbols are found without an index, and the later ones with it.
func TestEveryAddressOfAFunctionHasItsName(t *testing.T) {
	s := buildSample(t, "g++")
	r := s.loadedFrom(writeFile(t, "app", s.data))
	symbols := must(s.Symbols())
	main := symbols[slices.IndexFunc(symbols, func(symbol elf.Symbol) bool { return symbol.Name == "main" })]
	for _, past := range []uint64{0, main.Size + 1} {
		if name := r.Site(0, main.Value+past).Function; name == "main" {
			t.Errorf("the call that returns to main+%d is outside main", past)
		}
	}
	for offset := range main.Size {
		if name := r.Site(0, main.Value+offset+1).Function; name != "main" {
			t.Errorf("main+%d is in %q", offset, name)
		}
	}
}

func TestAnAddressInTheRuntimeIsNoSite(t *testing.T) {
	s := buildSample(t, "g++", "-g")
	for name, isRuntime := range map[string]bool{"libomptarget.so.18.1": true, "libomp.so.5": true, "libompiler.so": false} {
		if site := s.loadedFrom(writeFile(t, name, s.data)).Site(0, s.code); (site == nil) != isRuntime {
			t.Errorf("%s gives %+v", name, site)
		}
	}
}

func TestAFileThatCannotBeUsedGivesTheOffsetAndOneNotice(t *testing.T) {
	s := buildSample(t, "clang++-19", "-gdwarf-5")
	fifo := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	const directoryCount = 33 // after the fixed fields, 12 opcode lengths and one form
	greedy := bytes.Clone(s.data)
	binary.PutUvarint(greedy[s.Section(".debug_line").Offset+directoryCount:], 1<<40)

	for cause, path := range map[string]string{
		"no such file":       filepath.Join(t.TempDir(), "gone"),
		"not a regular file": fifo,
		"replaced":           writeFile(t, "app", buildSample(t, "g++", "-g").data),
		"EOF":                writeFile(t, "app", s.data[:len(s.data)/2]),
		"damaged":            writeFile(t, "app", greedy),
	} {
		r := s.loadedFrom(path)
		r.Site(0, s.code+1)
		if site := r.Site(0, s.code); site.Module != path || site.Line != 0 || len(r.notices) != 1 || !strings.Contains(r.notices[0], cause) {
			t.Errorf("for %q: %+v and %q", cause, site, r.notices)
		}
	}
}

func TestAFileThatShrinksWhileMappedIsSurvived(t *testing.T) {
	s := buildSample(t, "g++", "-g")
	path := writeFile(t, "app", s.data)
	r := s.loadedFrom(path)
	r.Site(0, s.code)
	if err := os.Truncate(path, 0); err != nil {
		t.Fatal(err)
	}
	if site := r.Site(0, s.code+1); site.Module != path || len(r.notices) != 1 {
		t.Errorf("%+v and %q", site, r.notices)
	}
}

func TestDamagedFilesCostLittle(t *testing.T) {
	s := buildSample(t, "clang++-19", "-g")
	path, random := writeFile(t, "app", nil), rand.New(rand.NewPCG(1, 2))
	// From here on are the debug sections, the symbols and the section headers.
	tail := int(s.Section(".comment").Offset)
	var before, after runtime.MemStats
	for round := range 1500 {
		data := bytes.Clone(s.data)
		for range 1 + random.IntN(4) {
			damage := [][]byte{{byte(random.Uint32())}, {0}, {0xff, 0xff, 0xff, 0xff, 0x0f}, randomBytes(byte(round), 8)}[random.IntN(4)]
			copy(data[tail+random.IntN(len(data)-tail):], damage)
		}
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		runtime.ReadMemStats(&before)
		site := s.loadedFrom(path).Site(0, s.code)
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; site == nil || (site.Line > 0) == (site.Module != "") || used > 32<<20 {
			t.Fatalf("round %d gave %+v, and allocated %d bytes", round, site, used)
		}
	}
}
