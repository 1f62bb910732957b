package spans

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/totals"
)

const (
	// The process span has space for so many peers. More go on spans of their own.
	processPeers, peersInSpan = 16, 256
)

func (d *draft) addWaiting(span *Span, c *event.Call) {
	if m := &c.Meeting; m.ID != 0 {
		span.put(KeyMeetingID, IDValue, "", d.ids.message(m.ID))
		span.addInt(KeyMeetingSize, int64(m.Size))
		if m.Work >= 0 {
			span.addInt(KeyMeetingWork, m.Work)
		}
	}
	if c.Waited > 0 && len(c.Received) > 0 {
		span.addInt(KeyMPIWaited, c.Waited)
	}
	if c.Nested > 0 {
		span.addInt(KeyMPINested, c.Nested)
	}
	if c.Continued {
		span.add(True(KeyMPIContinued))
	}
	if c.Listening {
		span.add(True(KeyListening))
	}
}

func (s *Span) addTeamWait(region *event.Scope) {
	s.addInt(KeyWaitDuration, region.Wait)
	if region.WaitIsEstimate {
		s.add(True(KeyWaitEstimated))
	}
}

// SendOpen says that something has been open until now, or that it has ended at last. The span is
// no operation, so the real one is still the only one that counts.
func (b *Builder) SendOpen(open *event.Open, now int64, ended bool) {
	if !b.process.sampled {
		return
	}
	title := "still in "
	if ended {
		title = "no longer in "
	}
	span := b.draft.note(title+cmp.Or(open.Operation, "host code"), RoleOpen, &event.Item{Site: open.Site}, now)
	span.Start = min(open.Start, span.Start)
	span.addOpen(open)
	if ended {
		span.add(True(KeyOpenEnded))
	}
	b.router.sendAside(b.process)
}

func (s *Span) addOpen(open *event.Open) {
	s.addText(KeyOpenOperation, open.Operation)
	s.addNumber(KeyThread, uint64(open.Thread))
	s.addText(KeyApplicationSpan, open.Application)
	if open.Communicator != 0 {
		s.add(ID(KeyOpenCommunicator, open.Communicator))
	}
	var peers []string
	for _, peer := range open.Peers {
		peers = append(peers, strconv.Itoa(int(peer)))
	}
	if len(peers) > 0 {
		s.add(List(KeyOpenPeers, strings.Join(peers, ",")))
	}
	if open.Polling {
		s.add(True(KeyOpenPolling))
	}
	if open.Listening {
		s.add(True(KeyListening))
	}
}

// SendMeetings is for the end of the run. It sends nothing if every call has its span.
func (b *Builder) SendMeetings(meetings *totals.Meetings) {
	if !b.process.sampled || b.chooser.KeepsAll() {
		return
	}
	var entries []string
	for _, m := range meetings.Sample() {
		entries = append(entries, fmt.Sprintf("%016x:%d:%d:%.4g", b.draft.ids.message(m.ID), m.Size, m.Work, m.StandsFor))
	}
	if len(entries) > 0 {
		b.draft.note("sample of collectives", RoleTraffic, &event.Item{}, b.process.End).add(List(KeyMeetingSample, strings.Join(entries, ",")))
		b.router.sendAside(b.process)
	}
}

// SendTraffic is for the end of the run. It returns the attributes for the process span.
func (b *Builder) SendTraffic(traffic *totals.Traffic) []Attribute {
	var peers, sizes []string
	for peer, sent := range traffic.ByPeer {
		peers = append(peers, fmt.Sprintf("%d:%d:%d", peer, sent.Count, sent.Bytes))
	}
	for class, sent := range traffic.BySize {
		if sent.Count > 0 {
			sizes = append(sizes, fmt.Sprintf("%d:%d:%d", uint64(1)<<class, sent.Count, sent.Bytes))
		}
	}
	if len(sizes) == 0 || !b.process.sampled {
		return nil
	}
	own := min(len(peers), processPeers)
	for more := range slices.Chunk(peers[own:], peersInSpan) {
		b.draft.note("messages sent", RoleTraffic, &event.Item{}, b.process.End).add(List(KeySentByPeer, strings.Join(more, ",")))
		b.router.sendAside(b.process)
	}
	attributes := []Attribute{List(KeySentBySize, strings.Join(sizes, ","))}
	if own > 0 {
		attributes = append(attributes, List(KeySentByPeer, strings.Join(peers[:own], ",")))
	}
	if traffic.Elsewhere.Count > 0 {
		attributes = append(attributes, Int(KeySentElsewhere, traffic.Elsewhere.Count))
	}
	return attributes
}
