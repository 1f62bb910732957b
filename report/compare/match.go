package compare

// This file finds a site of the earlier run in the later one, though an edit has moved it.

import (
	"cmp"
	"path"
	"slices"
	"strconv"

	"github.com/omptel/omptel/report/saved"
)

// maxAlignment bounds the table of align. Only a function with thousands of sites is larger.
const maxAlignment = 4 << 20

// point is a construct at a site.
type point struct {
	saved.Site
	construct string
}

// candidate is a point, with what is likely to stay the same across an edit.
type candidate struct {
	point
	amount
	position int64
	partner  *candidate
}

func newCandidate(at point, a amount) *candidate {
	offset, _ := strconv.ParseInt(at.Offset, 0, 64) // 0 where there is a line
	return &candidate{point: at, amount: a, position: cmp.Or(at.Line, offset)}
}

// match sets the partners. An edit seldom changes the order of the sites within a function, so those
// are aligned as two versions of a text are. steps is the ratio of the runs' numbers of steps.
func match(all Pair[[]*candidate], steps float64) {
	file := shared(all, func(c *candidate) string { return c.File + c.Module })
	base := shared(all, func(c *candidate) string { return path.Base(c.File + c.Module) })
	function := shared(all, func(c *candidate) string { return c.Function })
	type scope struct {
		file, function string
		line           int64
	}
	for _, scopeOf := range []func(*candidate) scope{
		func(c *candidate) scope { return scope{cmp.Or(file(c), base(c)), function(c), 0} },
		// Another compiler or release may name the function of an unchanged line otherwise.
		func(c *candidate) scope { return scope{path.Base(c.File + c.Module), "", c.position} },
	} {
		groups := map[scope]*Pair[[]*candidate]{}
		for _, c := range unmatched(all.Before) {
			group := entry(groups, scopeOf(c))
			group.Before = append(group.Before, c)
		}
		for _, c := range unmatched(all.After) {
			group := entry(groups, scopeOf(c))
			group.After = append(group.After, c)
		}
		for at, group := range groups {
			align(group.Before, group.After, steps, at.function == "" && at.line == 0)
		}
	}
}

// shared returns a function that gives a name only if both runs have it. What was renamed thus has none.
func shared(all Pair[[]*candidate], name func(*candidate) string) func(*candidate) string {
	seen := map[string]*Pair[bool]{}
	for _, c := range all.Before {
		entry(seen, name(c)).Before = true
	}
	for _, c := range all.After {
		entry(seen, name(c)).After = true
	}
	return func(c *candidate) string {
		if in := seen[name(c)]; in.Before && in.After {
			return name(c)
		}
		return ""
	}
}

func unmatched(all []*candidate) []*candidate {
	rest := slices.DeleteFunc(slices.Clone(all), func(c *candidate) bool { return c.partner != nil })
	slices.SortFunc(rest, func(a, b *candidate) int {
		return cmp.Or(cmp.Compare(path.Base(a.File), path.Base(b.File)), cmp.Compare(a.position, b.position), cmp.Compare(a.construct, b.construct), a.Compare(b.Site))
	})
	return rest
}

// align pairs candidates without crossing, so that their likeness in all is greatest. If it is
// wary, as where no function's name vouches for them, partners must have run equally often.
func align(before, after []*candidate, steps float64, wary bool) {
	if len(before)*len(after) > maxAlignment {
		align(before[:len(before)/2], after[:len(after)/2], steps, wary)
		align(before[len(before)/2:], after[len(after)/2:], steps, wary)
		return
	}
	width := len(after) + 1
	best := make([]float32, (len(before)+1)*width) // for the candidates from i and j on
	for i := len(before) - 1; i >= 0; i-- {
		for j := len(after) - 1; j >= 0; j-- {
			best[i*width+j] = max(best[(i+1)*width+j], best[i*width+j+1], best[(i+1)*width+j+1]+likeness(before, after, i, j, steps, wary))
		}
	}
	for i, j := 0, 0; i < len(before) && j < len(after); {
		switch best[i*width+j] {
		case best[(i+1)*width+j]:
			i++
		case best[i*width+j+1]:
			j++
		default:
			before[i].partner, after[j].partner = after[j], before[i]
			i, j = i+1, j+1
		}
	}
}

// likeness is 0 for candidates that cannot be the same. Time counts little, since it is what an edit
// is meant to change, and an equal line least, since another site may have taken it over.
func likeness(before, after []*candidate, i, j int, steps float64, wary bool) float32 {
	b, a := before[i], after[j]
	keeps := func(before, after float64) float64 { return max(ratio(before, after), ratio(before*steps, after)) }
	calls := keeps(b.calls, a.calls)
	if b.construct != a.construct || wary && calls < 0.9 && b.position != a.position {
		return 0
	}
	score := 10 + 6*calls + 4*keeps(b.bytes, a.bytes) + 3*keeps(b.time, a.time)
	if b.position == a.position {
		score += 0.25
	}
	for _, side := range [...]int{-1, 1} { // neighbours that moved together
		if i, j := i+side, j+side; min(i, j) >= 0 && i < len(before) && j < len(after) && before[i].position-b.position == after[j].position-a.position {
			score += 0.5
		}
	}
	return float32(score)
}

// ratio is the smaller over the larger.
func ratio(a, b float64) float64 {
	if a == b {
		return 1
	}
	return min(a, b) / max(a, b)
}

// entry returns the value for a key, after adding a zero one if there was none.
func entry[K comparable, V any](m map[K]*V, key K) *V {
	if m[key] == nil {
		m[key] = new(V)
	}
	return m[key]
}
