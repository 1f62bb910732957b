package report

// This file has what the process span says of wasted copies.

import (
	"fmt"

	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/text/units"
)

// From this share of the time on, copies are worth hashing.
const contentHintShare = 0.1

type waste struct {
	totals   map[string]Total
	hashed   bool
	unhashed int64
}

func readWaste(process *saved.Span) waste {
	w := waste{map[string]Total{}, process.Has(spans.KeyContentHashed), process.Int(spans.KeyContentUnhashed)}
	for _, kind := range spans.WasteKinds {
		key := spans.KeyWastePrefix + kind
		w.totals[kind] = Total{process.Int(key + ".count"), process.Int(key + ".bytes"), Duration(process.Int(key + ".duration"))}
	}
	return w
}

func wasteTotals(processes []*process) map[string]Total {
	totals := map[string]Total{}
	for _, kind := range spans.WasteKinds {
		totals[kind] = Total{}
	}
	for _, p := range processes {
		addTotals(totals, p.waste.totals)
	}
	return totals
}

func hashingNote(run *Run) string {
	if !run.Hashed {
		return ""
	}
	return "The time spent hashing copies for `--content` shows as runtime. Measure speed without it."
}

func contentNote(run *Run, processes []*process) string {
	var unhashed int64
	var ended bool
	for _, p := range processes {
		unhashed, ended = unhashed+p.waste.unhashed, ended || p.ended
	}
	switch share := float64(run.Total.Transfers().Time) / float64(max(1, run.Total.Time+run.HostTime)); {
	case unhashed > 0:
		return units.Plural(unhashed, "copy was", "copies were") + " not hashed (nowait, asynchronous or unreadable), and so not checked for waste."
	case ended && !run.Hashed && share >= contentHintShare:
		return fmt.Sprintf("Copies take %s of the time. `omptel run --content` would tell which of them move data that has not changed.", units.Percent(share))
	}
	return ""
}
