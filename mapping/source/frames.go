package source

// This file turns a return address into the calls that are under way there, inlined ones included.

import (
	"cmp"
	"debug/dwarf"
	"sort"
	"strings"

	"github.com/omptel/omptel/text/mangled"
)

// frames is what one return address stands for.
type frames struct {
	// sites has the innermost first. There is none in the libraries that a path leaves out.
	sites     []Site
	inRuntime bool
	// callee is the function that the call names, if the compiler has said so.
	callee string
}

// Beside the OpenMP runtime, a path leaves out omptel, MPI and the C library.
var hiddenLibraries = []string{"libomptel", "libmpi.", "libmpi_", "libmpich", "libmpifort", "libc.so", "libc-", "libpthread", "ld-"}

// framesAt says nothing of trouble with a file. A caller without a line is not worth a notice.
func (m *modules) framesAt(returnAddress uint64) (found frames) {
	address := returnAddress - 1
	module := m.around(address)
	if module == nil {
		return found
	}
	if module.isHidden() {
		return frames{inRuntime: module.isRuntime()}
	}
	address -= module.Bias
	var symbol string
	m.use(module, func(image *image) (err error) {
		symbol = image.symbolAt(address)
		if !module.failedForCallers {
			found, err = image.framesAt(address)
		}
		return err
	}, func(error) { module.failedForCallers = true })
	if len(found.sites) == 0 {
		found.sites = []Site{{Function: readable(symbol), Module: module.path, Offset: address}}
	}
	if last := len(found.sites) - 1; symbol != "" && readable(symbol) == "" { // the compiler made it up
		found.sites[last] = Site{}
	}
	return found
}

func (i *image) framesAt(address uint64) (frames, error) {
	t, err := i.tablesAt(address)
	if t == nil {
		return frames{}, err
	}
	site, _ := t.lineNear(address, i.symbolAt)
	if site.Line == 0 {
		return frames{}, nil
	}
	found := frames{callee: readable(t.calleeAt(address + 1))}
	reader := t.data.Reader()
	for scope := range t.scopes.allAround(address) {
		site.Function = readable(t.nameAt(scope.value))
		found.sites = append(found.sites, site)
		reader.Seek(scope.value)
		entry, _ := reader.Next()
		if entry == nil || entry.Tag != dwarf.TagInlinedSubroutine || len(found.sites) == maxInlined {
			break
		}
		line, _ := entry.Val(dwarf.AttrCallLine).(int64)
		site = Site{Line: int(line)}
		if file, ok := entry.Val(dwarf.AttrCallFile).(int64); ok && uint64(file) < uint64(len(t.files)) && t.files[file] != nil {
			site.File = t.files[file].Name
		}
	}
	if len(found.sites) == 0 {
		found.sites = []Site{site}
	}
	outermost := &found.sites[len(found.sites)-1]
	outermost.Function = cmp.Or(outermost.Function, readable(i.symbolAt(address)))
	return found, nil
}

const maxInlined = 64

// inlinedAfter gives the calls through which a directive's function was inlined, the innermost first.
// clang leaves its call of the runtime out of that function's ranges, but the host's version of the
// region, which follows, is in them.
func (m *modules) inlinedAfter(returnAddress uint64, directive *Site) (sites []Site) {
	module := m.around(returnAddress - 1)
	if module == nil || module.failedForCallers {
		return nil
	}
	isDirectives := func(function string) bool {
		return function == directive.Function || !strings.Contains(directive.Function, "lambda") && mangled.Stem(function) == mangled.Stem(directive.Function)
	}
	m.use(module, func(image *image) error {
		const nearby = 128
		address := returnAddress - module.Bias
		t, err := image.tablesAt(address - 1)
		if t == nil {
			return err
		}
		body := t.bodies.around(address - 1)
		at := sort.Search(len(t.scopes), func(n int) bool { return t.scopes[n].low >= address })
		for ; body != nil && at < len(t.scopes) && t.scopes[at].low < min(body.high, address+nearby); at++ {
			if !isDirectives(readable(t.nameAt(t.scopes[at].value))) {
				continue
			}
			found, err := image.framesAt(t.scopes[at].low)
			for i, site := range found.sites {
				if isDirectives(site.Function) {
					sites = found.sites[i+1:]
				}
			}
			return err
		}
		return nil
	}, func(error) { module.failedForCallers = true })
	return sites
}

// callSite is a call that an optimizing compiler has described.
type callSite struct {
	returnAddress uint64
	callee        dwarf.Offset
}

func (t *tables) addCall(entry *dwarf.Entry) {
	address, _ := cmp.Or(entry.Val(dwarf.AttrCallReturnPC), entry.Val(dwarf.AttrLowpc)).(uint64)
	callee, named := cmp.Or(entry.Val(dwarf.AttrCallOrigin), entry.Val(dwarf.AttrAbstractOrigin)).(dwarf.Offset)
	if named && address != 0 && len(t.calls) < maxCallSites {
		t.calls = append(t.calls, callSite{address, callee})
	}
}

const maxCallSites = 1 << 15

func (t *tables) calleeAt(returnAddress uint64) string {
	at := sort.Search(len(t.calls), func(n int) bool { return t.calls[n].returnAddress >= returnAddress })
	if at == len(t.calls) || t.calls[at].returnAddress != returnAddress {
		return ""
	}
	return t.nameAt(t.calls[at].callee)
}
