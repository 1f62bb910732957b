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

// WasteSource is the line and the variable with the most bytes of some kind of waste.
type WasteSource struct {
	saved.Site
	Variable string `json:"variable,omitempty"`
}

type waste struct {
	totals   map[string]Total
	sources  map[string]WasteSource
	hashed   bool
	unhashed int64
}

func readWaste(process *saved.Span) waste {
	w := waste{map[string]Total{}, map[string]WasteSource{}, process.Has(spans.KeyContentHashed), process.Int(spans.KeyContentUnhashed)}
	for _, kind := range spans.WasteKinds {
		key := spans.KeyWastePrefix + kind
		w.totals[kind] = Total{process.Int(key + ".count"), process.Int(key + ".bytes"), Duration(process.Int(key + ".duration"))}
		w.sources[kind] = WasteSource{saved.Site{File: process.Text(key + ".file"), Line: process.Int(key + ".line")}, process.Text(key + ".variable")}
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

// wasteSources takes each kind's source from the process with the most of it.
func wasteSources(run *Run, processes []*process) map[string]WasteSource {
	sources, most := map[string]WasteSource{}, map[string]int64{}
	for _, p := range processes {
		for kind, source := range p.waste.sources {
			if bytes := p.waste.totals[kind].Bytes; bytes > most[kind] && source != (WasteSource{}) {
				source.File = run.FileOf(source.Site).File
				sources[kind], most[kind] = source, bytes
			}
		}
	}
	return sources
}

func hashingNote(run *Run) string {
	if !run.Hashed {
		return ""
	}
	return "The time spent hashing copies for `--content` is counted in \"Runtime and waiting\". Measure speed without it."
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
