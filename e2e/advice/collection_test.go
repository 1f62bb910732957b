// Package advice_test proves each form of advice on a collection of small programs.
//
// A program is one function in testdata, and the comments before it say what must hold:
//
//	Run: NAME FLAGS                  the function, and flags for omptel run
//	Finds: KIND                      its one finding about copies; a correct program has none
//	Says: TEXT                       a part of the advice
//	Saves: N copies, N allocations   what following the advice saves; absent where no edit is safe
//	Leaves: KIND                     another finding that shows only once this one is mended
//
// With -DMENDED the function does what the advice says, in the advice's own code.
package advice_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

type program struct {
	name, source, kind, saves string
	leaves                    []string
	flags, says               []string
}

var (
	programStart = regexp.MustCompile(`(?m)^(?://|!) Run: `)
	claim        = regexp.MustCompile(`(?m)^(?://|!) (Finds|Says|Saves|Leaves): (.*)$`)
)

func programsIn(t *testing.T, path string) (all []program) {
	text, err := os.ReadFile(path)
	testkit.Must(t, err)
	for _, source := range programStart.Split(string(text), -1)[1:] {
		first, _, _ := strings.Cut(source, "\n")
		words := strings.Fields(first)
		p := program{name: words[0], flags: words[1:], source: claim.ReplaceAllString(source, "")}
		for _, match := range claim.FindAllStringSubmatch(source, -1) {
			switch match[1] {
			case "Finds":
				p.kind = match[2]
			case "Says":
				p.says = append(p.says, match[2])
			case "Saves":
				p.saves = match[2]
			case "Leaves":
				p.leaves = append(p.leaves, match[2])
			}
		}
		all = append(all, p)
	}
	return all
}

type finding struct {
	Kind, Variable, Evidence, Advice string
	Count, Bytes                     int64
}

type outcome struct {
	Findings   []finding
	Operations map[string]struct{ Count, Bytes int64 }
	output     string
}

func (p program) run(t *testing.T, binary string) (o outcome) {
	t.Helper()
	run := testkit.Command(t, testkit.Omptel(t), slices.Concat([]string{"run", "--file", "trace.jsonl"}, p.flags, []string{"--", binary, p.name})...).MustRun()
	report := testkit.Command(t, testkit.Omptel(t), "report", "--format", "json", run.Dir).MustRun()
	testkit.Must(t, json.Unmarshal([]byte(report.Stdout), &o))
	// The machine may be busy. And LLVM 19 really never frees a struct that it maps by a mapper.
	o.Findings = slices.DeleteFunc(o.Findings, func(f finding) bool {
		return f.Kind == "starved" || f.Kind == "leak" && strings.Contains(p.name, "mapper")
	})
	o.output = run.Stdout
	return o
}

func (o outcome) copies() (count, bytes int64) {
	to, from := o.Operations["transfer_to_device"], o.Operations["transfer_from_device"]
	return to.Count + from.Count, to.Bytes + from.Bytes
}

var (
	// newCode is a clause or a directive that the advice spells out.
	newCode = regexp.MustCompile("`((?:target data )?map\\([^`]*:[^`]*|target update \\w+\\([^`]*)`")
	// openChoice is what the advice leaves to the reader.
	openChoice = regexp.MustCompile(`FIRST|LENGTH|LAST|WHOLE|MEMBERS`)
)

func (p program) checkThatItHasTheCodeOf(t *testing.T, advice string) {
	advice, _, _ = strings.Cut(advice, "Where the host uses it in between") // no program's host does
	for _, match := range newCode.FindAllStringSubmatch(advice, -1) {
		code := openChoice.ReplaceAllString(regexp.QuoteMeta(strings.ReplaceAll(match[1], " ", "")), ".+")
		if !regexp.MustCompile(code).MatchString(strings.ReplaceAll(p.source, " ", "")) {
			t.Errorf("the mended program lacks `%s`", match[1])
		}
	}
}

