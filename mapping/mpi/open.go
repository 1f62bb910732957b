package mpi

// This file says what the threads are waiting in, and for whom.

import (
	"maps"
	"slices"
	"time"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/shim"
)

const (
	maxPeers = 64
	// A run of polls stays open until the thread's next call, so only its silence says that it is over.
	leastSilence = int64(100 * time.Millisecond)
	mostSilence  = int64(2 * time.Second)
)

// isOver is more patient with a long run, whose polls may be far apart.
func (r *pollRun) isOver(now int64) bool {
	return now-r.end >= min(leastSilence+(r.end-r.start)/4, mostSilence)
}

// LastPoll returns the site and time of the latest poll in the runs that are not yet handed over.
func (p *Decoder) LastPoll() (site *event.Site, end int64) {
	for _, run := range p.pollRuns {
		if run.end > end && !p.Timeline.Listens(run.ring) {
			site, end = run.site, run.end
		}
	}
	return site, end
}

// AppendOpen appends the open calls, and the oldest run of each thread that is polling.
func (p *Decoder) AppendOpen(all []event.Open, now int64) []event.Open {
	for _, call := range p.open {
		if !call.paused {
			open := event.Open{
				Start: call.start, Thread: p.Scopes.ThreadID(call.ring), Operation: call.name,
				Site: call.site, Application: call.scope.Name, Listening: call.stay != nil && call.stay.Listening,
			}
			p.awaitCall(&open, call)
			all = append(all, open)
		}
	}
	lastRing := -1
	for _, number := range slices.Sorted(maps.Keys(p.pollRuns)) { // a thread's are numbered in a row
		if run := p.pollRuns[number]; run.ring != lastRing && run.count > 1 && !run.isOver(now) {
			open := event.Open{Start: run.start, Thread: run.thread, Operation: run.name, Site: run.site, Application: run.scope.Name, Polling: true}
			open.Listening = p.Timeline.Listens(run.ring)
			if run.role == shim.RoleTest {
				p.awaitAnyRequest(&open)
			}
			all, lastRing = append(all, open), run.ring
		}
	}
	return all
}

func (p *Decoder) awaitCall(open *event.Open, call *openCall) {
	switch {
	case call.role == shim.RoleFinalize:
		open.Communicator = worldID
	case call.gathering != alone:
		awaitMembers(open, call.comm)
	case call.role == shim.RoleWait:
		if r := p.requests.find(call.Handle, call); r != nil {
			awaitRequest(open, r)
		} else {
			p.awaitAnyRequest(open)
		}
	case call.role == shim.RoleSend, call.role == shim.RoleExchange && call.Source == shim.RankNone:
		awaitPeer(open, call.outgoing())
	case call.role >= shim.RoleReceive && call.role <= shim.RoleMatch:
		awaitPeer(open, call.incoming())
	}
}

// awaitAnyRequest is for a call whose requests are listed only at its end. Sends count only if
// nothing else is pending, since most are long done.
func (p *Decoder) awaitAnyRequest(open *event.Open) {
	var sends event.Open
	for _, r := range p.requests.byHandle {
		switch {
		case !r.active:
		case r.sentOn != nil && r.receive == nil:
			awaitRequest(&sends, r)
		case open.Communicator == 0 || r.collective && r.envelope.comm != nil && r.envelope.comm.id < open.Communicator:
			awaitRequest(open, r)
		}
	}
	if len(open.Peers) == 0 && open.Communicator == 0 && !p.awaitsAnySource() {
		open.Peers = sends.Peers
	}
}

func (p *Decoder) awaitsAnySource() bool {
	for _, r := range p.requests.byHandle {
		if r.receive != nil && r.receive.peer == shim.RankAny {
			return true
		}
	}
	return false
}

func awaitRequest(open *event.Open, r *request) {
	switch {
	case r.collective:
		awaitMembers(open, r.envelope.comm)
	case r.receive != nil:
		awaitPeer(open, r.receive.envelope)
	case r.sentOn != nil, r.pairing != nil:
		awaitPeer(open, r.envelope)
	}
}

// awaitPeer keeps the lowest ranks, in order.
func awaitPeer(open *event.Open, e envelope) {
	rank := e.comm.worldRank(e.peer)
	if at, known := slices.BinarySearch(open.Peers, rank); rank >= 0 && !known {
		open.Peers = slices.Insert(open.Peers, at, rank)
		open.Peers = open.Peers[:min(len(open.Peers), maxPeers)]
	}
}

func awaitMembers(open *event.Open, c *communicator) {
	if c != nil && c.id != 0 {
		open.Communicator, open.Peers = c.id, slices.Clone(c.members[:min(len(c.members), maxPeers)])
	}
}
