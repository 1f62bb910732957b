package source

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/omptel/omptel/shim"
)

const maxModules = 512

// Addresses in these say nothing about the program.
var runtimes = []string{"libomp", "libomptarget", "libLLVMOffload", "libiomp5", "libgomp", "libnvomp", "libcraymp"}

// modules are the executable and the libraries that are known to be loaded.
type modules struct {
	notify func(line string)
	list   []*module
	budget budget
}

type module struct {
	shim.Module
	path string
	// image is nil before the first use, and after trouble.
	image  *image
	opened bool
	// trouble is why it could not be opened, until the user has been told.
	trouble          error
	failedForCallers bool
	// linked lists the `declare target link` variables, by address, once linksRead is set.
	linked    []symbol
	linksRead bool
}

// add says whether the module replaced another.
func (m *modules) add(loaded shim.Module, path []byte) (replaced bool) {
	for _, known := range m.list {
		if known.Module == loaded && known.path == string(path) {
			return false
		}
	}
	m.list = slices.DeleteFunc(m.list, func(known *module) bool {
		overlaps := known.Start < loaded.End && loaded.Start < known.End
		if overlaps {
			known.close()
			replaced = true
		}
		return overlaps
	})
	if len(m.list) < maxModules {
		m.list = append(m.list, &module{Module: loaded, path: string(path)})
	}
	return replaced
}

func (m *modules) around(address uint64) *module {
	for _, each := range m.list {
		if each.Start <= address && address < each.End {
			return each
		}
	}
	return nil
}

// describeCall finds what it can about the call that returns to an address.
func (m *modules) describeCall(returnAddress uint64) Site {
	address := returnAddress - 1
	module := m.around(address)
	if module == nil {
		return Site{}
	}
	if module.isRuntime() {
		return Site{}
	}
	var site Site
	address -= module.Bias
	m.read(module, func(image *image) (err error) {
		site.Function = readable(image.symbolAt(address))
		line, err := image.siteOf(address)
		if line.Line > 0 {
			site = line
		}
		return err
	})
	if site.Line == 0 {
		site.Module, site.Offset = module.path, address
	}
	return site
}

// kernelAt names a kernel by its handle, which is a byte called ".KERNEL.region_id".
func (m *modules) kernelAt(handle uint64) (kernel string) {
	if module := m.around(handle); module != nil {
		m.read(module, func(image *image) error {
			if name, ok := strings.CutSuffix(image.symbolAt(handle-module.Bias), ".region_id"); ok {
				kernel = strings.TrimPrefix(name, ".")
			}
			return nil
		})
	}
	return kernel
}

// read uses a module's file. After the first trouble with it, it says so and does nothing more.
func (m *modules) read(module *module, use func(*image) error) {
	m.use(module, use, func(err error) { module.trouble = err })
	if module.trouble != nil {
		module.close()
		m.notify(fmt.Sprintf("cannot read symbols and debug information from %q (%v); some spans may lack a line or a kernel name",
			module.path, module.trouble))
		module.trouble = nil
	}
}

// use does nothing with a file that is closed or cannot be opened.
func (m *modules) use(module *module, use func(*image) error, failed func(error)) {
	if !module.opened {
		module.opened = true
		module.trouble = guarded(&m.budget, func() (err error) {
			module.image, err = openImage(module.path, &module.Notes, &m.budget)
			return err
		})
	}
	if module.image == nil {
		return
	}
	if err := guarded(&m.budget, func() error { return use(module.image) }); err != nil {
		failed(err)
	}
}

func (module *module) isRuntime() bool {
	name, _, _ := strings.Cut(filepath.Base(module.path), ".")
	return slices.Contains(runtimes, name)
}

func (module *module) close() {
	if module.image != nil {
		module.image.close()
		module.image = nil
	}
}
