package compare

// This file says whether two runs are one and the same, and whether they are of one program.

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/omptel/omptel/report"
)

// SameRun says whether two reports tell of one run, however their files were named or copied. The id
// alone does not prove it, since a user can give two runs the same id.
func SameRun(a, b *report.Run) bool {
	end := func(r *report.Run) time.Time { return r.Start.Add(time.Duration(r.WallTime)) }
	// The second launch with one id is "ID#2", but only in an input that also has the first.
	givenID := func(r *report.Run) string { id, _, _ := strings.Cut(r.ID, "#"); return id }
	if givenID(a) != givenID(b) || a.Start.After(end(b)) || b.Start.After(end(a)) {
		return false
	}
	return slices.ContainsFunc(a.Processes, func(p report.Process) bool {
		return slices.ContainsFunc(b.Processes, func(q report.Process) bool { return p.PID == q.PID && p.Host == q.Host })
	})
}

// sameProgram goes by the code that ran. The executable's name cannot decide, since two builds of one
// program often have two names, and two programs may both be a.out. Runs are of one program if most of
// the names that one of them shows are also in the other, or if only the files were renamed. Where
// exactly half are, a shared source file decides.
func sameProgram(a, b *report.Run) bool {
	namesOfA, namesOfB := names(a), names(b)
	shared, sharesFile := 0, false
	for name := range namesOfA {
		if namesOfB[name] {
			shared, sharesFile = shared+1, sharesFile || strings.HasPrefix(name, "file ")
		}
	}
	fewest := min(len(namesOfA), len(namesOfB))
	return 2*shared > fewest || 2*shared == fewest && sharesFile || maps.Equal(outline(a), outline(b))
}

// names has those of a run's executable, source files, functions and variables.
func names(run *report.Run) map[string]bool {
	all := map[string]bool{}
	add := func(kind, name string) {
		if name != "" {
			all[kind+" "+name] = true
		}
	}
	add("program", run.Service)
	for _, at := range describe(run).candidates() {
		if at.File != "" {
			add("file", path.Base(at.File))
		}
		if at.Function != "main" { // Every program has one.
			add("function", at.Function)
		}
	}
	for _, variable := range run.Variables {
		add("variable", withoutBounds(variable.Name))
	}
	return all
}

// outline has a run's constructs with their lines, and its variables, but no name of a file.
func outline(run *report.Run) map[string]bool {
	all := map[string]bool{}
	for _, at := range describe(run).candidates() {
		all[fmt.Sprint(at.construct, " in ", at.Function, " at ", at.Line)] = true
	}
	for _, kernel := range run.Kernels { // A symbol ends in the directive's line, even without debug information.
		all[kernel.Name+kernel.Symbol[max(0, strings.LastIndex(kernel.Symbol, "_l")):]] = true
	}
	for _, variable := range run.Variables {
		all[withoutBounds(variable.Name)] = true
	}
	return all
}

// section matches "[0:n]" and "[first[i]:n]", but not the index in "rows[i]".
var section = regexp.MustCompile(`\[(?:[^][]|\[[^][]*\])*:(?:[^][]|\[[^][]*\])*\]`)

// withoutBounds gives "u" for "u[0:n]", so that a variable stays the same when an edit changes its section.
func withoutBounds(variable string) string { return section.ReplaceAllString(variable, "") }
