package analysis

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/text/units"
)

// This file finds the part of an array that one line's copies change.

const (
	minNarrowCopies = 3
	minBlocks       = 4
	maxSections     = 4
	// An oversized copy changes at most smallShare of its bytes on average, always in sections that
	// make up at most sectionShare of it. It is steady if it changes at least steadyShare of those.
	smallShare, sectionShare, steadyShare = 0.4, 2.0 / 3, 1.0 / 3
)

// Change is the part of an oversized transfer that differs between copies.
type Change struct {
	// Share is the mean of the copies. Start and End are offsets that enclose every change.
	Share      float64
	Start, End int64
}

// changes sums up how the copies of one size differ from what they replace.
type changes struct {
	bytes, blockBytes int64
	irregular         bool
	ever              [event.MaxBlocks]bool
	compared          Cost
	// changing counts the compared copies that changed anything.
	changing, changedBytes int64
}

// add takes a copy and what it replaced. A range's first copy is left out if it changed much.
func (c *changes) add(op *event.Operation, replaced *event.Digest, first bool) {
	copied := &op.Content.Copied
	if c.bytes == 0 {
		c.bytes, c.blockBytes = int64(op.Bytes), int64(copied.BlockBytes)
	}
	blocks := int64(len(copied.Blocks))
	if c.irregular = c.irregular || c.bytes != int64(op.Bytes) || blocks < minBlocks || len(replaced.Blocks) != len(copied.Blocks) ||
		c.blockBytes <= 0 || (c.bytes-1)/c.blockBytes+1 != blocks; c.irregular {
		return
	}
	var changed int64
	for i, hash := range copied.Blocks {
		if hash != replaced.Blocks[i] {
			changed += min(c.blockBytes, c.bytes-int64(i)*c.blockBytes)
		}
	}
	if first && float64(changed) > smallShare*float64(c.bytes) {
		return
	}
	for i, hash := range copied.Blocks {
		c.ever[i] = c.ever[i] || hash != replaced.Blocks[i]
	}
	c.compared.add(costOf(op), 1)
	c.changing, c.changedBytes = c.changing+min(changed, 1), c.changedBytes+changed
}

type section struct{ start, end int64 }

// sections encloses all changes in a few ranges, by closing the smallest gaps.
func (c *changes) sections() (all []section) {
	for i, changed := range c.ever {
		start := int64(i) * c.blockBytes
		if last := len(all) - 1; changed && last >= 0 && all[last].end == start {
			all[last].end = min(start+c.blockBytes, c.bytes)
		} else if changed {
			all = append(all, section{start, min(start+c.blockBytes, c.bytes)})
		}
	}
	for len(all) > maxSections {
		at := 1
		for i := 2; i < len(all); i++ {
			if all[i].start-all[i-1].end < all[at].start-all[at-1].end {
				at = i
			}
		}
		all[at-1].end = all[at].end
		all = slices.Delete(all, at, at+1)
	}
	return all
}

// narrowing is what copying only the changed sections would do.
type narrowing struct {
	Change
	sections []section
	saving   int64
}

// narrowing returns nil unless the changes are small and steady.
func (c *changes) narrowing() *narrowing {
	if c == nil || c.irregular || c.changing < minNarrowCopies {
		return nil
	}
	sections, covered := c.sections(), 0.0
	for _, s := range sections {
		covered += float64(s.end-s.start) / float64(c.bytes)
	}
	usual := float64(c.changedBytes) / float64(c.changing) / float64(c.bytes)
	if usual > smallShare || covered > sectionShare || usual < steadyShare*covered {
		return nil
	}
	return &narrowing{
		Change:   Change{float64(c.changedBytes) / float64(c.compared.Bytes), sections[0].start, sections[len(sections)-1].end},
		sections: sections, saving: int64(float64(c.compared.Time) * (1 - covered)),
	}
}

// inWords gives "bytes 0 to 8,191".
func (n *narrowing) inWords() string {
	var parts []string
	for _, s := range n.sections {
		parts = append(parts, units.Count(s.start)+" to "+units.Count(s.end-1))
	}
	return "bytes " + strings.Join(parts, " and ")
}

var (
	// arraySection matches "u", "s.u[0:n]" and "p->u[i*n:n]", and gives the array and the lower bound.
	arraySection = regexp.MustCompile(`^([\w.>-]+)(?:\[([^\[\]:?]*):[^\[\]:]*\])?$`)
	fortranFile  = regexp.MustCompile(`(?i)\.f\w*$`)
)

// isBareName says that nothing shows the item to be an array.
func isBareName(item *event.Item) bool {
	return item.Variable != "" && !strings.ContainsAny(item.Variable, "[(")
}

// asUpdates gives a directive for each section, since one may not name an array twice. No callback
// tells the size of an element, so the compiler is left to work it out.
func (n *narrowing) asUpdates(item *event.Item, direction string) string {
	match := arraySection.FindStringSubmatch(item.Variable)
	if match == nil || item.Site != nil && fortranFile.MatchString(item.Site.File) {
		return "a `target update " + direction + "` for just that part"
	}
	array, lower := match[1], strings.TrimSpace(match[2])
	var list []string
	for _, s := range n.sections {
		start, length := "0", fmt.Sprintf("%d/sizeof(%s[0])+1", s.end-1, array)
		if s.start > 0 {
			start = fmt.Sprintf("%d/sizeof(%s[0])", s.start, array)
			length += "-" + start
		}
		if lower != "" && lower != "0" {
			start = "(" + lower + ")+" + start
		}
		list = append(list, "`target update "+direction+"("+array+"["+start+":"+length+"])`")
	}
	return strings.Join(list, " and ")
}
