package source

import (
	"debug/elf"
	"slices"
	"sort"
	"strings"
)

// The compiler gives each `declare target link` variable a pointer, named after it with this suffix.
const linkSuffix = "_decl_tgt_ref_ptr"

// IsLinked says whether a host address is in a `declare target link` variable, or its pointer.
// That takes the module's symbols.
func (r *Resolver) IsLinked(address uint64) bool {
	module := r.modules.around(address)
	if module == nil {
		return false
	}
	if !module.linksRead {
		module.linksRead = true
		r.modules.read(module, func(image *image) error {
			module.linked = image.linkedVariables()
			return nil
		})
	}
	offset := address - module.Bias
	at := sort.Search(len(module.linked), func(n int) bool { return module.linked[n].address > offset })
	return at > 0 && offset-module.linked[at-1].address < uint64(module.linked[at-1].size)
}

func (i *image) linkedVariables() (linked []symbol) {
	texts, named := i.symbolNames(), map[string][]symbol{}
	var variables []string
	for kind, each := range i.allSymbols {
		if kind != elf.STT_OBJECT || each.size != pointerBytes || len(variables) == MaxSites {
			continue
		}
		if variable, isLink := strings.CutSuffix(cString(texts, each.name), linkSuffix); isLink {
			variables, linked = append(variables, variable), append(linked, each)
			named[variable], named[withoutFileID(variable)] = nil, nil
		}
	}
	if len(variables) == 0 {
		return nil
	}
	for kind, each := range i.allSymbols {
		if kind != elf.STT_OBJECT {
			continue
		}
		name := cString(texts, each.name)
		if found, wanted := named[name]; wanted && len(found) == 0 {
			named[name] = []symbol{each}
		}
	}
	for _, variable := range variables {
		if len(named[variable]) == 0 {
			variable = withoutFileID(variable)
		}
		linked = append(linked, named[variable]...)
	}
	slices.SortFunc(linked, byAddress)
	return linked
}

// withoutFileID undoes what the compiler adds to the name of a static variable's pointer.
func withoutFileID(variable string) string {
	return variable[:max(strings.LastIndexByte(variable, '_'), 0)]
}