func (p program) check(t *testing.T, original, mended string) {
	before := p.run(t, original)
	if p.kind == "" {
		expect.Equal(t, "findings", before.Findings, []finding{})
		return
	}
	if len(before.Findings) != 1 || before.Findings[0].Kind != p.kind {
		t.Fatalf("want one %s, got %+v", p.kind, before.Findings)
	}
	f := before.Findings[0]
	t.Log(f.Evidence, f.Advice)
	for _, text := range p.says {
		expect.Contains(t, f.Advice, text)
	}
	if p.saves == "" {
		expect.Equal(t, "code in advice that is no instruction", newCode.FindString(f.Advice), "")
		return
	}

	p.checkThatItHasTheCodeOf(t, f.Advice)
	after := p.run(t, mended)
	expect.Equal(t, "output", after.output, before.output)
	var left []string
	for _, f := range after.Findings {
		left = append(left, f.Kind)
	}
	expect.Equal(t, "findings afterwards", left, p.leaves)
	copiesBefore, bytesBefore := before.copies()
	copiesAfter, bytesAfter := after.copies()
	allocations := before.Operations["alloc"].Count - after.Operations["alloc"].Count
	expect.Equal(t, "saved", fmt.Sprintf("%d copies, %d allocations", copiesBefore-copiesAfter, allocations), p.saves)

	// The finding's own figures must bear that out. Each of at most two arrays is still allocated once.
	switch saved := bytesBefore - bytesAfter; f.Kind {
	case "repeated_mapping", "repeated_allocation":
		expect.Equal(t, "the allocations that it counted are gone", allocations >= f.Count-2, true)
	case "oversized_transfer":
		expect.Equal(t, "bytes saved", saved, f.Bytes-f.Count*4096)
	default:
		expect.Equal(t, "bytes saved", saved, f.Bytes)
	}
}

func TestWithoutDebugInformationTheAdviceAllowsForImplicitMaps(t *testing.T) {
	t.Parallel()
	found := program{name: "implicit_map_changes", flags: []string{"--content"}}.run(t, compileC(t, "testdata/clauses.c", "-g0")).Findings
	if len(found) != 1 {
		t.Fatalf("got %+v", found)
	}
	expect.Contains(t, found[0].Advice, "must go on copying it, add `map(always, tofrom: ...)`")
}

func compileC(t *testing.T, path string, flags ...string) string {
	return testkit.Compile(t, path, append(flags, "-O0", "-rdynamic")...)
}

func compileFortran(t *testing.T, path string, flags ...string) string {
	if testkit.LLVM() != "19" {
		t.Skip("the Fortran programs are built with flang 19")
	}
	const flang = "flang-new-19"
	plugin := testkit.Build{
		Compiler: flang, Source: filepath.Join(testkit.Root(t), "examples/fortran/host_plugin.f90"), Flags: []string{"-fPIC", "-c"}, Output: "plugin.o",
	}.Compile(t)
	return testkit.Build{
		Compiler: flang, Source: path,
		Flags: slices.Concat(flags, testkit.OffloadFlags(t), []string{"-g", "-L" + testkit.RuntimeDir(t), "-Wl,--device-linker=" + plugin}),
	}.Compile(t)
}

func TestFollowingTheAdviceKeepsTheOutputAndSavesWhatItSays(t *testing.T) {
	t.Parallel()
	for path, compile := range map[string]func(*testing.T, string, ...string) string{
		"testdata/clauses.c": compileC, "testdata/sections.c": compileC, "testdata/structs.c": compileC, "testdata/arrays.F90": compileFortran,
	} {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			original, mended := compile(t, path), compile(t, path, "-DMENDED")
			for _, p := range programsIn(t, path) {
				t.Run(p.name, func(t *testing.T) {
					t.Parallel()
					p.check(t, original, mended)
				})
			}
		})
	}
}
