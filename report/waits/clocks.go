package waits

// This file estimates how far the hosts' clocks differ. No receive ends before its send begins, and
// no member leaves a meeting before the last has come: each such pair of times bounds an offset.

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/omptel/omptel/text/units"
)

const (
	keptExits = 31
	// Ranks on one clock may leave meetings this far apart.
	exitScatter = int64(time.Millisecond)
	// maxRounds bounds the work where offsets must be passed along a long chain of hosts.
	maxRounds = 32
	unbounded = math.MaxInt64 / 4
)

// link is what is known of two hosts, of which the first has the lower number.
type link struct {
	// least and most bound the second's offset less the first's.
	least, most int64
	// exits are by how much later the second left some meetings.
	exits []int64
}

type clocks struct {
	hosts map[*process]int // numbered in the order of their first ranks
	count int
	links map[[2]int]*link
}

func newClocks(all []*process) *clocks {
	type host struct{ run, name string }
	c, numbers := &clocks{hosts: map[*process]int{}, links: map[[2]int]*link{}}, map[host]int{}
	for _, p := range all {
		key := host{p.Run, p.Host}
		if _, known := numbers[key]; !known {
			numbers[key] = len(numbers)
		}
		c.hosts[p] = numbers[key]
	}
	c.count = len(numbers)
	return c
}

// link returns nil for one host, and a sign of -1 if q's comes first.
func (c *clocks) link(p, q *process) (l *link, sign int64) {
	if p.Host == q.Host || p.Run != q.Run {
		return nil, 0
	}
	key, sign := [2]int{c.hosts[p], c.hosts[q]}, int64(1)
	if key[0] > key[1] {
		key[0], key[1], sign = key[1], key[0], -1
	}
	if c.links[key] == nil {
		c.links[key] = &link{least: -unbounded, most: unbounded}
	}
	return c.links[key], sign
}

// order takes a time of p's that truly came no later than one of q's.
func (c *clocks) order(p *process, before int64, q *process, after int64) {
	switch l, sign := c.link(p, q); sign {
	case 1:
		l.most = min(l.most, after-before)
	case -1:
		l.least = max(l.least, before-after)
	}
}

// meet sets each member against the last to come, which is the one that stayed shortest.
func (c *clocks) meet(members []member) {
	if !members[0].holdsAll {
		return
	}
	last := slices.MinFunc(members, func(a, b member) int { return cmp.Compare(a.end.end-a.start, b.end.end-b.start) })
	for _, other := range members {
		if l, sign := c.link(last.process, other.process); l != nil && other.holdsAll {
			c.order(last.process, last.start, other.process, other.end.end)
			c.order(other.process, other.start, last.process, last.end.end)
			if len(l.exits) < keptExits {
				l.exits = append(l.exits, sign*(other.end.end-last.end.end))
			}
		}
	}
}

func (l *link) isOneSided() bool { return l.least == -unbounded || l.most == unbounded }

// estimate is 0 unless the times show otherwise.
func (l *link) estimate() int64 {
	contradicted := l.least > 0 || l.most < 0
	if n := len(l.exits); n > 0 {
		slices.Sort(l.exits)
		median, scatter := l.exits[n/2], l.exits[3*n/4]-l.exits[n/4]
		if size := max(median, -median); contradicted || n >= recurring && size > exitScatter+4*scatter {
			return min(max(median, l.least), l.most)
		}
	}
	// Midway is right if both ways are equally quick. But one bound is far off where receives come late.
	switch half := (l.most - l.least) / 2; {
	case l.least > 0:
		return l.least + min(half, l.least/8)
	case l.most < 0:
		return l.most - min(half, -l.most/8)
	}
	return 0
}

func (c *clocks) solve(all []*process) {
	keys := slices.SortedFunc(maps.Keys(c.links), func(a, b [2]int) int { return slices.Compare(a[:], b[:]) })
	_, roots := c.spread(keys)
	// A link with one bound gives no estimate. So all the groups that the others join start level, by
	// their foremost clocks, and end no further apart than the bounds demand.
	guess, groups := c.spread(slices.DeleteFunc(slices.Clone(keys), func(key [2]int) bool { return c.links[key].isOneSided() }))
	foremost := make([]int64, c.count)
	for host, group := range groups {
		foremost[group] = max(foremost[group], guess[host])
	}
	for host, group := range groups {
		guess[host] -= foremost[group]
	}
	// Clocks that drift allow no offset that suits the whole run. Then the bounds must give a little.
	slack, offsets := int64(0), slices.Clone(guess)
	for ; !c.relax(keys, offsets, slack); slack = max(2*slack, int64(time.Microsecond)) {
		copy(offsets, guess)
	}
	firsts := map[string]int{} // the group of each run's first host
	for _, p := range all {
		host := c.hosts[p]
		if _, known := firsts[p.Run]; !known {
			firsts[p.Run] = groups[host]
		}
		p.offset, p.residual = offsets[host]-offsets[roots[host]], 0
		if groups[host] != firsts[p.Run] {
			p.residual = unbounded
		} else if slack > 0 && roots[host] != host {
			p.residual = slack
		}
	}
}

