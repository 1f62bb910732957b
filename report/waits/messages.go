package waits

// This file pairs sends with receives, and finds the sends that receives wait for.

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/spans"
)

const (
	// Receives that cannot be judged get a note if they take this share of the run.
	unmatchedShare = 0.1
	// One or two waits may only be the sender's start-up, and so must be longer.
	recurring   = 3
	lateOnce    = int64(250 * time.Millisecond)
	latencyWait = int64(50 * time.Microsecond) // shorter waits are the network's, as in a ping-pong
)

// end is one end of a message. A receive starts with the polls and probes that led up to it.
type end struct {
	id         uint64
	start, end int64
	*calls
}

// compare orders by id. Two launches that were given one run id also make the same ids.
func (e end) compare(other end) int {
	if e.id != other.id {
		return cmp.Compare(e.id, other.id)
	}
	return cmp.Compare(e.process.Run, other.process.Run)
}

type messages struct {
	sampler
	sends, receives []end
}

func isSend(operation string) bool {
	name := strings.ToLower(strings.TrimSuffix(operation, "_c"))
	return strings.HasSuffix(name, "send") || strings.Contains(name, "sendrecv") || strings.HasPrefix(name, "mpi_start")
}

// add says whether the span stands for messages that were sent.
func (m *messages) add(c *calls, span *saved.Span) (sent bool) {
	if sent = c.sends && span.Has(spans.KeyMPIPeer); span.Folded {
		return sent
	}
	own, waited, receives := span.Text(spans.KeyMPIMessageID), span.Int(spans.KeyMPIWaited), false
	receive := func(id string) {
		if id != "" {
			m.keep(&m.receives, end{parseID(id), span.Start - waited, span.End, c})
			if receives = true; id == own { // as in an MPI_Sendrecv at the edge of a grid
				own, sent = "", false
			}
		}
	}
	for i := range span.Links {
		receive(span.Links[i].Text(spans.KeyMPIMessageID))
	}
	for _, id := range span.Texts(spans.KeyMPIMessageIDs) {
		receive(id)
	}
	if !c.sends {
		receive(own)
	} else if own != "" {
		m.keep(&m.sends, end{parseID(own), span.Start, span.End, c})
	}
	if receives {
		c.receiving.add(1, span.Duration+waited)
		c.polled = c.polled || waited > 0
	}
	return sent
}

func (m *messages) keep(list *[]end, e end) {
	if m.follows(e.id) {
		*list = append(*list, e)
	}
	for len(*list) > maxFollowed {
		m.halvings++
		id := func(e *end) uint64 { return e.id }
		m.sends, m.receives = thin(m.sampler, m.sends, id), thin(m.sampler, m.receives, id)
	}
}

// pairs yields each message of which the input has one send, with its receive.
func (m *messages) pairs(yield func(send, receive *end) bool) {
	slices.SortFunc(m.sends, end.compare)
	slices.SortFunc(m.receives, end.compare)
	sends := m.sends
	for i := range m.receives {
		receive := &m.receives[i]
		for len(sends) > 0 && sends[0].compare(*receive) < 0 {
			sends = sends[1:]
		}
		if len(sends) > 0 && sends[0].compare(*receive) == 0 && (len(sends) == 1 || sends[1].compare(*receive) != 0) && !yield(&sends[0], receive) {
			return
		}
	}
}

type latePair struct {
	receive *calls
	send    *line
}

type lateSum struct {
	sum
	bySender map[*process]int64
}

