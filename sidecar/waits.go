package sidecar

// This file tells what the process waits for: while it is stuck, and in sum at its end.

import (
	"cmp"
	"slices"
	"time"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/totals"
)

const (
	// longOpen is when a call or region is first made known. That is repeated as its age doubles.
	longOpen = int64(5 * time.Second)
	// When a process dies, what it was in is made known from this age.
	openAtDeath   = int64(time.Second)
	checkOpenEach = int64(500 * time.Millisecond)
	maxAnnounced  = 16
)

// waits is the stage for what the report needs to set ranks against one another.
type waits struct {
	traffic  totals.Traffic
	meetings totals.Meetings
	usesMPI  bool
	// lastSite ran last on the host, and lastEnd is when it ended.
	lastSite *event.Site
	lastEnd  int64

	checked   int64
	announced []announcement
	// patience is twice the longest that an announced operation took, where it did end. So a program
	// whose kernels all take minutes costs a few spans, and not a few for each kernel.
	patience map[openKey]int64
}

type openKey struct {
	site      *event.Site
	operation string
}

type announcement struct {
	event.Open
	age int64
}

func (a *announcement) is(open event.Open) bool {
	return a.Thread == open.Thread && a.Start == open.Start && a.Operation == open.Operation
}

func (w *waits) ran(site *event.Site, end int64) {
	w.lastSite, w.lastEnd = cmp.Or(site, w.lastSite), max(w.lastEnd, end)
}

// HostDone takes regions in the order of the host, which Region does not.
func (w *waits) HostDone(r *event.Region) {
	if r.Kind.IsRegion() {
		w.ran(r.Site, r.End)
	} else {
		w.ran(nil, r.End)
	}
}

func (w *waits) Call(c *event.Call) {
	w.usesMPI = true
	w.traffic.Add(c)
	if !c.Listening {
		w.ran(c.Site, c.End)
	}
}

func (w *waits) ScopeEnd(s *event.Scope) { w.ran(s.Site, s.End) }

// open lists what threads are in. Host code counts only in a rank, which others may be waiting for.
func (p *pipeline) open(now int64) []event.Open {
	all, w := p.mapper.Open(now), &p.waits
	if len(all) == 0 {
		return nil
	}
	switch last := &all[len(all)-1]; {
	case last.Operation == event.Parallel.String(): // it may enclose the whole program
		last.Start = max(last.Start, w.lastEnd)
	case last.Operation != "":
	case !w.usesMPI:
		return nil
	case w.lastEnd >= last.Start:
		last.Start, last.Site = w.lastEnd, w.lastSite
	}
	for i := range all {
		if all[i].Listening { // it stands still only as long as the rest of the process does
			all[i].Start = max(all[i].Start, w.lastEnd)
		}
	}
	return all
}

// announceOpen sends at once what has been open for long, and what no longer is.
func (p *pipeline) announceOpen(now int64) {
	w := &p.waits
	if now-w.checked < checkOpenEach {
		return
	}
	w.checked = now
	all := p.open(now)
	sent := p.announceEnded(all, now)
	for _, open := range all {
		age := now - open.Start
		at := slices.IndexFunc(w.announced, func(a announcement) bool { return a.is(open) })
		switch {
		case at >= 0 && age >= 2*w.announced[at].age:
			w.announced[at].age = age
		case at < 0 && age >= max(longOpen, w.patience[openKey{open.Site, open.Operation}]) && len(w.announced) < maxAnnounced:
			w.announced = append(w.announced, announcement{open, age})
		default:
			continue
		}
		p.builder.SendOpen(&open, now, false)
		sent = true
	}
	if sent {
		p.exporter.Flush()
	}
}

func (p *pipeline) announceEnded(all []event.Open, now int64) (sent bool) {
	w := &p.waits
	w.announced = slices.DeleteFunc(w.announced, func(a announcement) bool {
		if slices.ContainsFunc(all, a.is) {
			return false
		}
		if w.patience == nil {
			w.patience = map[openKey]int64{}
		}
		w.patience[openKey{a.Site, a.Operation}] = 2 * (now - a.Start)
		p.builder.SendOpen(&a.Open, now, true)
		sent = true
		return true
	})
	return sent
}

// announceLast comes before the decoders close what is open. Host code leaves no span that is cut
// off, so it is made known at any age.
func (p *pipeline) announceLast(end programEnd, now int64) {
	var all []event.Open
	if end.failure != "" {
		all = p.open(now)
	}
	p.announceEnded(all, now)
	for _, open := range all[:min(len(all), maxAnnounced)] {
		if now-open.Start >= openAtDeath || open.Operation == "" && end.died() {
			p.builder.SendOpen(&open, now, false)
		}
	}
}

// sendWaits returns the attributes for the process span.
func (p *pipeline) sendWaits() []spans.Attribute {
	if !p.waits.usesMPI {
		return nil
	}
	p.builder.SendMeetings(&p.waits.meetings)
	return append(p.builder.SendTraffic(&p.waits.traffic), spans.Int(spans.KeyMPIWaited, p.mapper.Waited()))
}
