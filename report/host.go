package report

// This file says where the time outside offload and MPI went.

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/omptel/omptel/analysis/profile"
	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/report/saved"
)

// HostPart is a part of Run.HostTime.
type HostPart struct {
	Kind string `json:"kind"`
	// Site is a parallel region's or a poll's. After ran just before the part, and Before ended it.
	saved.Site
	At     *Mark    `json:"-"`
	After  *Mark    `json:"after,omitempty"`
	Before *Mark    `json:"before,omitempty"`
	Count  int64    `json:"count"`
	Time   Duration `json:"seconds"`
	Largest
	// Functions has the hottest functions in it, if it was sampled.
	Functions []HostFunction `json:"functions,omitempty"`
	// Shortest is the shortest gap of the Count, or the shortest whole parallel region.
	Shortest Duration `json:"-"`
	// EachStep is as in a Line, for a parallel region.
	EachStep Duration `json:"-"`
	*Team
}

// Team is what only a parallel region has.
type Team struct {
	// Whole includes the regions and calls inside, which HostPart.Time leaves out.
	Whole Duration `json:"total_seconds"`
	// Wait is the time at barriers and for tasks, and ThreadTime all the time. Both are sums over the threads.
	Wait       Duration `json:"wait_seconds"`
	ThreadTime Duration `json:"-"`
	Threads    int64    `json:"threads"` // of the largest team
	// WaitEstimated says that some of Wait comes from a sample.
	WaitEstimated bool `json:"wait_estimated,omitempty"`
}

func (t *Team) add(other Team) {
	*t = Team{t.Whole + other.Whole, t.Wait + other.Wait, t.ThreadTime + other.ThreadTime, max(t.Threads, other.Threads), t.WaitEstimated || other.WaitEstimated}
}

// The values of HostPart.Kind.
const (
	Gap      = "gap"
	Parallel = "parallel"
	Polling  = "polling"
	Start    = "start"
	Exit     = "exit"
	Paused   = profile.Paused
	// Other is the smallest parts together, and in a killed run the time since the last profile.
	Other = "other"
)

// Key is equal for the same part of different processes.
func (h HostPart) Key() Key { return Key{h.At, h.After, h.Before} }

func (p part) expand() HostPart {
	h := HostPart{Kind: Other, After: p.after, Before: p.before, Count: p.count, Time: p.time, Shortest: p.shortest, At: p.at}
	switch {
	case p.at != nil:
		h.Kind, h.Site = p.at.Construct, p.at.Site
	case p.after != nil && p.before != nil:
		h.Kind = Gap
	case p.before != nil:
		h.Kind = Start
	case p.after != nil:
		h.Kind = Exit
	}
	return h
}

// hostParts returns nothing but the parallel regions for a process without a profile.
func (p *process) hostParts() (parts []HostPart) {
	if p.measured == nil {
		for at, team := range p.teams {
			mark := p.shared.mark(Mark{at.site, Parallel})
			parts = append(parts, part{Key: Key{at: mark}, count: p.tallies[at].Count, time: team.Whole}.expand())
		}
	} else {
		for _, one := range p.measured.host {
			if waited := p.polling[one.Key].waited; waited > 0 {
				parts = append(parts, one.asPolling(waited))
				if one.time -= waited; one.time == 0 {
					continue
				}
			}
			parts = append(parts, one.expand())
		}
	}
	teams, steps := map[saved.Site]*Team{}, map[saved.Site]Duration{}
	for at, team := range p.teams {
		entry(teams, at.site).add(*team)
		steps[at.site] = max(steps[at.site], p.stepsOf(p.tallies[at]))
	}
	for i := range parts {
		if parts[i].Kind == Parallel {
			parts[i].Team = entry(teams, parts[i].Site)
			if count := steps[parts[i].Site]; count > 0 {
				parts[i].EachStep = parts[i].Time / count
			}
		}
	}
	return parts
}

// busyTime is the wall time that the gaps leave. A device that works on after its region has ended
// claims its time back from them.
func (p *process) busyTime(row *Process, costs map[lineKey]*Cost) Duration {
	busy := row.WallTime
	if p.measured != nil {
		for _, one := range p.measured.host {
			busy -= one.time
		}
		inRegions, onDevice := map[lineKey]Duration{}, map[lineKey]bool{}
		for a, t := range p.tallies {
			if a.kind.IsRegion() {
				inRegions[a.line()] += t.Time
			} else if a.kind.IsDeviceSide() {
				onDevice[a.line()] = true
			}
		}
		for at := range onDevice {
			busy += max(0, costs[at].Time-inRegions[at])
		}
	}
	return max(0, min(busy, row.Time, row.WallTime))
}

// hostTimes sums the parts over the processes, the largest first.
func hostTimes(processes []*process, rows []Process) []HostPart {
	sums := map[Key]*HostPart{}
	for i, p := range processes {
		parts, unsplit := p.hostParts(), rows[i].HostTime
		for _, one := range parts {
			unsplit -= one.Time
		}
		if p.measured != nil && !p.ended && unsplit > 0 {
			parts = append(parts, HostPart{Kind: Other, Time: unsplit})
		}
		for _, one := range parts {
			sum := entry(sums, one.Key())
			team := sum.Team
			if one.Team != nil {
				team = cmp.Or(team, &Team{})
				team.add(*one.Team)
			}
			one.Largest = sum.Largest
			one.note(p, one.Time)
			one.Count, one.Time, one.Team = one.Count+sum.Count, one.Time+sum.Time, team
			one.EachStep += sum.EachStep
			*sum = one
		}
	}
	all := make([]HostPart, 0, len(sums))
	for _, sum := range sums {
		all = append(all, *sum)
	}
	slices.SortFunc(all, func(a, b HostPart) int {
		if a.Time != b.Time {
			return cmp.Compare(b.Time, a.Time)
		}
		return cmp.Or(a.At.compare(b.At), a.After.compare(b.After), a.Before.compare(b.Before))
	})
	return all
}

func (m *Mark) compare(other *Mark) int {
	m, other = cmp.Or(m, &Mark{}), cmp.Or(other, &Mark{})
	return cmp.Or(m.Compare(other.Site), cmp.Compare(m.Construct, other.Construct))
}

// Describe says where the time is, as in "between the kernel at a.c:8 and the MPI_Send at b.c:40".
func (h HostPart) Describe() string {
	return h.DescribeWith(func(site saved.Site) string {
		_, site.File = path.Split(site.File)
		return site.Location()
	})
}

// DescribeWith is Describe with another way to write a site.
func (h HostPart) DescribeWith(location func(saved.Site) string) string {
	switch {
	case h.Kind == Polling:
		return "polling in " + strings.TrimPrefix(h.At.Describe(location), "the ")
	case h.At != nil:
		return "in " + h.At.Describe(location)
	case h.Kind == Gap && h.After == h.Before:
		return "between one run of " + h.After.Describe(location) + " and the next"
	case h.Kind == Gap:
		return "between " + h.After.Describe(location) + " and " + h.Before.Describe(location)
	case h.Kind == Start:
		return "at start-up, before " + h.Before.Describe(location)
	case h.Kind == Exit:
		return "before exit, after " + h.After.Describe(location)
	}
	return "in other host code"
}

// Describe gives "the kernel at a.c:8".
func (m *Mark) Describe(location func(saved.Site) string) string {
	name := "the " + m.Construct
	switch m.Construct {
	case event.Target.String():
		name = "the kernel"
	case Parallel:
		name = "the parallel region"
	case Paused:
		name = "a pause"
	}
	if m.Site == (saved.Site{}) {
		return name
	}
	return name + " at " + location(m.Site)
}
