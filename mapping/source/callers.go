package source

// This file turns the return addresses that the library sends into event.Callers.

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/maphash"
	"path"
	"slices"
	"strings"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/shim"
	"github.com/omptel/omptel/text/mangled"
)

const (
	// MaxPaths is how many paths one process may have. As many again keep only their nearest caller.
	MaxPaths = 4096
	// maxPathText bounds one path, and maxCallerName the name of a function in it.
	maxPathText, maxCallerName = 2048, 160
	// maxPathAddresses bounds what all rings have sent.
	maxPathAddresses = 1 << 20
)

// paths is the part of a Resolver that knows call paths.
type paths struct {
	sent      [shim.MaxRings][]*sentPath // by id
	addresses int
	// shared lets threads that have the same path keep one copy of it. It goes by a hash of the addresses.
	shared map[uint64]*sentPath
	frames map[uint64]frames
	uses   map[pathUse]*event.Callers
	byText map[string]*event.Callers
}

type sentPath struct {
	addresses []uint64
	cut       bool
	// latest spares a loop the hashing.
	latest  pathUse
	callers *event.Callers
}

// pathUse is all that decides an event's callers.
type pathUse struct {
	path       *sentPath
	site, team *Site
	outer      *event.Callers // the team's
}

func (p *paths) define(e *shim.Entry) {
	id, ring := int(e.Code), &p.sent[e.Ring]
	if id <= 0 || id >= shim.MaxPathNodes {
		return
	}
	if id >= len(*ring) {
		*ring = append(*ring, make([]*sentPath, id+1-len(*ring))...)
	}
	if old := (*ring)[id]; old != nil {
		p.addresses -= len(old.addresses)
	}
	(*ring)[id] = nil
	if p.addresses >= maxPathAddresses {
		return
	}
	sent := p.share(e.Text, e.Kind == shim.RecordCutPath)
	(*ring)[id], p.addresses = sent, p.addresses+len(sent.addresses)
}

var pathSeed = maphash.MakeSeed()

func (p *paths) share(text []byte, cut bool) *sentPath {
	addresses := make([]uint64, min(len(text)/8, shim.MaxPathDepth))
	for i := range addresses {
		addresses[len(addresses)-1-i] = binary.NativeEndian.Uint64(text[8*i:])
	}
	hash := maphash.Bytes(pathSeed, text)
	if known := p.shared[hash]; known != nil && known.cut == cut && slices.Equal(known.addresses, addresses) {
		return known
	}
	if len(p.shared) == MaxPaths {
		clear(p.shared)
	}
	p.shared[hash] = &sentPath{addresses: addresses, cut: cut}
	return p.shared[hash]
}

// Callers gives those of an event from its record's path and code address. Site may be nil.
func (r *Resolver) Callers(ring int, id uint32, code uint64, site *Site, under *event.Scope) *event.Callers {
	if id == 0 {
		return nil
	}
	p := &r.paths
	if int(id) >= len(p.sent[ring]) || p.sent[ring][id] == nil {
		return event.UnknownCallers
	}
	sent := p.sent[ring][id]
	use := pathUse{path: sent, site: site}
	for ; under != nil && use.team == nil; under = under.Parent {
		if under.Kind == event.ParallelScope {
			use.team, use.outer = under.Site, under.Callers
		}
	}
	if sent.latest != use {
		callers, known := p.uses[use]
		if !known {
			if len(p.uses) == MaxSites {
				clear(p.uses)
			}
			callers = p.intern(r.describePath(use, code))
			p.uses[use] = callers
		}
		sent.latest, sent.callers = use, callers
	}
	return sent.callers
}

func (r *Resolver) framesAt(address uint64) frames {
	found, known := r.paths.frames[address]
	if !known {
		if len(r.paths.frames) == MaxSites {
			clear(r.paths.frames)
		}
		found = r.modules.framesAt(address)
		r.paths.frames[address] = found
	}
	return found
}

