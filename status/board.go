package status

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/spans"
)

const (
	// usualInterval stands in for a process that has sent no heartbeat.
	usualInterval = 4500 * time.Millisecond
	// A process is silent once it has missed two heartbeats, and this much has passed besides.
	deliveryTime = 3 * time.Second
	// A notice is dated up to this long before it was sent.
	noticeLag = int64(5 * time.Second)
	// maxClues bounds what is kept of one process.
	maxClues = 256
)

// Source gives a Board what is new since the last call.
type Source interface {
	Update(board *Board, now time.Time) error
}

// Board holds the latest news of each process. It takes spans in any order, and any number of times.
type Board struct {
	// Run and User, if set, leave out the processes of other runs or users.
	Run, User string

	reader    saved.PieceReader
	processes map[*saved.Process]*process
}

// process is the latest news of one. Times are nanoseconds since the Unix epoch.
type process struct {
	*saved.Process
	// heard reaches from the earliest time that is known of it to the latest.
	heard saved.Window
	step  int64
	// beat is its latest heartbeat, and end its process span. Either may be nil.
	beat, end *saved.Span
	pace      spans.Pace
	// clues are the recent notices of what stands still, and the spans that a death cut off.
	clues []*saved.Span
}

// add returns nil for a process that is left out.
func (b *Board) add(span *saved.Span) *process {
	if b.Run != "" && span.Process.Run != b.Run || b.User != "" && span.Process.User != b.User {
		return nil
	}
	p := b.processes[span.Process]
	if p == nil {
		if b.processes == nil {
			b.processes = map[*saved.Process]*process{}
		}
		p = &process{Process: span.Process}
		b.processes[span.Process] = p
	}
	p.add(span)
	return p
}

func (p *process) add(span *saved.Span) {
	if span.Role == spans.RoleContents { // its entries are laid out for the eye
		return
	}
	p.heard = p.heard.Join(span.Window)
	switch {
	case span.Role == spans.RoleHeartbeat && (p.beat == nil || span.End > p.beat.End):
		p.beat, p.pace = span.Clone(), spans.Pace{}
		p.step = max(p.step, span.Int(spans.KeyStep))
		if start := span.Int(spans.KeyHeartbeatProcessStart); start > 0 {
			p.heard.Start = min(p.heard.Start, start)
		}
		if json.Unmarshal([]byte(span.Text(spans.KeyHeartbeatPace)), &p.pace) != nil {
			p.pace = spans.Pace{} // a limit on the length of values has cut it
		}
		p.clues = slices.DeleteFunc(p.clues, p.isOutdated)
	case span.Role == spans.RoleProcess:
		p.end, p.step = span.Clone(), max(p.step, span.Int(spans.KeySteps))
	case span.Role == spans.RoleStep && !span.Folded:
		p.step = max(p.step, span.Int(spans.KeyStep))
	case span.Role == spans.RoleOpen, span.Incomplete && !span.Folded:
		p.addClue(span)
	}
}

func (p *process) addClue(span *saved.Span) {
	if p.isOutdated(span) || slices.ContainsFunc(p.clues, func(known *saved.Span) bool { return known.ID == span.ID }) {
		return
	}
	if p.clues = append(p.clues, span.Clone()); len(p.clues) > maxClues {
		oldest := 0
		for i, clue := range p.clues {
			if clue.End < p.clues[oldest].End {
				oldest = i
			}
		}
		p.clues = slices.Delete(p.clues, oldest, oldest+1)
	}
}

// isOutdated says that the latest heartbeat has newer word. It matters because the notice that a
// wait has ended may be in a part of a file that is never read.
func (p *process) isOutdated(clue *saved.Span) bool {
	return p.beat != nil && clue.End < p.beat.End-noticeLag
}

// standstill gives the heartbeat's word of what stands still the form of a notice, or returns nil.
func (p *process) standstill() *saved.Span {
	if p.beat == nil || !p.beat.Has(spans.KeyHeartbeatOpenSince) {
		return nil
	}
	notice := *p.beat
	notice.Role, notice.Start = spans.RoleOpen, p.beat.Int(spans.KeyHeartbeatOpenSince)
	return &notice
}

// patience is for how long the process may say nothing, and still count as alive.
func (p *process) patience() time.Duration {
	interval := usualInterval
	if p.beat != nil {
		interval = min(max(interval, time.Duration(p.beat.Int(spans.KeyHeartbeatInterval))), 24*time.Hour)
	}
	return 2*interval + deliveryTime
}

func (p *process) isAlive(now time.Time) bool {
	return p.end == nil && now.Sub(time.Unix(0, p.heard.End)) <= p.patience()
}

func (p *process) hasFailed() bool {
	return p.end != nil && (p.end.Failed() || p.end.Has(spans.KeyExitSignal) || p.end.Int(spans.KeyExitCode) != 0)
}
