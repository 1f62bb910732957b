package report

// This file gives each source file one name. Offload regions name a file as the compiler was given
// it, and other sites name it in full, from the debug information.

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/omptel/omptel/report/saved"
)

// nameFiles renames the files of the shared activities and marks, and returns each file's new name.
func (in *interned) nameFiles() map[string]string {
	names, byBase := map[string]string{}, map[string][]string{}
	for a := range in.activities {
		if file := a.site.File; file != "" && names[file] == "" {
			names[file], byBase[path.Base(file)] = file, append(byBase[path.Base(file)], file)
		}
	}
	for _, files := range byBase {
		for _, file := range files {
			names[file] = fullName(file, files)
		}
	}
	for original, shared := range in.activities {
		shared.site.File = names[original.site.File]
	}
	for original, shared := range in.marks {
		shared.File = cmp.Or(names[original.File], original.File)
	}
	return names
}

// fullName returns the one absolute path that a relative one can stand for, if there is one.
func fullName(file string, others []string) string {
	if path.IsAbs(file) {
		return file
	}
	file = path.Clean(file)
	end := file
	for strings.HasPrefix(end, "../") {
		end = end[len("../"):]
	}
	full := slices.DeleteFunc(slices.Clone(others), func(other string) bool {
		return !path.IsAbs(other) || !strings.HasSuffix(path.Clean(other), "/"+end)
	})
	if len(full) == 1 {
		return full[0]
	}
	return file
}

// nameFiles renames the sites that do not come from activities or marks.
func (r *Run) nameFiles() {
	rename := func(sites ...*saved.Site) {
		for _, site := range sites {
			if site != nil {
				site.File = r.FileOf(*site).File
			}
		}
	}
	for i := range r.Findings {
		rename(&r.Findings[i].Site)
	}
	for i := range r.Uses {
		rename(&r.Uses[i].Site, &r.Uses[i].After)
	}
	if r.Failure != nil {
		rename(&r.Failure.Site, r.Failure.After)
	}
	if r.Hang != nil {
		for i := range r.Hang.Ranks {
			rename(&r.Hang.Ranks[i].Site, r.Hang.Ranks[i].After)
		}
	}
}
