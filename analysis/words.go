package analysis

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/text/units"
)

// subject is how advice refers to an item.
func subject(item *event.Item) string { return cmp.Or(item.Variable, "the data") }

// words fill in advice: {name} in a sentence, {item} in a clause, and {site}.
type words []string

func wordsFor(item *event.Item) words {
	name := "the data"
	if item.Variable != "" {
		name = "`" + item.Variable + "`"
	}
	return words{"{name}", name, "{item}", cmp.Or(item.Variable, "..."), "{site}", siteOf(item)}
}

func (w words) with(key, text string) words { return append(w, key, text) }

// say takes one pass, so the program's own names are never read as keys.
func (w words) say(text string) string { return strings.NewReplacer(w...).Replace(text) }

func siteOf(item *event.Item) string {
	switch site := item.Site; {
	case site != nil && site.Line > 0:
		return fmt.Sprintf("%s:%d", path.Base(site.File), site.Line)
	case site != nil && site.Module != "":
		return fmt.Sprintf("%s+%#x", path.Base(site.Module), site.Offset)
	}
	return "an unknown line"
}

// directive names what makes a copy in a region of this kind, other than a map clause.
func directive(how event.Kind, direction string) string {
	if how == event.NoRegion {
		return "the `omp_target_memcpy`"
	}
	return "`target update " + direction + "({item})`"
}

// someOf gives "3 of 4 copies", or "4 copies" if that is all.
func someOf(count, all int64, one, many string) string {
	if count == all {
		return units.Plural(count, one, many)
	}
	return units.Count(count) + " of " + units.Plural(all, one, many)
}

const maxListed = 8

// listOf gives "a, b and c". Of a long list it gives both ends.
func listOf(parts []string) string {
	last := len(parts) - 1
	switch {
	case last < 1:
		return strings.Join(parts, "")
	case last >= maxListed:
		return fmt.Sprintf("%s, %s more and %s", parts[0], units.Count(int64(last-1)), parts[last])
	}
	return strings.Join(parts[:last], ", ") + " and " + parts[last]
}

// isMost keeps a line that is wasteful only by chance, as in its last pass, from being a finding.
func isMost(count, all int64) bool { return count > 0 && 2*count >= all }

func (b *blindSpots) caveat() string {
	if b.pausedUntil == 0 && !b.lost {
		return ""
	}
	return " Part of the run was not recorded, so check that this advice also holds for that part."
}
