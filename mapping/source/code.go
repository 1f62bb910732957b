package source

import (
	"debug/elf"
	"strings"
)

// Code finds the sites of sampled instructions. It has its own files and budget, so whatever goes wrong here costs
// no span its line, and needs no word on stderr. It is for one goroutine. The zero value is ready.
type Code struct {
	budget budget
	files  map[string]*codeFile
}

type codeFile struct {
	// image is nil if the file cannot be read.
	image *image
	// segments are the loaded file's, since a separate debug file has no offsets.
	segments []elf.ProgHeader
	hasLines bool
}

// Site describes the instruction at an offset into a file. Where no line is known, it names the file as the module.
func (c *Code) Site(path string, offset uint64) (site Site) {
	if f := c.open(path); f.image != nil {
		address := f.addressOf(offset)
		// An error leaves what was found before it.
		err := guarded(&c.budget, func() error {
			if site.Function = readable(f.image.symbolAt(address)); !f.hasLines {
				return nil
			}
			line, err := f.image.siteOf(address)
			if line.Line > 0 {
				site = Site{File: line.File, Function: line.Function, Line: line.Line}
			}
			return err
		})
		f.hasLines = f.hasLines && err == nil
	}
	if site.Line == 0 {
		site.Module = path
	}
	site.File, site.Function, site.Module = Clean(site.File, maxSiteText), Clean(site.Function, maxSiteText), Clean(site.Module, maxSiteText)
	return site
}

func (c *Code) open(path string) *codeFile {
	if c.files[path] != nil {
		return c.files[path]
	}
	if c.files == nil {
		c.files = map[string]*codeFile{}
	}
	// The lines of the system's libraries are of little use, and their debug information is large.
	f := &codeFile{hasLines: !strings.HasPrefix(path, "/usr/lib") && !strings.HasPrefix(path, "/lib")}
	if c.files[path] = f; len(c.files) > maxModules || !strings.HasPrefix(path, "/") {
		return f
	}
	_ = guarded(&c.budget, func() error { // without an image, the site is just the module
		loaded, err := mapImage(path, &c.budget)
		if err != nil {
			return err
		}
		defer loaded.close()
		for _, segment := range loaded.Progs {
			f.segments = append(f.segments, segment.ProgHeader)
		}
		f.image, err = openImage(path, nil, &c.budget)
		return err
	})
	return f
}

func (f *codeFile) addressOf(offset uint64) uint64 {
	for _, segment := range f.segments {
		if segment.Type == elf.PT_LOAD && offset-segment.Off < segment.Filesz {
			return offset - segment.Off + segment.Vaddr
		}
	}
	return 0
}