// findLate blames each call's wait on the last of its messages to be sent.
func (m *messages) findLate() {
	type call struct {
		*calls
		start, end int64
	}
	latest := map[call]*end{}
	for send, receive := range m.pairs {
		if receive.listening {
			continue
		}
		key := call{receive.calls, receive.start, receive.end}
		if known := latest[key]; known == nil || send.start-send.process.offset > known.start-known.process.offset {
			latest[key] = send
		}
	}
	for receive, send := range latest {
		p := receive.process
		receive.matched.add(1, receive.end-receive.start)
		wait := min(send.start-send.process.offset+p.offset, receive.end) - receive.start
		if wait <= 0 {
			continue
		}
		key := latePair{receive.calls, send.line}
		if p.late == nil {
			p.late = map[latePair]*lateSum{}
		}
		if p.late[key] == nil {
			p.late[key] = &lateSum{bySender: map[*process]int64{}}
		}
		p.late[key].add(1, wait)
		p.late[key].bySender[send.process] += wait
	}
}

// scale takes the waits that were seen to those of all the line's calls. It goes by time where it
// can, since slow calls are the likelier to be kept.
func (c *calls) scale(seen sum) sum {
	ratio := func(a, b int64) float64 { return max(1, float64(a)/float64(max(b, 1))) }
	count := ratio(c.receiving.count, c.matched.count) * ratio(c.all.count, c.whole.count)
	time := count
	if !c.polled {
		time = ratio(c.receiving.time, c.matched.time) * ratio(c.all.time, c.whole.time)
	}
	if seen.count < recurring {
		return seen
	}
	return sum{int64(count * float64(seen.count)), int64(time * float64(seen.time))}
}

// unmatched is the time in receives of lines that have too few matched messages to judge by.
func (r *rank) unmatched() (time int64) {
	var posts, polls bool
	for at := range r.calls {
		posts = posts || strings.Contains(at.operation, "MPI_Irecv") || strings.Contains(at.operation, "MPI_Imrecv") || strings.Contains(at.operation, "MPI_Recv_init")
	}
	betweenPolls := r.running - r.work
	for at, c := range r.calls {
		betweenPolls -= c.all.time
		name := strings.ToLower(at.operation)
		tests := strings.HasPrefix(name, "mpi_test")
		// A whole span would tell whether a wait was for a receive.
		completes := posts && c.whole.count < c.all.count && (tests || strings.HasPrefix(name, "mpi_wait"))
		if c.matched.count < recurring && (completes || strings.Contains(name, "recv")) {
			time, polls = time+max(0, c.all.time-c.matched.time), polls || tests
		}
	}
	if polls {
		time += max(0, betweenPolls)
	}
	return time
}

// unmatchedRemark warns of waits that are long enough to hide a late sender.
func unmatchedRemark(ranks []*rank) string {
	var worst *rank
	longest, running := leastSaving-1, longestRun(ranks)
	for _, r := range ranks {
		if time := r.unmatched(); time > longest && !r.coordinates {
			worst, longest = r, time
		}
	}
	if worst == nil || float64(longest) < unmatchedShare*float64(running) {
		return ""
	}
	remark := fmt.Sprintf("%s spends %s of its %s in receives that could not be matched with their sends, so a late sender may have gone unnoticed.",
		capitalized(nameOf(worst.process)), duration(longest), duration(running))
	if anyFolded(ranks) {
		remark += " Raise OMPTEL_SPAN_RATE to keep more of them."
	}
	return remark
}

// LateSender is a send for which receives wait. Times are nanoseconds.
type LateSender struct {
	saved.Site
	Operation string
	// Count and Time are sums over the Receivers, of which Receiver waits longest: Longest, of Running.
	Count, Time, Receivers int64
	Receiver, Sender       *saved.Process
	Longest, Running       int64
	// ReceiveSite and ReceiveOperation are where the Receiver waits most.
	ReceiveSite      saved.Site
	ReceiveOperation string
	// Saving is the wall time that an earlier send would save, beyond what mending the slow ranks does.
	Saving    int64
	Estimated bool

	receiver *rank
	seen     int64
	exchange bool // the Receiver sends from that line too
}

// sumLate returns every send that was waited for, the longest wait first.
func sumLate(ranks []*rank, estimated bool) []*LateSender {
	found := map[*line]*LateSender{}
	for _, r := range ranks {
		r.addLate(found, estimated)
	}
	return slices.SortedFunc(maps.Values(found), func(a, b *LateSender) int {
		return cmp.Or(cmp.Compare(b.Longest, a.Longest), a.Compare(b.Site), cmp.Compare(a.Operation, b.Operation))
	})
}

