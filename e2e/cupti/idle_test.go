package cupti_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

func TestADeviceIsIdleForTheRestOfAFoldedRun(t *testing.T) {
	t.Parallel()
	r := newRig(t, "13", "13")
	run := testkit.Command(t, r.workloads, "tiny", "6000").Env(r.tracing(t)...).Env("OMPTEL_FILE=trace.jsonl").MustRun()
	var s struct {
		Runs []struct {
			Wall    float64 `json:"wall_seconds"`
			Folded  int64   `json:"folded_spans"`
			Devices []struct {
				Idle      float64 `json:"idle_seconds"`
				Launching float64 `json:"idle_launching_seconds"`
				Host      float64 `json:"idle_host_seconds"`
			}
		}
	}
	path := filepath.Join(run.Dir, "trace.jsonl")
	testkit.Must(t, json.Unmarshal([]byte(testkit.Command(t, testkit.Omptel(t), "report", "--format", "json", path).MustRun().Stdout), &s))
	text, err := os.ReadFile(filepath.Join(run.Dir, "ledger"))
	testkit.Must(t, err)
	var did ledger
	_, err = fmt.Sscan(string(text), &did.kernels, &did.kernelNanos, &did.copies, &did.copyNanos)
	testkit.Must(t, err)

	got, busy := s.Runs[0], float64(did.kernelNanos+did.copyNanos)/1e9
	if device := got.Devices[0]; math.Abs(got.Wall-device.Idle-busy) > busy/100 || device.Launching <= 0 || device.Host <= 0 || got.Folded == 0 {
		t.Errorf("the device was busy for %g s, and the report has %+v", busy, got)
	}
	expect.Contains(t, testkit.Command(t, testkit.Omptel(t), "report", "--top", "0", path).MustRun().Stdout, "Idle devices")
}
