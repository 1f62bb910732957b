package report

import (
	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/report/saved"
)

// cost says what an activity adds to the summary. Counts and bytes always come from the host's
// spans, and time from the device's where it has any. Regions add nothing: see lineCosts.
func (p *process) cost(a *activity, total Total) Cost {
	switch {
	case p.timedByDevice(a):
		total.Time = Duration(p.workOf(a).lostShare * float64(total.Time))
	case a.kind.IsDeviceSide():
		total = Total{Time: p.deviceTime(a, total.Time)}
	case a.kind == event.Delete: // counted with its alloc
		total = Total{Time: total.Time}
	}
	cost := Cost{Time: total.Time}
	switch {
	case a.mpi:
		cost.MPI = total
	case a.kind == event.Submit, a.kind == event.Kernel:
		cost.Kernels = total
	case a.kind == event.ToDevice, a.direction == event.HostToDevice.String():
		cost.ToDevice = total
	case a.kind == event.FromDevice, a.direction == event.DeviceToHost.String():
		cost.FromDevice = total
	case a.kind == event.BetweenDevices, a.kind == event.DeviceCopy:
		cost.BetweenDevices = total
	case a.kind == event.Alloc, a.kind == event.Delete:
		cost.Allocations = total
	case a.kind.IsRegion():
		return Cost{}
	default:
		cost.Runtime = total.Time
	}
	return cost
}

// lineKey is a site, and for MPI the call made there, which tells calls apart when no site is known.
type lineKey struct {
	site    saved.Site
	mpiCall string
}

func (a *activity) line() lineKey {
	if a.mpi {
		return lineKey{a.site, a.operation}
	}
	return lineKey{site: a.site}
}

// lineCosts returns what the process spent on each line. Time in a region that its operations
// do not explain is the runtime's.
func (p *process) lineCosts() map[lineKey]*Cost {
	costs := map[lineKey]*Cost{}
	inRegions := map[lineKey]Duration{}
	for a, t := range p.tallies {
		if a.kind == event.Parallel { // host code, and what it encloses has spans of its own
			continue
		}
		cost := p.cost(a, t.Total)
		cost.Polls = p.polls[a]
		entry(costs, a.line()).add(cost)
		if a.kind.IsRegion() {
			inRegions[a.line()] += t.Time
		}
	}
	for at, cost := range costs {
		rest := max(0, inRegions[at]-cost.Time)
		cost.add(Cost{Time: rest, Runtime: rest})
	}
	return costs
}

// entry returns the value for a key, after adding a zero one if there was none.
func entry[K comparable, V any](m map[K]*V, key K) *V {
	if m[key] == nil {
		m[key] = new(V)
	}
	return m[key]
}
