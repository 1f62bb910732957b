package devicetrace_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/testkit"
)

// tolerance is how far a span's start and end may be from the double's.
const tolerance = int64(20 * time.Microsecond)

func absolute(t *testing.T, path string) string {
	t.Helper()
	path, err := filepath.Abs(path)
	testkit.Must(t, err)
	return path
}

// withDouble compiles the double's two files, and any others among the flags.
func withDouble(t *testing.T, output string, flags ...string) string {
	t.Helper()
	return testkit.Build{Compiler: "clang-19", Source: "testdata/double/callbacks.c", Output: output, Flags: append([]string{
		absolute(t, "testdata/double/buffers.c"), "-O1", "-g", "-Wall", "-Wextra", "-Werror", "-pthread",
	}, flags...)}.Compile(t)
}

func double(t *testing.T) string {
	t.Helper()
	return withDouble(t, "libomptarget-double.so", "-shared", "-fPIC", "-Wl,-z,nodelete")
}

// command runs a program through the double, with the words of arguments.
func command(t *testing.T, source, arguments string, env ...string) *testkit.Cmd {
	t.Helper()
	return testkit.Command(t, testkit.Compile(t, source), strings.Fields(arguments)...).
		Env("LD_PRELOAD="+double(t), "AMD_TOOL="+testkit.Library(t), "AMD_LEDGER=ledger").Env(env...)
}

// work is a kernel or a copy as the double did it. The record of a spoiled one is wrong.
type work struct {
	operation                     string
	id, device, start, end, bytes int64
	spoiled                       bool
}

type run struct {
	testkit.Result
	spans  testkit.Spans
	ledger map[int64]work
}

func collect(t *testing.T, result testkit.Result, all testkit.Spans) run {
	t.Helper()
	testkit.CheckRules(t, all, testkit.Rules{})
	r := run{result, all, map[int64]work{}}
	text, _ := os.ReadFile(filepath.Join(result.Dir, "ledger")) // the checks miss an empty one
	for line := range strings.Lines(string(text)) {
		var w work
		var id uint64
		_, err := fmt.Sscan(line, &w.operation, &id, &w.device, &w.start, &w.end, &w.bytes, &w.spoiled)
		testkit.Must(t, err)
		if w.id = int64(id); w.id > 0 { // else the tool was paused
			r.ledger[w.id] = w
		}
	}
	return r
}

// trace runs testdata/program.c, which must behave as it does untraced.
func trace(t *testing.T, arguments string, env ...string) run {
	t.Helper()
	mode, rounds := "", 0
	_, err := fmt.Sscan(arguments, &mode, &rounds)
	testkit.Must(t, err)
	sum := rounds
	if mode == "nowait" {
		sum = 4 * rounds * (rounds - 1) / 2
	}
	collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	result := command(t, "testdata/program.c", arguments, env...).To(collector).Run()
	if result.ExitCode != 3 || result.Stdout != fmt.Sprintln(sum) || strings.Count(result.Stderr, "\n") != len(result.Notices()) {
		t.Fatalf("the program came to harm: %v", result)
	}
	return collect(t, result, collector.Spans())
}

func isDeviceSpan(s testkit.Span) bool {
	return s.Operation() == "kernel" || s.Operation() == "device_copy"
}

func isFolded(s testkit.Span) bool { return s.Attributes.Has(spans.KeyFoldedCount) }

// checkParents holds each device span against its parent, and each whole one against the ledger.
func (r run) checkParents(t *testing.T) {
	t.Helper()
	byID, seen := map[string]testkit.Span{}, map[int64]bool{}
	for _, s := range r.spans {
		byID[s.ID] = s
	}
	for _, s := range r.spans.Filter(isDeviceSpan) {
		parent, want := byID[s.Parent], "submit"
		if s.Operation() == "device_copy" {
			want = "transfer_" + s.Attributes.Text(spans.KeyCopyDirection)
		}
		if parent.Operation() != want || parent.Trace != s.Trace {
			t.Fatalf("%q is under %q", s.Name, parent.Name)
		}
		if isFolded(s) {
			continue
		}
		done := r.ledger[parent.Attributes.Int(spans.KeyHostOpID)]
		if seen[done.id] || done.spoiled || done.operation != s.Operation() || done.bytes != s.Attributes.Int(spans.KeyBytes) ||
			done.device != s.Attributes.Int(spans.KeyDeviceNum) {
			t.Fatalf("%+v arrived as %v (twice: %v)", done, testkit.Spans{s}, seen[done.id])
		}
		if late := [2]int64{s.Start - done.start, s.End - done.end}; max(late[0], -late[0], late[1], -late[1]) > tolerance {
			t.Fatalf("the start and end of %q are %d ns late", s.Name, late)
		}
		seen[done.id] = true
	}
}

// tally returns how many launches and transfers there were, and how many have their device span.
// The others must be counted as lost.
func (r run) tally(t *testing.T) (issued, timed int64) {
	t.Helper()
	r.checkParents(t)
	totals := r.spans.Totals()
	issued = totals["submit"].Count + totals["transfer_to_device"].Count + totals["transfer_from_device"].Count
	timed = totals["kernel"].Count + totals["device_copy"].Count
	if lost := r.lost(t, "device_spans"); issued == 0 || timed+lost != issued {
		t.Errorf("of %d launches and transfers, %d have a device span and %d are counted as lost", issued, timed, lost)
	} else if lost > 0 && !strings.Contains(r.Stderr, fmt.Sprint(lost, " launches and transfers lack")) {
		t.Errorf("the loss of %d is not on stderr: %s", lost, r.Stderr)
	}
	return issued, timed
}

// checkWhole wants a device span for all that the double did, and the same sums.
func (r run) checkWhole(t *testing.T) {
	t.Helper()
	if issued, timed := r.tally(t); timed != issued || timed != int64(len(r.ledger)) || r.lost(t, "device_records") != 0 {
		t.Errorf("%d of %d have a device span, the double did %d, and stderr has %q", timed, issued, len(r.ledger), r.Stderr)
	}
	nanos, bytes := map[string]int64{}, r.spans.Totals()["device_copy"].Bytes
	for _, done := range r.ledger {
		nanos[done.operation] += done.end - done.start
		bytes -= done.bytes
	}
	for _, s := range r.spans.Filter(isDeviceSpan) {
		if isFolded(s) {
			nanos[s.Operation()] -= s.Attributes.Int(spans.KeyFoldedDuration)
		} else {
			nanos[s.Operation()] -= s.End - s.Start
		}
	}
	// The errors of a start and its end nearly cancel.
	if most := tolerance + 200*int64(len(r.ledger)); bytes != 0 || max(nanos["kernel"], -nanos["kernel"], nanos["device_copy"], -nanos["device_copy"]) > most {
		t.Errorf("the sums are off by %d bytes, and these nanoseconds: %v", bytes, nanos)
	}
}

// checkNotices wants one line for each text, in any order.
func (r run) checkNotices(t *testing.T, texts ...string) {
	t.Helper()
	if lines := r.Notices(); len(lines) != len(texts) || slices.ContainsFunc(texts, func(text string) bool {
		return !strings.Contains(strings.Join(lines, "\n"), text)
	}) {
		t.Errorf("want a line for each of %q, got:\n%s", texts, r.Stderr)
	}
}

func (r run) lost(t *testing.T, cause string) int64 {
	t.Helper()
	return r.spans.Role(spans.RoleProcess).Only(t).Attributes.Int(spans.KeyLostPrefix + cause)
}
