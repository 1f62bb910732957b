package report

// This file tells kernels apart by their symbols, since a template launches many from one line.

import (
	"cmp"
	"slices"
	"strings"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/text/mangled"
	"github.com/omptel/omptel/text/terminal"
)

// Kernel is the cost of one distinct kernel, over all processes.
type Kernel struct {
	Name   string `json:"name"`
	Symbol string `json:"symbol,omitempty"`
	saved.Site
	Calls int64    `json:"calls"`
	Time  Duration `json:"seconds"`
	Largest
}

type kernelKey struct {
	site   saved.Site
	symbol string
}

// kernelTally has what the host launched, and what a device timed.
type kernelTally struct{ launched, timed Total }

type kernelTallies map[kernelKey]*kernelTally

func (k *kernelTallies) add(span *saved.Span) {
	if span.Kind != event.Submit && span.Kind != event.Kernel {
		return
	}
	if *k == nil {
		*k = kernelTallies{}
	}
	tally := entry(*k, kernelKey{span.Site, span.Text(spans.KeyKernelName)})
	sum := &tally.launched
	if span.Kind == event.Kernel {
		sum = &tally.timed
	}
	*sum = sum.plus(Total{Count: span.Count, Time: Duration(span.Duration)})
}

// distinctKernels takes a kernel's time from the device where it has any. The costliest comes first.
func distinctKernels(run *Run, processes []*process) []Kernel {
	sums := map[kernelKey]*Kernel{}
	for _, p := range processes {
		launched := map[string]bool{}
		for key, tally := range p.bySymbol {
			launched[key.symbol] = launched[key.symbol] || tally.launched.Count > 0
		}
		for key, tally := range p.bySymbol {
			if key.site == (saved.Site{}) && tally.launched.Count == 0 && launched[key.symbol] {
				continue // These device records were tied to no launch, and the launches have counted them.
			}
			key.site.File = run.FileOf(key.site).File
			kernel, time := entry(sums, key), cmp.Or(tally.timed.Time, tally.launched.Time)
			kernel.Calls += cmp.Or(tally.launched.Count, tally.timed.Count)
			kernel.Time += time
			kernel.note(p, time)
		}
	}
	kernels := make([]Kernel, 0, len(sums))
	for key, kernel := range sums {
		kernel.Site, kernel.Symbol = key.site, key.symbol
		kernel.Name = cmp.Or(KernelName(key.symbol, key.site), "unnamed kernel")
		kernels = append(kernels, *kernel)
	}
	slices.SortFunc(kernels, func(a, b Kernel) int {
		return cmp.Or(cmp.Compare(b.Time, a.Time), a.Compare(b.Site), cmp.Compare(a.Symbol, b.Symbol))
	})
	return kernels
}

// KernelName makes a kernel's symbol readable, as in "forall<hydro()::lambda 2>". Only a C++ symbol
// says more than the name of the site's function.
func KernelName(kernel string, site saved.Site) string {
	function, ordinal := mangled.OfKernel(kernel)
	if !strings.HasPrefix(function, "_Z") || ordinal > 1 {
		return cmp.Or(site.Function, function)
	}
	return terminal.Printable(mangled.Function(function))
}
