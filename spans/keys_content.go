package spans

import (
	"github.com/omptel/omptel/analysis"
	"github.com/omptel/omptel/event"
)

// The keys for wasted copies.
const (
	KeyFindingSaving = "omptel.finding.saving"
	// These say which part of an oversized transfer changes: the offsets are bytes, the end excluded.
	KeyFindingChangedShare = "omptel.finding.changed.share"
	KeyFindingChangedStart = "omptel.finding.changed.start"
	KeyFindingChangedEnd   = "omptel.finding.changed.end"

	// KeyWastePrefix is followed by one of WasteKinds, and then ".count", ".bytes" or ".duration".
	// ".file", ".line" and ".variable" say where the most bytes of it were.
	KeyWastePrefix = "omptel.waste."
	// The process span has these two if content was on. They count copies.
	KeyContentHashed   = "omptel.content.hashed"
	KeyContentUnhashed = "omptel.content.unhashed"
)

// WasteKinds are the kinds of findings of which the process span has totals.
var WasteKinds = []string{analysis.DuplicateTransfer, analysis.RoundTrip, analysis.UnusedAllocation, analysis.UnusedTransfer}

// WasteAttributes are for the process span.
func WasteAttributes(waste analysis.Waste) (attributes []Attribute) {
	for _, kind := range WasteKinds {
		if total, prefix := waste.ByKind[kind], KeyWastePrefix+kind; total.Count > 0 {
			attributes = append(attributes, Int(prefix+".count", total.Count), Int(prefix+".bytes", total.Bytes), Int(prefix+".duration", total.Time))
			attributes = append(attributes, wasteSource(prefix, total.Worst)...)
		}
	}
	if waste.Content {
		attributes = append(attributes, Int(KeyContentHashed, waste.Hashed), Int(KeyContentUnhashed, waste.Unhashed))
	}
	return attributes
}

func wasteSource(prefix string, item *event.Item) (attributes []Attribute) {
	if item != nil && item.Variable != "" {
		attributes = append(attributes, String(prefix+".variable", item.Variable))
	}
	if item != nil && item.Site != nil && item.Site.File != "" {
		attributes = append(attributes, String(prefix+".file", item.Site.File), Int(prefix+".line", int64(item.Site.Line)))
	}
	return attributes
}