// spread passes the estimates on from the first host of each group that is linked.
func (c *clocks) spread(keys [][2]int) (offsets []int64, roots []int) {
	neighbours := make([][][2]int, c.count)
	for _, key := range keys {
		neighbours[key[0]], neighbours[key[1]] = append(neighbours[key[0]], key), append(neighbours[key[1]], key)
	}
	offsets, roots = make([]int64, c.count), slices.Repeat([]int{-1}, c.count)
	for root := range roots {
		if roots[root] >= 0 {
			continue
		}
		roots[root] = root
		for queue := []int{root}; len(queue) > 0; queue = queue[1:] {
			for _, key := range neighbours[queue[0]] {
				next, sign := key[1], int64(1)
				if next == queue[0] {
					next, sign = key[0], -1
				}
				if roots[next] < 0 {
					roots[next], offsets[next], queue = root, offsets[queue[0]]+sign*c.links[key].estimate(), append(queue, next)
				}
			}
		}
	}
	return offsets, roots
}

// relax moves offsets until all bounds hold, as Bellman and Ford do, and says whether they came to rest.
func (c *clocks) relax(keys [][2]int, offsets []int64, slack int64) bool {
	for round := range maxRounds {
		moved := false
		for i := range keys {
			key := keys[i]
			if round%2 == 1 {
				key = keys[len(keys)-1-i]
			}
			switch l, difference := c.links[key], offsets[key[1]]-offsets[key[0]]; {
			case difference > l.most+slack:
				offsets[key[1]], moved = offsets[key[0]]+l.most+slack, true
			case difference < l.least-slack:
				offsets[key[0]], moved = offsets[key[1]]-l.least+slack, true
			}
		}
		if !moved {
			return true
		}
	}
	return slack > unbounded/2
}

// ClockOffset is how far a host's clock is ahead of that of the first rank.
type ClockOffset struct {
	Host    string  `json:"host"`
	Seconds float64 `json:"seconds"`
	// Unbounded says that Seconds suits the messages, but the true offset may be any distance from it.
	Unbounded bool `json:"unbounded,omitempty"`
}

func (run *Run) addOffsets(processes []*process) {
	run.ClockOffsets = []ClockOffset{}
	var ahead, behind, residual int64
	listed, known := map[string]bool{}, true
	for _, p := range processes {
		if ahead, behind = max(ahead, p.offset), min(behind, p.offset); p.residual == unbounded {
			known = false
		} else {
			residual = max(residual, p.residual)
		}
		if !listed[p.Host] {
			listed[p.Host], run.ClockOffsets = true, append(run.ClockOffsets, ClockOffset{p.Host, seconds(p.offset), p.residual == unbounded})
		}
	}
	if ahead == behind && residual == 0 {
		run.ClockOffsets = run.ClockOffsets[:0]
		return
	}
	farthest := slices.MaxFunc(run.ClockOffsets, func(a, b ClockOffset) int { return cmp.Compare(math.Abs(a.Seconds), math.Abs(b.Seconds)) })
	way := "ahead of"
	if farthest.Seconds < 0 {
		way = "behind"
	}
	remark := fmt.Sprintf("The times of messages and collectives show that the hosts' clocks differ by up to %s: %s is %s %s %s. Times are corrected for that.",
		duration(ahead-behind), farthest.Host, units.Seconds(math.Abs(farthest.Seconds)), way, processes[0].Host)
	if !known {
		remark = fmt.Sprintf("The hosts' clocks differ by at least %s. The true offsets cannot be known, as messages between some hosts "+
			"went one way or not at all. Times are corrected so that no receive ends before its send begins.", duration(ahead-behind))
	}
	if residual > 0 {
		remark += fmt.Sprintf(" They also drifted, which leaves errors of up to %s.", duration(residual))
	}
	run.Remarks = append(run.Remarks, remark)
}
