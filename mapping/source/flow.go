package source

// This file gives package flow the machine code along a call path.

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/omptel/omptel/mapping/flow"
)

// Flow finds where calls stand among the program's loops. It maps the files by itself, since the Resolver
// may have only their debug information. Trouble with a file leaves its loops unknown, and needs no notice.
type Flow struct {
	resolver *Resolver
	budget   budget
	root     *flow.Call
	calls    int
	modules  map[*module]flowModule
}

type flowModule struct {
	image *image
	code  *flow.Module // nil if it cannot be read
}

// NewFlow returns a Flow for the paths that the resolver is sent.
func NewFlow(resolver *Resolver) *Flow {
	return &Flow{resolver: resolver, root: flow.Root(), modules: map[*module]flowModule{}}
}

// Call takes a record's path and code address. It returns nil unless the whole path is known, since any
// caller that is missing may have the outermost loop.
func (f *Flow) Call(ring int, id uint32, code uint64) *flow.Call {
	sent := f.resolver.paths.sent[ring]
	if int(id) >= len(sent) || sent[id] == nil || sent[id].cut {
		return nil
	}
	addresses := sent[id].addresses[max(0, slices.Index(sent[id].addresses, code)):]
	call := f.root
	for _, address := range slices.Backward(addresses) {
		module := f.resolver.modules.around(address - 1)
		switch known := call.Known(address); {
		case known != nil:
			call = known
		case module == nil || module.isHidden():
		case f.calls == MaxSites:
			return nil
		default:
			call, f.calls = call.Add(address, f.functionAt(module, address-1-module.Bias), module.Bias), f.calls+1
		}
	}
	if call == f.root {
		return nil
	}
	return call
}

func (module *module) isHidden() bool {
	name := filepath.Base(module.path)
	return module.isRuntime() || slices.ContainsFunc(hiddenLibraries, func(start string) bool { return strings.HasPrefix(name, start) })
}

func (f *Flow) functionAt(module *module, address uint64) (function *flow.Function) {
	m, known := f.modules[module]
	if !known && len(f.modules) == maxModules {
		return nil
	}
	err := guarded(&f.budget, func() (err error) {
		if !known {
			if m.image, err = mapImage(module.path, &f.budget); err == nil && m.image.notes() == module.Notes {
				m.code = flow.NewModule(m.image.File, m.image.data)
			}
		}
		if m.code != nil {
			function = m.code.FunctionAt(address)
			m.image.dropPages()
		}
		return err
	})
	if err != nil {
		m.code = nil
	}
	f.modules[module] = m
	return function
}
