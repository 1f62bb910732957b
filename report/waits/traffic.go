package waits

// This file says who talks to whom, and in messages of what size.

import (
	"cmp"
	"fmt"
	"maps"
	"math/bits"
	"slices"

	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/text/units"
)

const maxPairs = 1 << 16

// Sent is some point-to-point messages.
type Sent struct {
	Count int64 `json:"count"`
	Bytes int64 `json:"bytes"`
}

// Messages is what one rank sent to another.
type Messages struct {
	World string `json:"world,omitempty"`
	From  int64  `json:"from"`
	To    int64  `json:"to"`
	Sent
}

// MessageSize is the messages of more than half of UpTo bytes.
type MessageSize struct {
	UpTo int64 `json:"up_to"`
	Sent
}

type tally map[int64]Sent

func (t *tally) add(key int64, sent Sent) {
	if *t == nil {
		*t = tally{}
	}
	old := (*t)[key]
	(*t)[key] = Sent{old.Count + sent.Count, old.Bytes + sent.Bytes}
}

// traffic is what one process sent. The sidecar's own sums come at its end. Until then the spans must do.
type traffic struct {
	byPeer, bySize tally
	exact, folded  bool
	// elsewhere counts the messages whose peer is no rank of this world.
	elsewhere int64
}

func (t *traffic) peers() int { return len(t.byPeer) }

func (t *traffic) addSend(span *saved.Span) {
	if !t.exact && span.Count > 0 {
		sent := Sent{span.Count, span.Bytes}
		t.byPeer.add(span.Int(spans.KeyMPIPeer), sent)
		t.bySize.add(1<<min(bits.Len64(uint64(max(span.Bytes/span.Count, 1)-1)), 62), sent)
		t.folded = t.folded || span.Folded
	}
}

func (t *traffic) addSums(span *saved.Span) {
	if !t.exact && (span.Has(spans.KeySentByPeer) || span.Has(spans.KeyMPIWaited)) {
		*t = traffic{exact: true}
	}
	t.elsewhere += span.Int(spans.KeySentElsewhere)
	for key, into := range map[string]*tally{spans.KeySentByPeer: &t.byPeer, spans.KeySentBySize: &t.bySize} {
		for _, entry := range span.Texts(key) {
			var number int64
			var sent Sent
			if _, err := fmt.Sscanf(entry, "%d:%d:%d", &number, &sent.Count, &sent.Bytes); err == nil {
				into.add(number, sent)
			}
		}
	}
}

func (run *Run) addTraffic(processes []*process) {
	run.Messages, run.MessageSizes = []Messages{}, []MessageSize{}
	var sizes tally
	var pairs, elsewhere int64
	folded := false
	keepHeaviest := func() {
		slices.SortFunc(run.Messages, func(a, b Messages) int {
			return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(b.Count, a.Count), cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To),
				cmp.Compare(a.World, b.World))
		})
		run.Messages = run.Messages[:min(len(run.Messages), maxPairs)]
	}
	for _, p := range processes {
		for peer, sent := range p.traffic.byPeer {
			if run.Messages, pairs = append(run.Messages, Messages{p.World, max(p.Rank, 0), peer, sent}), pairs+1; len(run.Messages) == 2*maxPairs {
				keepHeaviest()
			}
		}
		for size, sent := range p.traffic.bySize {
			sizes.add(size, sent)
		}
		folded, elsewhere = folded || p.traffic.folded, elsewhere+p.traffic.elsewhere
	}
	keepHeaviest()
	for _, size := range slices.Sorted(maps.Keys(sizes)) {
		run.MessageSizes = append(run.MessageSizes, MessageSize{size, sizes[size]})
	}
	if pairs > maxPairs {
		run.Remarks = append(run.Remarks, fmt.Sprintf("Of %s pairs of ranks that talk, the %s with the most bytes are listed.", units.Count(pairs), units.Count(maxPairs)))
	}
	if elsewhere > 0 {
		run.Remarks = append(run.Remarks, fmt.Sprintf("The table of who talks to whom leaves out %s sent to another MPI world or through a session.",
			units.Plural(elsewhere, "message", "messages")))
	}
	if folded {
		run.Remarks = append(run.Remarks, "Some messages were saved only as sums, so their sizes are estimated from the mean.")
	}
}
