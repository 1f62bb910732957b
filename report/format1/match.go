package format1

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"strings"
)

// signs are reasons to think that a line uses a mapping's buffers. Each outweighs all lower ones together.
type signs int

const (
	sameVariable signs = 1 << iota
	sameSize
	sameBaseName // the name before the section
	sameTime
	sameFirstAllocation
	allSigns = sameFirstAllocation<<1 - 1
)

// match gives each user the mapping whose buffers it uses: of those that began before the user
// ended, the one with the weightiest signs, and among equals the nearest above it, else the last.
// To avoid comparing every pair, it looks each set of signs up in turn, the weightiest first.
func match(users, mappings []*traffic) map[*traffic]*traffic {
	slices.SortFunc(users, func(a, b *traffic) int { return cmp.Compare(a.active.End, b.active.End) })
	slices.SortFunc(mappings, func(a, b *traffic) int { return cmp.Or(a.Site.Compare(b.Site), cmp.Compare(a.Variable, b.Variable)) })
	matches := map[*traffic]*traffic{}
	for wanted := allSigns; wanted >= 0 && len(matches) < len(users); wanted-- {
		groups := map[likeness]*group{}
		for _, mapping := range mappings {
			key := mapping.likeness(wanted, mapping.allocations)
			if groups[key] == nil {
				groups[key] = &group{}
			}
			groups[key].mappings = append(groups[key].mappings, mapping)
		}
		for _, user := range users {
			unknown := wanted&sameFirstAllocation != 0 && user.firstAllocation == 0 || wanted&sameBaseName != 0 && user.Variable == ""
			if g := groups[user.likeness(wanted, user.copies)]; g != nil && matches[user] == nil && !unknown {
				if mapping := g.best(user, wanted&sameTime != 0); mapping != nil {
					matches[user] = mapping
				}
			}
		}
	}
	return matches
}

// likeness is equal for the items that share a set of signs, time aside.
type likeness struct {
	variable, baseName string
	size               int64
	allocation         uint32
}

func (t *traffic) likeness(wanted signs, sized Total) (key likeness) {
	if wanted&sameVariable != 0 {
		key.variable = t.Variable
	}
	if wanted&sameSize != 0 {
		key.size = sized.meanBytes()
	}
	if wanted&sameBaseName != 0 {
		key.baseName = baseName(t.Variable)
	}
	if wanted&sameFirstAllocation != 0 {
		key.allocation = t.firstAllocation
	}
	return key
}

// baseName gives `a` for both `a[0:n]` and `a[:n]`.
func baseName(variable string) string {
	if section := strings.LastIndexAny(variable, "[("); section > 0 {
		return variable[:section]
	}
	return variable
}

// group holds mappings of one likeness in source order. Users must ask in the order of their ends.
type group struct {
	mappings []*traffic
	unbegun  []int // indexes of mappings, the earliest start first
	// ends is a max segment tree over the mappings that have begun. Times are never negative.
	ends []int64
}

func (g *group) best(user *traffic, overlapping bool) *traffic {
	g.beginUpTo(user.active.End)
	var earliestEnd int64
	if overlapping {
		earliestEnd = user.active.Start
	}
	below := sort.Search(len(g.mappings), func(i int) bool {
		site := g.mappings[i].Site
		return cmp.Or(cmp.Compare(site.File, user.Site.File), cmp.Compare(site.Line, user.Site.Line)) > 0
	})
	if above := g.last(1, 0, len(g.mappings), below, earliestEnd); above != nil && above.Site.File == user.Site.File && above.Site.Line > 0 {
		return above
	}
	return g.last(1, 0, len(g.mappings), math.MaxInt, earliestEnd)
}

func (g *group) beginUpTo(now int64) {
	if g.ends == nil {
		g.ends = slices.Repeat([]int64{-1}, 4*len(g.mappings))
		for i := range g.mappings {
			g.unbegun = append(g.unbegun, i)
		}
		slices.SortFunc(g.unbegun, func(a, b int) int { return cmp.Compare(g.mappings[a].active.Start, g.mappings[b].active.Start) })
	}
	for ; len(g.unbegun) > 0 && g.mappings[g.unbegun[0]].active.Start <= now; g.unbegun = g.unbegun[1:] {
		g.begin(1, 0, len(g.mappings), g.unbegun[0])
	}
}

// begin and last work on the tree's node for the mappings from low up to high.
func (g *group) begin(node, low, high, index int) {
	g.ends[node] = max(g.ends[node], g.mappings[index].active.End)
	switch middle := (low + high) / 2; {
	case high-low == 1:
	case index < middle:
		g.begin(2*node, low, middle, index)
	default:
		g.begin(2*node+1, middle, high, index)
	}
}

// last returns the last mapping before the limit that has begun, and ends no earlier than earliestEnd.
func (g *group) last(node, low, high, limit int, earliestEnd int64) *traffic {
	if low >= limit || g.ends[node] < earliestEnd {
		return nil
	} else if high-low == 1 {
		return g.mappings[low]
	}
	middle := (low + high) / 2
	if found := g.last(2*node+1, middle, high, limit, earliestEnd); found != nil {
		return found
	}
	return g.last(2*node, low, middle, limit, earliestEnd)
}
