package nodes

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/omptel/omptel/testkit"
)

// messages holds, by id, when each message's send began and its receive ended, in nanoseconds.
type messages struct{ sent, received map[string]int64 }

func newMessages() messages { return messages{map[string]int64{}, map[string]int64{}} }

func (m messages) add(name, id string, start, end int64) {
	switch name {
	case "MPI_Send":
		m.sent[id] = start
	case "MPI_Recv":
		m.received[id] = end
	}
}

// early counts the receives that end before their send begins.
func (m messages) early(t *testing.T) (count int) {
	if want := 3 * rounds * 2 * ranks; len(m.sent) != want || len(m.received) != want {
		t.Errorf("%d sends and %d receives have ids, want %d", len(m.sent), len(m.received), want)
	}
	for id, end := range m.received {
		if start, found := m.sent[id]; !found || end < start {
			count++
		}
	}
	return count
}

func checkClocks(t *testing.T, stored testkit.Spans, file string) {
	report := func(format string) []byte {
		return []byte(testkit.Command(t, testkit.Omptel(t), "report", "--format", format, file).MustRun().Stdout)
	}
	raw := newMessages()
	for _, span := range stored {
		raw.add(span.Name, span.Attributes.Text("mpi.message.id"), span.Start, span.End)
	}
	if raw.early(t) == 0 {
		t.Error("the nodes' clocks do not differ")
	}

	var timeline struct {
		TraceEvents []struct {
			Name    string
			TS, Dur float64
			Args    testkit.Attributes
		}
	}
	testkit.Must(t, json.Unmarshal(report("perfetto"), &timeline))
	drawn := newMessages()
	for _, event := range timeline.TraceEvents {
		drawn.add(event.Name, event.Args.Text("mpi.message.id"), int64(math.Round(event.TS*1e3)), int64(math.Round((event.TS+event.Dur)*1e3)))
	}
	if count := drawn.early(t); count > 0 {
		t.Errorf("in the timeline, %d receives end before their send begins", count)
	}

	var parsed struct {
		Runs []struct {
			Offsets []struct {
				Host    string
				Seconds float64
			} `json:"clock_offsets"`
		}
	}
	testkit.Must(t, json.Unmarshal(report("json"), &parsed))
	run := parsed.Runs[0]
	// The estimate is as good as the quickest message, and four ranks may share a core.
	const tolerance = 15 * time.Millisecond
	if len(run.Offsets) != 2 || run.Offsets[1].Host != "node-b" || math.Abs(run.Offsets[1].Seconds-clockOffset.Seconds()) > tolerance.Seconds() {
		t.Errorf("the offsets are %v, want node-b at %v", run.Offsets, clockOffset)
	}
	t.Logf("%d receives were early; the offsets are %v", raw.early(t), run.Offsets)
	if text := strings.Join(strings.Fields(string(report("text"))), " "); !strings.Contains(text, "ms behind node-a") {
		t.Errorf("the report does not state the offset:\n%s", text)
	}
}
