package perfetto

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/spans"
)

// Timeline takes spans in any order. Where a span goes is known only after the last, so its name
// and attributes wait in a temporary file, and only its times stay in memory.
type Timeline struct {
	spill   *os.File
	pending *bufio.Writer
	details *json.Encoder
	err     error

	slices []slice // in the order of the lines of spill
	tracks map[trackKey]*track
	ends   []arrowEnd
	memory []memory
	// origins has the first start of each run. Every run is drawn from zero, so that two can be compared.
	origins map[string]int64
	// lastSteps has each process's latest step, by its place in slices, and stepsEnd the time at which that ends.
	lastSteps map[*saved.Process]int
	stepsEnd  map[*saved.Process]int64
}

type slice struct {
	start, end int64
	track      *track
	lane       int
}

// details is the part of an event that does not depend on other spans.
type details struct {
	Name     string         `json:"name"`
	Category string         `json:"cat"`
	Args     map[string]any `json:"args"`
}

// New returns an empty Timeline, which must be closed.
func New() (*Timeline, error) {
	spill, err := os.CreateTemp("", "omptel-perfetto-")
	if err != nil {
		return nil, fmt.Errorf("perfetto output needs a temporary file: %w", err)
	}
	// With no name, the file goes away however omptel ends.
	if err := os.Remove(spill.Name()); err != nil {
		return nil, errors.Join(err, spill.Close())
	}
	pending := bufio.NewWriter(spill)
	return &Timeline{
		spill: spill, pending: pending, details: json.NewEncoder(pending),
		tracks: map[trackKey]*track{}, origins: map[string]int64{},
		lastSteps: map[*saved.Process]int{}, stepsEnd: map[*saved.Process]int64{},
	}, nil
}

// Close frees the temporary file.
func (t *Timeline) Close() error { return t.spill.Close() }

// Add takes one span. An error is kept for Write.
func (t *Timeline) Add(span *saved.Span) {
	key, drawn := trackOf(span)
	if !drawn || t.err != nil {
		return
	}
	if t.tracks[key] == nil {
		t.tracks[key] = &track{trackKey: key}
	}
	t.noteLastStep(span)
	t.addMemory(span, len(t.slices))
	t.addArrowEnds(span, len(t.slices))
	t.slices = append(t.slices, slice{start: span.Start, end: span.End, track: t.tracks[key]})
	t.err = t.details.Encode(detailsOf(span))
}

func (t *Timeline) noteLastStep(span *saved.Span) {
	if span.EndsSteps() {
		t.stepsEnd[span.Process] = span.Start
	}
	if last, known := t.lastSteps[span.Process]; span.Role == spans.RoleStep && !span.Folded && (!known || span.Start > t.slices[last].start) {
		t.lastSteps[span.Process] = len(t.slices)
	}
}

func detailsOf(span *saved.Span) details {
	d := details{Name: span.Name, Category: span.Role, Args: map[string]any{}}
	switch {
	case span.MPIOperation != "":
		d.Category = "mpi"
	case span.Kind.IsDeviceSide():
		d.Category = "device"
	case span.Operation != "":
		d.Category = "offload"
	}
	for _, value := range span.All {
		switch {
		case value.IsInt:
			d.Args[value.Key] = value.Number
		case value.IsBool:
			d.Args[value.Key] = value.Text == "true"
		default: // as text, since JSON has no NaN
			d.Args[value.Key] = value.Text
		}
	}
	if span.Failed() {
		d.Args["error"] = span.Message
	}
	return d
}

// Write writes the events, one a line, and can be called once. The offsets are added to their processes' times.
func (t *Timeline) Write(w io.Writer, offsets map[*saved.Process]int64) error {
	if err := errors.Join(t.err, t.pending.Flush()); err != nil {
		return fmt.Errorf("temporary file for perfetto output: %w", err)
	}
	if _, err := t.spill.Seek(0, io.SeekStart); err != nil {
		return err
	}
	for process, last := range t.lastSteps {
		s := &t.slices[last]
		s.end = saved.Window{Start: s.start, End: s.end}.CutAt(t.stepsEnd[process]).End
	}
	for i := range t.slices {
		s := &t.slices[i]
		process := s.track.process
		s.start, s.end = s.start+offsets[process], s.end+offsets[process]
		if origin, known := t.origins[process.Run]; !known || s.start < origin {
			t.origins[process.Run] = s.start
		}
	}
	assignLanes(t.slices)

	out := &events{out: bufio.NewWriter(w), separator: `{"displayTimeUnit":"ns","traceEvents":[` + "\n"}
	t.nameTracks(out)
	spilled := bufio.NewReader(t.spill)
	for _, s := range t.slices {
		line, err := spilled.ReadString('\n')
		if err != nil {
			return fmt.Errorf("temporary file for perfetto output: %w", err)
		}
		fields := line[len("{") : len(line)-len("}\n")]
		out.add(`"ph":"X",%s,"dur":%s,%s`, t.position(s, s.start), microseconds(s.end-s.start), fields)
	}
	t.drawArrows(out)
	t.drawMemory(out)
	return out.finish()
}

// position returns the fields that put an event on a slice's row at some time.
func (t *Timeline) position(s slice, time int64) string {
	origin := t.origins[s.track.process.Run]
	return fmt.Sprintf(`"pid":%d,"tid":%d,"ts":%s`, s.track.pid, s.track.firstTID+s.lane, microseconds(time-origin))
}

func microseconds(nanoseconds int64) string {
	return fmt.Sprintf("%d.%03d", nanoseconds/1000, nanoseconds%1000)
}

// events writes the elements of the traceEvents array. Its bufio.Writer keeps the first error for finish.
type events struct {
	out       *bufio.Writer
	separator string
}

func (e *events) add(fields string, values ...any) {
	_, _ = fmt.Fprintf(e.out, "%s{%s}", e.separator, fmt.Sprintf(fields, values...))
	e.separator = ",\n"
}

func (e *events) finish() error {
	if e.separator != ",\n" {
		_, _ = e.out.WriteString(e.separator)
	}
	_, _ = e.out.WriteString("\n]}\n")
	return e.out.Flush()
}
