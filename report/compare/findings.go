package compare

import (
	"path"
	"slices"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/report/saved"
)

// findingKey is equal for the same finding of two runs.
type findingKey struct {
	kind, variable, whom, file string
	line                       int64
	inHostCode, atItsEnd       bool
}

// side is the runs before or after, with the way to find their sites in the later program.
type side struct {
	runs  []*report.Run
	place func(saved.Site) saved.Site
}

func (s side) keyOf(f report.Finding) findingKey {
	// A finding's site need not be that of a line, so a site that seems gone may have stayed where it was.
	site := s.place(f.Site)
	if f.Kind == report.Incident { // Which ranks and steps a stall hits differs from run to run.
		f.Whom = ""
	}
	return findingKey{f.Kind, withoutBounds(f.Variable), f.Whom, path.Base(site.File + site.Offset), max(site.Line, -site.Line), f.After != nil, false}
}

// endKeyOf names a finding in host code by the site that ends that code. A region that is added in front of
// the code changes its keyOf, but not this key. Any other finding has only its keyOf.
func (s side) endKeyOf(f report.Finding) findingKey {
	if f.Before == nil {
		return s.keyOf(f)
	}
	f.Site = f.Before.Site
	key := s.keyOf(f)
	key.atItsEnd = true
	return key
}

// count gives the number of runs that have each finding.
func (s side) count() map[findingKey]int {
	counts := map[findingKey]int{}
	for _, run := range s.runs {
		inRun := map[findingKey]bool{}
		for _, f := range run.Findings {
			inRun[s.keyOf(f)], inRun[s.endKeyOf(f)] = true, true
		}
		for key := range inRun {
			counts[key]++
		}
	}
	return counts
}

// findingsNotIn returns those that most of this side's runs have, and none of the other's. A finding
// that rests on times may come and go by chance.
func (s side) findingsNotIn(other side) []report.Finding {
	own, others, found := s.count(), other.count(), []report.Finding{}
	for _, run := range slices.Backward(s.runs) {
		for _, f := range run.Findings {
			if key := s.keyOf(f); 2*own[key] > len(s.runs) && others[key] == 0 && others[s.endKeyOf(f)] == 0 {
				found = append(found, f)
			}
		}
		for _, f := range found {
			delete(own, s.keyOf(f))
		}
	}
	return found
}

func holdsNoFindings(run *report.Run) bool { return run.HoldsNoFindings }

func (c *comparer) compareFindings() {
	if slices.ContainsFunc(slices.Concat(c.Sides.Before, c.Sides.After), holdsNoFindings) {
		c.Findings = Findings{New: []report.Finding{}, Gone: []report.Finding{}}
		return
	}
	before, after := side{c.Sides.Before, c.later}, side{c.Sides.After, func(site saved.Site) saved.Site { return site }}
	c.Findings = Findings{New: after.findingsNotIn(before), Gone: before.findingsNotIn(after)}
}
