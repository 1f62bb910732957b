package waits

import (
	"maps"
	"slices"
	"strings"

	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/spans"
)

// Builder takes spans in any order. Its memory is bounded by the processes and their sites.
type Builder struct {
	processes map[*saved.Process]*process
	last      *process
	lines     map[line]*line
	messages  messages
	// meetings are those that have spans, and sampled those that the sidecars picked from all.
	meetings, sampled meetings
	// matched says that the results of matching the processes' spans are up to date.
	matched bool
}

// line is an MPI function at a site.
type line struct {
	saved.Site
	operation string
}

// process is what is kept of one process's spans. Times are nanoseconds on its host's clock.
type process struct {
	*saved.Process
	window saved.Window
	// initialized is when MPI_Init ended, and finalized when MPI_Finalize began. Either may be 0.
	initialized, finalized int64
	calls                  map[*line]*calls
	// inMPI is the sidecar's own measure, or saved.None.
	inMPI, paused int64
	cores         cores
	// missing counts the spans that it sent and the input lacks, once its end is known.
	missing     int64
	foldedCalls bool
	end         ending
	notices     map[noticeKey]*notice
	traffic     traffic
	uses        []Use

	// From matching.
	offset   int64 // how far its clock is ahead
	residual int64
	late     map[latePair]*lateSum
	met      meetingSum
}

// New returns a Builder that has seen no span.
func New() *Builder {
	return &Builder{processes: map[*saved.Process]*process{}, lines: map[line]*line{}, last: &process{}}
}

// Add takes one span.
func (b *Builder) Add(span *saved.Span) {
	if b.matched = false; b.last.Process != span.Process {
		if b.processes[span.Process] == nil {
			b.processes[span.Process] = &process{Process: span.Process, inMPI: saved.None}
		}
		b.last = b.processes[span.Process]
	}
	p := b.last
	p.missing--
	switch span.Role {
	case "", spans.RoleApplication:
		p.window = p.window.Join(span.Window)
		if span.Incomplete && !span.Folded && !span.Listening() {
			p.end.addCutOff(span)
		}
		if span.MPIOperation != "" {
			b.addCall(p, span)
		}
	case spans.RoleProcess:
		p.window, p.paused = p.window.Join(span.Window), span.Int(spans.KeyPausedDuration)
		p.cores = coresOf(span)
		p.missing += span.Int(spans.KeySpans)
		p.end.addProcess(span)
		if span.Has(spans.KeyMPIWaited) {
			p.inMPI = max(0, span.Int(spans.KeyMPIWaited))
		}
		p.traffic.addSums(span)
	case spans.RoleTraffic:
		b.sampled.addSample(p, span)
		p.traffic.addSums(span)
	case spans.RoleOpen:
		p.addNotice(span)
	case spans.RoleUse:
		p.uses = append(p.uses, useOf(span))
	}
}

func (b *Builder) addCall(p *process, span *saved.Span) {
	switch name := span.MPIOperation; {
	case strings.HasPrefix(name, "MPI_Init"), name == "MPI_Session_init":
		if p.initialized == 0 || span.End < p.initialized {
			p.initialized = span.End
		}
		return
	case name == "MPI_Finalize":
		p.finalized = span.Start
		return
	}
	key := line{span.Site, span.MPIOperation}
	at := b.lines[key]
	if at == nil {
		at = new(key)
		b.lines[key] = at
	}
	c := p.calls[at]
	if span.Listening() { // Its messages count, but the rank does not wait for them.
		c = &calls{process: p, line: at, sends: isSend(at.operation), listening: true}
	} else if c == nil {
		if p.calls == nil {
			p.calls = map[*line]*calls{}
		}
		c = &calls{process: p, line: at, sends: isSend(at.operation)}
		p.calls[at] = c
	}
	c.all.add(span.Calls(), span.OwnTime())
	if p.foldedCalls = p.foldedCalls || span.Folded; !span.Folded {
		c.whole.add(span.Calls(), span.OwnTime())
		b.meetings.add(c, span)
	}
	if sent := b.messages.add(c, span); sent {
		p.traffic.addSend(span)
	}
}

// calls is one process's calls on one line.
type calls struct {
	process          *process
	line             *line
	sends, listening bool
	// Each of these sums is a part of the one before.
	all, whole, receiving, matched sum
	// polled says that some waited by polling, before their own time began.
	polled bool
}

type sum struct{ count, time int64 }

func (s *sum) add(count, time int64) { s.count, s.time = s.count+count, s.time+time }

// match pairs the spans of different processes up. The clocks come first, since the rest needs them.
func (b *Builder) match() {
	if b.matched {
		return
	}
	b.matched = true
	all := slices.SortedFunc(maps.Values(b.processes), func(p, q *process) int { return p.Compare(q.Process) })
	for _, p := range all {
		p.late, p.met = nil, meetingSum{}
		for _, c := range p.calls {
			c.matched = sum{}
		}
	}
	clocks := newClocks(all)
	for send, receive := range b.messages.pairs {
		clocks.order(send.process, send.start, receive.process, receive.end)
	}
	for members := range b.meetings.each {
		clocks.meet(members)
	}
	clocks.solve(all)
	b.messages.findLate()
	b.meetings.sum(all, func(p *process) bool { return !p.foldedCalls })
	b.sampled.sum(all, func(*process) bool { return true })
}

// Offsets returns the nanoseconds to add to each process's times, for all to be on one clock.
func (b *Builder) Offsets() map[*saved.Process]int64 {
	b.match()
	offsets := map[*saved.Process]int64{}
	for identity, p := range b.processes {
		offsets[identity] = -p.offset
	}
	return offsets
}

// Run is what the processes of a run show together.
type Run struct {
	// Balance is the ranks' mean time outside MPI over the largest.
	Balance      float64       `json:"balance"`
	Failure      *Failure      `json:"failure,omitempty"`
	Hang         *Hang         `json:"hang,omitempty"`
	Messages     []Messages    `json:"messages"`
	MessageSizes []MessageSize `json:"message_sizes"`
	Uses         []Use         `json:"uses"`
	ClockOffsets []ClockOffset `json:"clock_offsets"`

	// Worlds has each MPI world's waiting, and Remarks what belongs in the run's notes.
	Worlds  []World  `json:"-"`
	Remarks []string `json:"-"`
}

// Run returns the answers for some of the processes that were added, sorted by saved.Process.Compare.
func (b *Builder) Run(identities []*saved.Process, stalls StallsOf) Run {
	b.match()
	processes := make([]*process, len(identities))
	for i, identity := range identities {
		processes[i] = b.processes[identity]
	}
	run := Run{Balance: 1, Failure: firstFailure(processes), Uses: sumUses(processes)}
	run.addTraffic(processes)
	run.addOffsets(processes)
	for _, world := range saved.Worlds(processes) {
		ranks := ranksOf(world)
		run.Balance = min(run.Balance, balance(ranks))
		switch hang := findHang(world); {
		case world[0].Format == 1: // such files lack the measurements that findings need
		case hang == nil:
			found, remarks := judgeWorld(world, ranks, stalls, b.messages.halvings > 0)
			run.Worlds, run.Remarks = append(run.Worlds, found), append(run.Remarks, remarks...)
		case run.Hang == nil:
			run.Hang = hang
		}
	}
	return run
}
