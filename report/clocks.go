package report

// This file decides whose clock times a process's kernels and copies.

import (
	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/report/saved"
)

// deviceWork is how one process's kernels, or its copies, were timed.
type deviceWork struct {
	// timed has the devices whose own spans belong to the host's operations.
	timed map[int64]bool
	// hostHasNoSite says that some host operations have no site, so a device span with none may be theirs.
	hostHasNoSite bool
	// foreignShare is the part of the stray spans that no operation can have issued, such as a
	// library's kernels. The time of the rest is in the host's spans already.
	foreignShare float64
}

// isStray says whether device spans hang under the process span, tied to no operation.
func (w deviceWork) isStray(a *activity) bool {
	return a.site == saved.Site{} && (a.device == saved.None || !w.hostHasNoSite)
}

// chooseClocks must follow the last span, and come before any cost is asked for.
func (p *process) chooseClocks() {
	p.kernels = p.deviceWork(func(k event.Kind) bool { return k == event.Submit }, event.Kernel, func(t *tally) int64 { return t.Count })
	p.copies = p.deviceWork(event.Kind.IsTransfer, event.DeviceCopy, func(t *tally) int64 { return t.Bytes })
}

// deviceWork sets the amount of work that the host issued against the amount that the devices timed.
func (p *process) deviceWork(issues func(event.Kind) bool, onDevice event.Kind, amount func(*tally) int64) deviceWork {
	w := deviceWork{timed: map[int64]bool{}}
	var untimed, stray int64
	for a, t := range p.tallies {
		if issues(a.kind) {
			untimed += amount(t)
			w.hostHasNoSite = w.hostHasNoSite || a.site == saved.Site{}
		}
	}
	for a, t := range p.tallies {
		switch {
		case a.kind != onDevice:
		case w.isStray(a):
			stray += amount(t)
		default:
			untimed -= amount(t)
			w.timed[a.device] = true
		}
	}
	if foreign := stray - max(0, untimed); foreign > 0 {
		w.foreignShare = float64(foreign) / float64(stray)
	}
	return w
}

// timedByDevice says whether the device's own spans give the time of a submit or transfer.
func (p *process) timedByDevice(a *activity) bool {
	return a.kind == event.Submit && p.kernels.timed[a.device] || a.kind.IsTransfer() && p.copies.timed[a.device]
}

// deviceTime returns the part of some device spans' time that no host span counts.
func (p *process) deviceTime(a *activity, whole Duration) Duration {
	w := p.copies
	if a.kind == event.Kernel {
		w = p.kernels
	}
	if w.isStray(a) {
		return Duration(w.foreignShare * float64(whole))
	}
	return whole
}

// clocks says whether the host's clock, and a device's, timed any kernel or transfer. Stray copies
// do not count, as the runtime always makes a few of its own.
func (p *process) clocks() (host, device bool) {
	for a := range p.tallies {
		if a.kind == event.Submit || a.kind.IsTransfer() {
			host = host || !p.timedByDevice(a)
		}
	}
	return host, len(p.kernels.timed)+len(p.copies.timed) > 0 || p.kernels.foreignShare > 0
}
