package waits

// This file reads the sidecars' notices of what has been open for long.

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/spans"
)

const (
	// One call or region that is open this long makes a hang. In a job that was ended, so do ranks
	// that had all stood still for allStill.
	longOpen = int64(4500 * time.Millisecond)
	allStill = int64(time.Second)

	maxAwaited, maxGroups, maxCycle = 64, 8, 12
)

type noticeKey struct {
	thread, start int64
	operation     string
}

type notice struct {
	Position
	saved.Window
	communicator              string
	peers                     []int64
	polling, listening, ended bool
}

func (p *process) addNotice(span *saved.Span) {
	key := noticeKey{span.Thread, span.Start, span.Text(spans.KeyOpenOperation)}
	n := p.notices[key]
	if n == nil {
		if p.notices == nil {
			p.notices = map[noticeKey]*notice{}
		}
		n = &notice{Position: Position{Operation: key.operation, Application: span.Text(spans.KeyApplicationSpan)}}
		p.notices[key] = n
	}
	if n.ended = n.ended || span.Bool(spans.KeyOpenEnded); span.End < n.End {
		return
	}
	n.Window, n.polling, n.listening = span.Window, span.Bool(spans.KeyOpenPolling), span.Listening()
	n.communicator, n.peers = span.Text(spans.KeyOpenCommunicator), span.Ints(spans.KeyOpenPeers)
	if key.operation != "" {
		n.Site = span.Site
	} else if span.Site != (saved.Site{}) {
		n.After = new(span.Site)
	}
}

// oldestNotice returns what the process has been in for longest, and still is. It ignores listeners.
func (p *process) oldestNotice() *notice { return p.oldestOf(false) }

func (p *process) oldestOf(listeners bool) (oldest *notice) {
	for _, n := range p.notices {
		if n.listening == listeners && !n.ended && (!p.end.known || p.end.failed) && (oldest == nil || n.Start < oldest.Start) {
			oldest = n
		}
	}
	return oldest
}

// Hang is a job whose ranks have stood still for long.
type Hang struct {
	// Live says that the input does not show its end.
	Live bool `json:"live"`
	// Deadlock says that some ranks wait for one another in a circle.
	Deadlock bool     `json:"deadlock"`
	OddRanks []int64  `json:"odd_ranks"`
	Ranks    []Stuck  `json:"ranks"`
	Summary  []string `json:"summary"`
}

// Stuck is what one process has been in, and for how long when it last said so.
type Stuck struct {
	Rank *int64 `json:"rank,omitempty"`
	Position
	Seconds float64 `json:"seconds"`
	// WaitingFor has the ranks that the call may be waiting for, where that is known.
	WaitingFor []int64 `json:"waiting_for"`
}

// state is one process in a hang. Without a notice it has exited, or is not known to stand still.
type state struct {
	*process
	open    *notice
	awaited []int64
}

func (s *state) inMPI() bool { return s.open != nil && s.open.inMPI() }

func findHang(world []*process) *Hang {
	if slices.ContainsFunc(world, (*process).usesMPI) { // A helper of a rank's script that has ended is no rank.
		world = slices.DeleteFunc(slices.Clone(world), func(p *process) bool { return !p.usesMPI() && p.end.known && !p.end.failed })
	}
	states := make([]*state, len(world))
	for i, p := range world {
		states[i] = &state{process: p, open: p.oldestNotice()}
	}
	addStuckListeners(states)
	if !isHung(states) {
		return nil
	}
	findAwaited(states)
	h := &Hang{Live: !slices.ContainsFunc(world, func(p *process) bool { return p.end.failed })}
	for _, s := range states {
		if s.open != nil {
			stuck := Stuck{Position: s.open.Position, Seconds: seconds(s.open.Length()), WaitingFor: append([]int64{}, s.awaited...)}
			if s.Rank != saved.None {
				stuck.Rank = &s.Rank
			}
			h.Ranks = append(h.Ranks, stuck)
		}
	}
	groups, cycle := groupStates(states), findCycle(states)
	h.OddRanks, h.Deadlock = oddRanks(states, groups), cycle != ""
	switch len(h.OddRanks) {
	case 0:
	case 1:
		h.Summary = append(h.Summary, capitalized(RankList(h.OddRanks))+" is the odd one out.")
	default:
		h.Summary = append(h.Summary, capitalized(RankList(h.OddRanks))+" are the odd ones out.")
	}
	for i, group := range groups {
		if i == maxGroups {
			h.Summary = append(h.Summary, fmt.Sprintf("The other ranks are at %d other places, which `--format json` lists.", len(groups)-i))
			break
		}
		h.Summary = append(h.Summary, describeGroup(group, h.Live))
	}
	if h.Deadlock {
		h.Summary = append(h.Summary, "That looks like a deadlock: "+cycle+".")
	}
	return h
}

// addStuckListeners is for a main thread that waits for a worker thread, which waits for a message. That
// looks like host code beside a listener, so it counts only if the sender is known and no rank goes on.
func addStuckListeners(states []*state) {
	if slices.ContainsFunc(states, func(s *state) bool { return s.open == nil || s.open.Length() < longOpen }) {
		return
	}
	for _, s := range states {
		if listener := s.oldestOf(true); s.open.Operation == "" && listener != nil && len(listener.peers) > 0 {
			s.open = listener
		}
	}
}

