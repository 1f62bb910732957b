package report

// This file decides whose clock times a process's kernels and copies.

import (
	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/report/saved"
)

// If more than this share of the device spans was lost, the run counts as timed by both clocks.
const notableLoss = 0.01

// deviceWork is how one process's kernels, or its copies, were timed.
type deviceWork struct {
	// timed has the devices whose own spans belong to the host's operations.
	timed map[int64]bool
	// hostHasNoSite says that some host operations have no site, so a device span with none may be theirs.
	hostHasNoSite bool
	// foreignShare is the part of the stray spans that no operation can have issued, such as a
	// library's kernels. The time of the rest is in the host's spans already.
	foreignShare float64
	// lostShare is the part of the host's operations whose device spans were lost, as when the program
	// takes device tracing over. The host's clock times that part.
	lostShare float64
}

// isStray says whether device spans hang under the process span, tied to no operation.
func (w deviceWork) isStray(a *activity) bool {
	return a.site == saved.Site{} && (a.device == saved.None || !w.hostHasNoSite)
}

// chooseClocks must follow the last span, and come before any cost is asked for.
func (p *process) chooseClocks() {
	p.kernels = p.deviceWork(func(k event.Kind) bool { return k == event.Submit }, event.Kernel, func(t *tally) int64 { return t.Count })
	p.memsets = p.deviceWork(func(k event.Kind) bool { return k == event.Memset }, event.DeviceMemset, func(t *tally) int64 { return t.Count })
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
	issued := untimed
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
	if lost := untimed - stray; lost > 0 && p.lost["device_spans"] > 0 {
		w.lostShare = float64(lost) / float64(issued)
	}
	return w
}

// workOf returns nil for an activity that no device times.
func (p *process) workOf(a *activity) *deviceWork {
	switch {
	case a.kind == event.Submit, a.kind == event.Kernel:
		return &p.kernels
	case a.kind == event.Memset, a.kind == event.DeviceMemset:
		return &p.memsets
	case a.kind.IsTransfer(), a.kind == event.DeviceCopy:
		return &p.copies
	}
	return nil
}

// timedByDevice says whether the device's own spans give the time of one of the host's operations.
func (p *process) timedByDevice(a *activity) bool {
	w := p.workOf(a)
	return w != nil && !a.kind.IsDeviceSide() && w.timed[a.device]
}

// deviceTime returns the part of some device spans' time that no host span counts.
func (p *process) deviceTime(a *activity, whole Duration) Duration {
	if w := p.workOf(a); w.isStray(a) {
		return Duration(w.foreignShare * float64(whole))
	}
	return whole
}

// clocks says whether the host's clock, and a device's, timed any kernel or transfer. Stray copies
// do not count, as the runtime always makes a few of its own.
func (p *process) clocks() (host, device bool) {
	for a := range p.tallies {
		if a.kind == event.Submit || a.kind.IsTransfer() {
			host = host || !p.timedByDevice(a) || p.workOf(a).lostShare > notableLoss
		}
	}
	return host, len(p.kernels.timed)+len(p.copies.timed) > 0 || p.kernels.foreignShare > 0
}