// isReal is false of waits that may be only the network's latency, or the sender's start-up.
func (late *LateSender) isReal() bool {
	return late.Time >= late.Count*latencyWait && (late.seen >= recurring || late.Longest >= lateOnce)
}

// findLateSenders keeps the sends that would still be late if no rank were slow. The others become a
// part of the finding about the slow rank.
func (j *judge) findLateSenders(sends []*LateSender) {
	if len(sends) == 0 {
		return
	}
	mostWork, inIncidents, claimed := slices.MaxFunc(j.ranks, bySteadyWork).steadyWork(), j.incidentDelay(), int64(0)
	for _, late := range sends {
		if !late.isReal() || !j.matters(late.Longest) {
			continue
		}
		// The receiver would have to wait this long somewhere, however early the message was sent.
		slack := mostWork - late.receiver.steadyWork() + max(0, inIncidents-late.receiver.stalled)
		if j.Imbalance != nil && j.Imbalance.Changes {
			slack = max(slack, j.Imbalance.Saving)
		}
		// A wait that is mostly explained is not a finding, since the rest may be an error of the estimate.
		if own := late.Longest - slack; 2*own < late.Longest || !j.matters(own) {
			j.attach(late)
		} else if j.stands(own, j.anyCoreDelay()) {
			late.Running, late.Saving = j.Running, max(0, own-claimed) // Ranks wait at the same time, so savings overlap.
			claimed += late.Saving
			j.LateSenders = append(j.LateSenders, *late)
		}
	}
}

// attach gives a send that follows from a slow rank to the finding about that rank.
func (j *judge) attach(late *LateSender) {
	for i := range j.Incidents {
		if found := &j.Incidents[i]; slices.Contains(found.Ranks, late.Sender) {
			found.Follows = cmp.Or(found.Follows, late)
		}
	}
	if j.Imbalance != nil {
		j.Imbalance.Follows = cmp.Or(j.Imbalance.Follows, late)
	}
}

func (r *rank) addLate(found map[*line]*LateSender, estimated bool) {
	type waits struct {
		sum
		seen     int64
		most     *calls
		mostTime int64
		bySender map[*process]int64
	}
	bySend := map[*line]*waits{}
	for pair, seen := range r.late {
		w, total := bySend[pair.send], seen.sum
		if w == nil {
			w = &waits{bySender: map[*process]int64{}}
			bySend[pair.send] = w
		}
		if estimated {
			total = pair.receive.scale(total)
		}
		if w.most == nil || cmp.Or(cmp.Compare(total.time, w.mostTime), w.most.line.Compare(pair.receive.line.Site)) > 0 {
			w.most, w.mostTime = pair.receive, total.time
		}
		w.add(total.count, total.time)
		w.seen += seen.count
		for sender, time := range seen.bySender {
			w.bySender[sender] += time
		}
	}
	for send, w := range bySend {
		if found[send] == nil {
			found[send] = &LateSender{Site: send.Site, Operation: send.operation, Estimated: estimated}
		}
		late, time := found[send], min(w.time, r.running-r.work)
		late.Count, late.Time, late.Receivers = late.Count+w.count, late.Time+time, late.Receivers+1
		if time > late.Longest {
			late.Longest, late.Receiver, late.seen, late.exchange = time, r.Process, w.seen, r.calls[send] != nil
			late.receiver = r
			late.ReceiveSite, late.ReceiveOperation = w.most.line.Site, w.most.line.operation
			late.Sender = slices.MaxFunc(slices.Collect(maps.Keys(w.bySender)), func(p, q *process) int {
				return cmp.Or(cmp.Compare(w.bySender[p], w.bySender[q]), q.Compare(p.Process))
			}).Process
		}
	}
}