func isHung(states []*state) bool {
	var firstDeath int64
	for _, s := range states {
		if s.end.crashed() { // the others' waiting is no news
			return false
		}
		if at := s.end.time - s.offset; s.end.failed && (firstDeath == 0 || at < firstDeath) {
			firstDeath = at
		}
	}
	still, inMPI := firstDeath != 0, false
	for _, s := range states {
		if s.open == nil {
			still = still && s.end.known && !s.end.failed
			continue
		}
		age := s.open.Length()
		if firstDeath != 0 {
			age = min(age, firstDeath+s.offset-s.open.Start)
		}
		if age >= longOpen && s.open.Operation != "" {
			return true
		}
		still, inMPI = still && age >= allStill, inMPI || s.inMPI()
	}
	return still && inMPI
}

// findAwaited has a collective wait for the members that are not in it.
func findAwaited(states []*state) {
	type collective struct{ communicator, operation string }
	in, missing := map[int64]collective{}, map[collective][]int64{}
	var world []int64
	for _, s := range states {
		if world = append(world, s.Rank); s.open != nil {
			in[s.Rank] = collective{s.open.communicator, s.open.Operation}
		}
	}
	for _, s := range states {
		if s.open == nil {
			continue
		}
		key := collective{s.open.communicator, s.open.Operation}
		if key.communicator == "" {
			s.awaited = s.open.peers
			continue
		}
		if _, known := missing[key]; !known {
			members := s.open.peers
			if len(members) == 0 {
				members = world
			}
			absent := slices.DeleteFunc(slices.Clone(members), func(rank int64) bool { return in[rank] == key })
			missing[key] = slices.Clone(absent[:min(len(absent), maxAwaited)])
		}
		s.awaited = missing[key]
	}
}

// groupStates puts the processes that are at one site together, the smallest group first.
func groupStates(states []*state) (groups [][]*state) {
	index := map[string]int{}
	for _, s := range states {
		key := strconv.FormatBool(s.end.known && !s.end.failed)
		if s.open != nil {
			key = s.open.describe()
		}
		at, known := index[key]
		if !known {
			at, index[key], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[at] = append(groups[at], s)
	}
	slices.SortStableFunc(groups, func(a, b []*state) int { return cmp.Compare(len(a), len(b)) })
	if last := len(groups) - 1; last >= maxGroups { // the largest must be among those that are told
		groups[maxGroups-1], groups[last] = groups[last], groups[maxGroups-1]
	}
	return groups
}

// oddRanks are those that others wait for and that wait for nobody, or else those that are not
// where most are.
func oddRanks(states []*state, groups [][]*state) []int64 {
	awaited, odd := map[int64]bool{}, []int64{}
	for _, s := range states {
		for _, rank := range s.awaited {
			awaited[rank] = true
		}
	}
	for _, s := range states {
		if awaited[s.Rank] && !s.inMPI() {
			odd = append(odd, s.Rank)
		}
	}
	usual := slices.IndexFunc(groups, func(group []*state) bool {
		return 2*len(group) > len(states) || group[0].inMPI() && group[0].open.Operation == "MPI_Finalize" && 2*len(group) == len(states)
	})
	if len(odd) > 0 || usual < 0 {
		return odd
	}
	for i, group := range groups {
		for _, s := range group {
			if i != usual && s.Rank != saved.None {
				odd = append(odd, s.Rank)
			}
		}
	}
	slices.Sort(odd)
	return odd
}

// findCycle words a circle of ranks that wait for one another. There is none while any awaited rank
// could still go on, since a call that waits for several may have had the others' messages.
func findCycle(states []*state) string {
	waiting := map[int64]*state{}
	for _, s := range states {
		if s.inMPI() && len(s.awaited) > 0 {
			waiting[s.Rank] = s
		}
	}
	var at *state
	for _, s := range slices.Backward(states) {
		if slices.ContainsFunc(s.awaited, func(rank int64) bool { return waiting[rank] == nil }) {
			return ""
		}
		at = cmp.Or(waiting[s.Rank], at)
	}
	var path []string
	for seen := map[int64]int{}; at != nil; at = waiting[at.awaited[0]] {
		path = append(path, fmt.Sprintf("rank %d", at.Rank))
		if first, again := seen[at.Rank]; again {
			if path = path[first:]; len(path) > maxCycle {
				return fmt.Sprintf("%d ranks wait for one another in a circle", len(path)-1)
			}
			return path[0] + " waits for " + strings.Join(path[1:], ", which waits for ")
		}
		seen[at.Rank] = len(path) - 1
	}
	return ""
}

func describeGroup(group []*state, live bool) string {
	var ranks, awaited []int64
	shortest := int64(0)
	for _, s := range group {
		ranks, awaited = append(ranks, s.Rank), append(awaited, s.awaited...)
		if s.open != nil && (shortest == 0 || s.open.Length() < shortest) {
			shortest = s.open.Length()
		}
	}
	first, who, has := group[0], RankList(ranks), "had"
	if first.Rank == saved.None {
		who = "the program"
	}
	if live && len(group) == 1 {
		has = "has"
	} else if live {
		has = "have"
	}
	switch who = capitalized(who); {
	case first.open == nil && first.end.known && !first.end.failed:
		return fmt.Sprintf("%s %s exited.", who, has)
	case first.open == nil:
		return fmt.Sprintf("%s %s not reported being stuck anywhere.", who, has)
	}
	text := fmt.Sprintf("%s %s been %s for %s", who, has, first.open.describe(), duration(shortest))
	if first.open.polling {
		text = fmt.Sprintf("%s %s been polling %s for %s", who, has, first.open.describe(), duration(shortest))
	}
	if live {
		text += " or more"
	}
	switch {
	case len(awaited) == 0:
	case len(ranks) > 1 && slices.Equal(slices.Compact(slices.Sorted(slices.Values(awaited))), slices.Sorted(slices.Values(ranks))):
		text += ", waiting for one another"
	default:
		text += ", waiting for " + RankList(awaited)
	}
	return text + "."
}
