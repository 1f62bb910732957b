// Package source finds where regions are in the program's source, and what their variables
// are called.
//
// The package is a stage of the omptel program, not a public API: it may change in any release.
package source

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/shim"
	"github.com/omptel/omptel/text/mangled"
)

// MaxSites is how many sites one process may have. It also bounds the other tables.
const MaxSites = 50_000

const (
	maxTextBytes = 8 << 20 // of all strings that are kept
	recentBits   = 8
)

// Site is what the package finds.
type Site = event.Site

// Resolver resolves each site once. It is for one goroutine.
type Resolver struct {
	notify func(line string)
	// recent is a cache in front of calls.
	recent    [1 << recentBits]resolvedCall
	calls     map[call]*Site
	sites     map[Site]*Site
	locations map[uint64]location
	names     map[uint64]string
	texts     map[string]string
	textBytes int
	full      bool
	modules   modules
	paths     paths
	rings     [shim.MaxRings]ringItems
}

// call is what the library knows of a site. The optimizer may give one directive several
// code addresses, and several directives one.
type call struct{ location, code uint64 }

type resolvedCall struct {
	call
	site *Site
}

// NewResolver returns a resolver that reports trouble through notify.
func NewResolver(notify func(line string)) *Resolver {
	return &Resolver{
		notify: notify,
		calls:  map[call]*Site{}, sites: map[Site]*Site{},
		locations: map[uint64]location{}, names: map[uint64]string{}, texts: map[string]string{},
		modules: modules{notify: notify},
		paths: paths{
			shared: map[uint64]*sentPath{}, frames: map[uint64]frames{}, uses: map[pathUse]*event.Callers{},
			byText: map[string]*event.Callers{event.MoreCallers: event.UnknownCallers},
		},
	}
}

// Consume takes the records from shim.RecordFirstSource on.
func (r *Resolver) Consume(e *shim.Entry) {
	switch e.Kind {
	case shim.RecordItems:
		r.addItems(&r.rings[e.Ring].next, e)
	case shim.RecordMapperItems:
		if open := r.rings[e.Ring].open; open != nil {
			r.addItems(open, e)
		}
	case shim.RecordName:
		r.defineName(shim.PayloadOf[shim.Label](&e.Record).Address, e.Text)
	case shim.RecordLocation, shim.RecordKernelLocation:
		r.defineLocation(shim.PayloadOf[shim.Label](&e.Record).Address, e.Text, e.Kind == shim.RecordKernelLocation)
	case shim.RecordPath, shim.RecordCutPath:
		r.paths.define(e)
	case shim.RecordModule:
		if replaced := r.modules.add(*shim.PayloadOf[shim.Module](&e.Record), e.Text); replaced {
			r.forgetCalls()
		}
	default:
	}
}

// forgetCalls is for when a library was closed, and another took its addresses.
func (r *Resolver) forgetCalls() {
	clear(r.calls)
	clear(r.recent[:])
	clear(r.paths.frames)
	clear(r.paths.shared)
}

// Site returns the same pointer for the same site, or nil if nothing is known of it.
func (r *Resolver) Site(location, code uint64) *Site {
	key := call{location, code}
	recent := &r.recent[(location^code<<20)*0x9e3779b97f4a7c15>>(64-recentBits)]
	if recent.call != key {
		site, known := r.calls[key]
		if !known && r.admits(len(r.calls)) {
			site = r.intern(nameInstance(r.resolve(key)))
			r.calls[key] = site
		}
		*recent = resolvedCall{key, site}
	}
	return recent.site
}

func (r *Resolver) resolve(key call) Site {
	directive, described := r.locations[key.location]
	if key.location != 0 && !described { // past a limit: DWARF would only give a worse twin
		return Site{}
	}
	exact := Site{File: directive.file, Function: readable(directive.function), Line: directive.line}
	if directive.isKernel {
		exact.Kernel = r.modules.kernelAt(key.location)
	}
	if exact.Line > 0 && exact.File != flangModule {
		return exact
	}
	site := r.modules.describeCall(key.code)
	site.Kernel, site.Function = exact.Kernel, cmp.Or(exact.Function, site.Function)
	if line := cmp.Or(exact.Line, lineOfKernel(exact.Kernel)); line > 0 && site.File != "" {
		site.Line, site.Inferred = line, false
	}
	return site
}

// nameInstance tells apart the kernels that a template or a macro makes on one line.
func nameInstance(site Site) Site {
	function, ordinal := mangled.OfKernel(site.Kernel)
	if name := readable(function); strings.Contains(name, "<") {
		site.Function, site.Instance = name, true
	}
	if ordinal > 1 {
		site.Function, site.Instance = fmt.Sprintf("%s<kernel %d>", site.Function, ordinal), true
	}
	return site
}

func (r *Resolver) intern(site Site) *Site {
	for _, text := range []*string{&site.File, &site.Function, &site.Module, &site.Kernel} {
		*text = r.keep(Clean(*text, maxSiteText))
	}
	if site == (Site{}) || r.textBytes >= maxTextBytes {
		return nil
	}
	if r.sites[site] == nil && r.admits(len(r.sites)) {
		r.sites[site] = &site
	}
	return r.sites[site]
}

// keep returns the one copy of a string.
func (r *Resolver) keep(text string) string {
	kept, known := r.texts[text]
	if !known && r.admits(0) {
		const overhead = 48 // of a table entry, so that short strings are bounded too
		r.texts[text], kept = text, text
		r.textBytes += len(text) + overhead
	}
	return kept
}

// admits says whether a table of this size may grow.
func (r *Resolver) admits(size int) bool {
	if size < MaxSites && r.textBytes < maxTextBytes {
		return true
	}
	if !r.full {
		r.full = true
		r.notify(fmt.Sprintf("the program has more than %d source locations or mapped variables, or %d MiB of their names; "+
			"further ones are traced without a name", MaxSites, maxTextBytes>>20))
	}
	return false
}
