package totals

import (
	"cmp"
	"slices"

	"github.com/omptel/omptel/event"
)

const maxUses = 1 << 14

// UseKey is an MPI call's line, and the last site in another function that ran before it. That
// tells a wrapper's uses apart with no look at the stack.
type UseKey struct {
	Site, After *event.Site
	Function    string
}

// Use is the sum of one use's calls.
type Use struct {
	UseKey
	Sum
	successor *Use
}

// Uses follows the order in which the host runs its regions and calls.
type Uses struct {
	// Last is the site that ran last, and End when it ended.
	Last *event.Site
	End  int64

	// elsewhere is the last site in another function than Last's.
	elsewhere *event.Site
	all       []*Use
	byKey     map[UseKey]*Use
	latest    *Use
}

// Ran takes a region that has ended.
func (u *Uses) Ran(site *event.Site, end int64) {
	u.End = max(u.End, end)
	if site == nil || site == u.Last {
		return
	}
	if u.Last != nil && u.Last.Function != site.Function {
		u.elsewhere = u.Last
	}
	u.Last = site
}

// Add takes a call that has ended.
func (u *Uses) Add(c *event.Call) {
	if u.Ran(c.Site, c.End); c.Site == nil || u.elsewhere == nil {
		return
	}
	use := u.find(UseKey{c.Site, u.elsewhere, c.Function})
	if use == nil {
		return
	}
	if !c.Continued {
		use.Count += c.Times()
	}
	use.Bytes, use.Busy = use.Bytes+max(c.Message.Bytes, 0)*c.Times(), use.Busy+c.OwnTime()
}

func (u *Uses) find(key UseKey) *Use {
	if u.latest != nil && u.latest.successor != nil && u.latest.successor.UseKey == key {
		u.latest = u.latest.successor
		return u.latest
	}
	use := u.byKey[key]
	if use == nil && len(u.all) < maxUses {
		if u.byKey == nil {
			u.byKey = map[UseKey]*Use{}
		}
		use = &Use{UseKey: key}
		u.byKey[key], u.all = use, append(u.all, use)
	}
	if u.latest != nil {
		u.latest.successor = use
	}
	u.latest = use
	return use
}

// Costliest returns at most so many uses, of the lines that have several which recur. A loop's
// first pass follows other code than the rest, and that alone makes no wrapper.
func (u *Uses) Costliest(limit int) []*Use {
	recurring := map[*event.Site]int{}
	for _, use := range u.all {
		if use.Count > 1 {
			recurring[use.Site]++
		}
	}
	uses := slices.DeleteFunc(slices.Clone(u.all), func(use *Use) bool { return recurring[use.Site] < 2 })
	slices.SortStableFunc(uses, func(a, b *Use) int { return cmp.Compare(b.Busy, a.Busy) })
	return uses[:min(len(uses), limit)]
}