// describePath gives the lines of event.Callers.
func (r *Resolver) describePath(use pathUse, code uint64) []string {
	addresses := use.path.addresses[max(0, slices.Index(use.path.addresses, code)):]
	// In a parallel region, what lies beyond the runtime is the path of the thread that began it.
	joins := false
	for i := len(addresses) - 1; use.team != nil && i >= 0 && !joins; i-- {
		if joins = r.framesAt(addresses[i]).inRuntime; joins {
			addresses = addresses[:i]
		}
	}
	sites := r.sitesOf(addresses)
	if len(sites) > 0 && !isCallerOf(sites[0], use.site) {
		sites = sites[1:]
	} else if len(sites) > 0 && addresses[0] == code {
		if inlined := r.modules.inlinedAfter(code, use.site); len(inlined) > 0 {
			sites = slices.Concat(inlined, sites[len(r.framesAt(code).sites):])
		}
	}
	if joins && use.team != use.site {
		sites = append(sites, *use.team)
	}
	var lines []string
	for i, site := range sites {
		// A recursion's repeats are left out, and so is the compiler's wrapper of a parallel region's body.
		repeats := i+1 < len(sites) && sameLine(site, sites[i+1])
		if site != (Site{}) && !repeats {
			lines = append(lines, callerLine(site))
		}
	}
	switch {
	case joins && use.outer != nil:
		return append(lines, strings.Split(use.outer.Text, "\n")...)
	case !joins && use.path.cut:
		return append(lines, event.MoreCallers)
	}
	return lines
}

// sitesOf also puts back a function that ended in a tail call, and so has left no frame.
func (r *Resolver) sitesOf(addresses []uint64) (sites []Site) {
	inner := ""
	for _, address := range addresses {
		found := r.framesAt(address)
		if inner != "" && found.callee != "" && mangled.Stem(found.callee) != mangled.Stem(inner) {
			sites = append(sites, Site{Function: found.callee})
		}
		if sites, inner = append(sites, found.sites...), ""; len(found.sites) > 0 {
			inner = sites[len(sites)-1].Function
		}
	}
	return sites
}

// isCallerOf says that the innermost frame is not the directive's own. That is so after a tail call
// of the runtime, and where the directive's function was inlined.
func isCallerOf(frame Site, directive *Site) bool {
	return directive != nil && directive.Line > 0 && !directive.Inferred && frame.Line != directive.Line &&
		directive.Function != "" && mangled.Stem(frame.Function) != mangled.Stem(directive.Function)
}

// sameLine allows for a directive's file being named as the compiler was given it.
func sameLine(a, b Site) bool {
	return a == b || a.Line > 0 && a.Line == b.Line && path.Base(a.File) == path.Base(b.File) && mangled.Stem(a.Function) == mangled.Stem(b.Function)
}

func callerLine(site Site) string {
	line := Clean(cmp.Or(site.Function, "?"), maxCallerName)
	switch {
	case site.File != "":
		line += fmt.Sprintf(" at %s:%d", Clean(site.File, maxSiteText), site.Line)
	case site.Module != "":
		line += fmt.Sprintf(" in %s+%#x", Clean(site.Module, maxSiteText), site.Offset)
	}
	return strings.ReplaceAll(line, "\n", " ")
}

// intern leaves out the outer callers of a path that is too long, or one too many.
func (p *paths) intern(lines []string) *event.Callers {
	if len(lines) == 0 {
		return nil
	}
	text := strings.Join(lines, "\n")
	if len(text) > maxPathText {
		text = text[:strings.LastIndexByte(text[:maxPathText-len(event.MoreCallers)], '\n')+1] + event.MoreCallers
	}
	if p.byText[text] == nil && len(p.byText) >= MaxPaths && len(lines) > 1 {
		text = lines[0] + "\n" + event.MoreCallers
	}
	if p.byText[text] == nil && len(p.byText) < 2*MaxPaths {
		p.byText[text] = &event.Callers{Text: text}
	}
	return cmp.Or(p.byText[text], event.UnknownCallers)
}
