package host_test

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/testkit"
)

type counts = map[string]int64

// The scripts are for testdata/pauses.c. None but those with an h starts the host's runtime.
func TestPauseRecordsNothingAndInventsNoLeak(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		script, start, answers string
		want                   counts
	}{
		{"tPtnhStn", "on", "00", counts{"target": 3, "alloc": 3, "delete": 3}},
		{"PthSh", "on", "00", counts{"parallel": 1}},
		{"tthSt", "paused", "0", counts{"target": 1, "alloc": 1, "delete": 1}},
		{"ttSt", "paused", "0", counts{"target": 1, "alloc": 1, "delete": 1}},
		{"maPufS", "on", "00", counts{"alloc": 2}},
		{"PmaSuf", "on", "00", counts{"delete": 2}},
		{"tEtSth", "on", "01", counts{"target": 1, "alloc": 1, "delete": 1}},
		{"(P(St)P)(t)S(h)", "on", "0000", counts{"target": 1, "alloc": 1, "delete": 1, "parallel": 1, "span": 2}},
	} {
		t.Run(c.script, func(t *testing.T) {
			t.Parallel()
			all, result := trace(t, command(t, testkit.Compile(t, "testdata/pauses.c"), c.script).Env("OMPTEL_START="+c.start))
			got := counts{"span": int64(len(all.Named("span"))), "leak": int64(len(all.Role("leak")))}
			for _, name := range []string{"target", "alloc", "delete", "parallel"} {
				got[name] = all.Totals()[name].Count
			}
			maps.DeleteFunc(got, func(_ string, count int64) bool { return count == 0 })
			if !maps.Equal(got, c.want) || result.Stdout != c.answers || result.Stderr != "" {
				t.Errorf("got %v, want %v: %v", got, c.want, result)
			}
			for _, s := range all {
				if s.Attributes.Has(spans.KeyIncomplete) || s.Operation() == "delete" && s.Attributes.Int(spans.KeyBytes) == 0 {
					t.Errorf("%s has %v", s.Name, s.Attributes)
				}
			}
		})
	}
}

func TestPauseIsTimedAndATrueLeakIsNamed(t *testing.T) {
	t.Parallel()
	all, _ := trace(t, testkit.Command(t, testkit.Compile(t, "testdata/pauses.c"), "tPzlSzPz").Traced())
	process := all.Role("process").Only(t)
	if paused := time.Duration(process.Attributes.Int(spans.KeyPausedDuration)); paused < 390*time.Millisecond || paused > process.Duration()-190*time.Millisecond {
		t.Errorf("%v of %v were paused", paused, process.Duration())
	}
	if leak := all.Role("leak").Only(t); leak.Attributes.Text(spans.KeyVariable) != "lost" || !leak.Attributes.Has(spans.KeyLine) {
		t.Error(leak.Attributes)
	}
}

func TestProgramWithoutOffloadCanPauseFirstOfAll(t *testing.T) {
	t.Parallel()
	all, result := trace(t, command(t, withoutOffload(t, "testdata/pauses.c", "-DHOST_ONLY"), "PhhSh"))
	if all.Totals()["parallel"].Count != 1 || result.Stdout != "00" {
		t.Errorf("%v: %v", all, result)
	}
}

func TestRunThatNeverResumesSaysSo(t *testing.T) {
	t.Parallel()
	all, result := trace(t, command(t, testkit.Compile(t, "testdata/pauses.c"), "th").Env("OMPTEL_START=paused"))
	process := all.Only(t)
	if notices := result.Notices(); len(notices) != 1 || !strings.Contains(notices[0], "OMPTEL_START") ||
		process.Attributes.Int(spans.KeyPausedDuration) != int64(process.Duration()) {
		t.Errorf("%v: %v", process.Attributes, result)
	}
}

func TestFlushSendsAtOnce(t *testing.T) {
	t.Parallel()
	collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	cmd := command(t, testkit.Compile(t, "testdata/pauses.c"), "ttFw").To(collector).Env("OTEL_BSP_SCHEDULE_DELAY=600000")
	input, err := cmd.Exec.StdinPipe()
	testkit.Must(t, err)
	p := cmd.Start()
	collector.WaitFor(t, "two regions", func(all testkit.Spans) bool { return all.Totals()["target"].Count == 2 })
	testkit.Must(t, input.Close())
	p.Wait()
}
