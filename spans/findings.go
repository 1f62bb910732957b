package spans

import (
	"strings"

	"github.com/omptel/omptel/analysis"
	"github.com/omptel/omptel/event"
)

// note drafts a span that says something about an item, and takes no time.
func (d *draft) note(title, role string, item *event.Item, now int64) *Span {
	d.reset()
	if item.Variable != "" {
		title += ": " + item.Variable
	}
	span := d.addSpan(title, 0, &event.Timing{Start: now - 1, End: now}) // Jaeger warns of a span without duration
	span.addText(KeyRole, role)
	span.addText(KeyVariable, item.Variable)
	span.addInferred(span.addSite(item.Site))
	return span
}

func (d *draft) leak(leak *analysis.Leak, now int64) {
	span := d.note("never freed", RoleLeak, leak.Origin, now)
	span.addInt(KeyLeakCount, leak.Count)
	span.addInt(KeyLeakBytes, leak.Bytes)
	span.addDevice(KeyDeviceNum, leak.Device)
}

func (d *draft) finding(f *analysis.Finding, now int64) {
	span := d.note(strings.ReplaceAll(f.Kind, "_", " "), RoleFinding, f.Item, now)
	span.addText(KeyFindingKind, f.Kind)
	span.addInt(KeyFindingCount, f.Count)
	span.addInt(KeyFindingBytes, f.Bytes)
	span.addInt(KeyFindingDuration, f.Time)
	span.addInt(KeyFindingSaving, f.Saving)
	if f.Change.End > 0 {
		span.add(Double(KeyFindingChangedShare, f.Change.Share))
		span.addInt(KeyFindingChangedStart, f.Change.Start)
		span.addInt(KeyFindingChangedEnd, f.Change.End)
	}
	span.addText(KeyFindingEvidence, f.Evidence)
	span.addText(KeyFindingAdvice, f.Advice)
	span.addInt(KeyFindingRevision, f.Revision)
	span.addNumber(KeyFindingSampling, uint64(f.Sampling))
}
