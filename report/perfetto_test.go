package report_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/omptel/omptel/report/perfetto"
	"github.com/omptel/omptel/testkit/expect"
)

type event struct {
	Phase    string `json:"ph"`
	Name     string
	PID, TID int
	TS, Dur  float64
	ID       int
	Args     attributes
}

func (e event) bounds() (start, end float64) {
	start = math.Round(e.TS * 1000)
	return start, start + math.Round(e.Dur*1000)
}

type timeline []event

func timelineOf(t *testing.T, files ...string) timeline {
	t.Helper()
	writer, err := perfetto.New()
	must(t, err)
	defer writer.Close()
	_, err = read(files, writer.Add)
	must(t, err)
	var out bytes.Buffer
	must(t, writer.Write(&out, nil))
	var parsed struct{ TraceEvents timeline }
	must(t, json.Unmarshal(out.Bytes(), &parsed))
	return parsed.TraceEvents
}

func (all timeline) phase(phase string) timeline {
	return slices.DeleteFunc(slices.Clone(all), func(e event) bool { return e.Phase != phase })
}

// describe says where a slice is, as "process / track / name".
func (all timeline) describe(slice event) string {
	var process, track string
	for _, e := range all.phase("M") {
		if e.Name == "process_name" && e.PID == slice.PID {
			process = e.Args["name"].(string)
		}
		if e.Name == "thread_name" && e.PID == slice.PID && e.TID == slice.TID {
			track = e.Args["name"].(string)
		}
	}
	return process[:len("rank 0")] + " / " + track + " / " + slice.Name
}

// arrows binds each end of a flow as viewers do, to the innermost slice around it.
func (all timeline) arrows() []string {
	ends := map[int]string{}
	for _, end := range append(all.phase("s"), all.phase("f")...) {
		at, _ := end.bounds()
		innermost := event{Dur: math.Inf(1)}
		for _, slice := range all.phase("X") {
			if start, stop := slice.bounds(); slice.TID == end.TID && start <= at && at < stop && slice.Dur < innermost.Dur {
				innermost = slice
			}
		}
		if end.Phase == "f" {
			ends[end.ID] += " -> "
		}
		ends[end.ID] += all.describe(innermost)
	}
	return slices.Sorted(maps.Values(ends))
}

func message(id string) attributes { return attributes{"mpi.message.id": id} }

func TestPerfettoTracksAndArrows(t *testing.T) {
	zero, one := newTrace("run", 0), newTrace("run", 1)
	zero.region("target", 3, func() {
		submit := zero.launch(3, µs)
		kernel := zero.at("kernel", 5*µs, 50*µs, attributes{"omp.operation": "kernel", "omp.device.num": 1, "omp.device.stream": 13})
		kernel.SetParentSpanID(submit.SpanID())
	})
	zero.mpi("MPI_Send", µs, message("a"))
	zero.mpi("MPI_Isend", µs, message("b"))
	zero.mpi("MPI_Issend", µs, message("c"))
	zero.mpi("MPI_Bsend", µs, message("never received"))
	zero.at("phase", 0, 9*µs, attributes{"omptel.role": "application", "thread.id": 8, "ratio": math.NaN()})

	one.mpi("MPI_Recv", 10*µs, message("a")).Links().AppendEmpty().Attributes().PutStr("mpi.message.id", "a")
	waitAll := one.mpi("MPI_Waitall", µs, attributes{"mpi.message.ids": []any{"c"}})
	waitAll.Links().AppendEmpty().Attributes().PutStr("mpi.message.id", "b")
	one.at("copies", 0, 5*µs, attributes{"omp.operation": "transfer_to_device", "omptel.folded.count": 9, "thread.id": 7})

	events := timelineOf(t, save(t, one.end(), zero.end())...)
	var placed []string
	for _, slice := range events.phase("X") {
		placed = append(placed, events.describe(slice))
	}
	slices.Sort(placed)
	expect.Equal(t, "slices", placed, []string{
		"rank 0 / device 1 stream 13 / kernel", "rank 0 / process / app",
		"rank 0 / thread 7 / MPI_Bsend", "rank 0 / thread 7 / MPI_Isend", "rank 0 / thread 7 / MPI_Issend", "rank 0 / thread 7 / MPI_Send",
		"rank 0 / thread 7 / submit", "rank 0 / thread 7 / target", "rank 0 / thread 8 / phase",
		"rank 1 / folded / copies", "rank 1 / process / app", "rank 1 / thread 7 / MPI_Recv", "rank 1 / thread 7 / MPI_Waitall",
	})
	expect.Equal(t, "arrows", events.arrows(), []string{
		"rank 0 / thread 7 / MPI_Isend -> rank 1 / thread 7 / MPI_Waitall",
		"rank 0 / thread 7 / MPI_Issend -> rank 1 / thread 7 / MPI_Waitall",
		"rank 0 / thread 7 / MPI_Send -> rank 1 / thread 7 / MPI_Recv",
		"rank 0 / thread 7 / submit -> rank 0 / device 1 stream 13 / kernel",
	})
}

func TestPerfettoSlicesNestWhateverTheInput(t *testing.T) {
	const count = 500
	random := rand.New(rand.NewPCG(1, 2))
	tr := single()
	for range count {
		start := time.Duration(random.IntN(2000))
		tr.at("operation", start, start+time.Duration(random.IntN(60)), line(1), attributes{"omp.operation": "alloc"})
	}
	drawn := timelineOf(t, save(t, tr)...).phase("X")
	expect.Equal(t, "slices", len(drawn), count)
	for _, a := range drawn {
		for _, b := range drawn {
			aStart, aEnd := a.bounds()
			bStart, bEnd := b.bounds()
			if a.TID == b.TID && aStart < bStart && bStart < aEnd && aEnd < bEnd {
				t.Fatalf("%+v and %+v overlap in part", a, b)
			}
		}
	}
}

func TestPerfettoRowsAreBounded(t *testing.T) {
	tr := single()
	for site := range 300 {
		tr.at("target", 0, ms, line(site), attributes{"omp.operation": "target", "omptel.folded.count": 2})
	}
	drawn, rows := timelineOf(t, save(t, tr)...).phase("X"), map[int]float64{}
	for _, slice := range drawn {
		rows[slice.TID] += slice.Dur
	}
	expect.Equal(t, "slices", len(drawn), 300)
	expect.Equal(t, "microseconds on each row", slices.Collect(maps.Values(rows)), slices.Repeat([]float64{1000}, 100))
}

func TestPerfettosLastStepEndsAtFinalize(t *testing.T) {
	tr := newTrace("run", 0)
	tr.at("step", 0, 2*ms, attributes{"omptel.role": "step", "omptel.step": 1})
	tr.at("step", 2*ms, 50*ms, attributes{"omptel.role": "step", "omptel.step": 2})
	tr.now = 5 * ms
	tr.mpi("MPI_Finalize", 40*ms)
	drawn := timelineOf(t, save(t, tr)...).phase("X")
	expect.Equal(t, "the steps' microseconds", []float64{drawn[0].Dur, drawn[1].Dur}, []float64{2000, 3000})
}
