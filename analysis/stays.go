package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/omptel/omptel/event"
)

// This file finds arrays that can stay on the device from one map to the next. A `target data`
// region silences every map clause inside it, so the lines that map an array in turn are judged
// together, and get one finding.

// stay is the lines that allocate one array's buffers, one after another.
type stay struct {
	origins []*contentLine
	// refills has the lines whose sends the region makes needless.
	refills []*contentLine
	// loops says that the first of the lines follows the last, and successions how many buffers
	// follow another of theirs.
	loops       bool
	successions int64
}

// refillOf returns the line that only ever fills an origin's new buffers with what the old ones held, or nil.
func (d *content) refillOf(origin *contentLine) *contentLine {
	if origin.refiller == nil || origin.manyRefillers || origin.after == nil {
		return nil
	}
	line := d.line(origin.refiller)
	c := &line.sends
	// The runtime packs small firstprivate variables into a buffer that has no name and cannot be mapped.
	packed := line.item.Variable == "" && c.all.Bytes < arrayBytes*c.all.Count
	// Equal copies of one range say nothing of what happened to it as part of another.
	if !d.origins.of(origin.item).isSteady() {
		return nil
	}
	if isMapping(c.how) && (packed || line != origin) || line.origin != origin.item || !d.trustsSends(line) ||
		!isMost(c.needless.Count, c.all.Count) || c.needless.Count+c.first != c.all.Count {
		return nil
	}
	return line
}

// loopHeads gives each line that follows itself, by way of any others, one of that loop's lines.
func (d *content) loopHeads() map[*contentLine]*contentLine {
	heads, reachedFrom := map[*contentLine]*contentLine{}, map[*contentLine]*contentLine{}
	for _, start := range d.lines {
		line := start
		for ; line != nil && line.after != nil && reachedFrom[line] == nil; line = d.line(line.after) {
			reachedFrom[line] = start
		}
		for head := line; line != nil && reachedFrom[line] == start && heads[line] == nil; line = d.line(line.after) {
			heads[line] = head
		}
	}
	return heads
}

// stays joins a line to the one before it if its sends are needless, or if both are in a loop.
func (d *content) stays() (all []*stay) {
	heads, byOrigin := d.loopHeads(), map[*contentLine]*stay{}
	var stayOf func(origin *contentLine) *stay
	stayOf = func(origin *contentLine) *stay {
		s, refill, head := byOrigin[origin], d.refillOf(origin), heads[origin]
		switch {
		case s != nil:
			return s
		case head != nil && head != origin:
			s = stayOf(head)
		case head == nil && refill != nil:
			s = stayOf(d.line(origin.after))
		default:
			s = &stay{loops: head != nil}
			all = append(all, s)
		}
		if byOrigin[origin], s.origins = s, append(s.origins, origin); refill != nil {
			s.refills = append(s.refills, refill)
		}
		if head != nil || refill != nil {
			s.successions += origin.successions
		}
		return s
	}
	for _, line := range d.lines {
		if line != nil && line.after != nil {
			stayOf(line)
		}
	}
	return slices.DeleteFunc(all, func(s *stay) bool { return len(s.refills) == 0 })
}

// withStays puts a finding for each stay first. It takes the place of its lines' repeated mappings.
func (d *content) withStays(all []Finding) (merged []Finding) {
	byOrigin := map[*event.Item]int{}
	for _, s := range d.stays() {
		var sends copies
		f := Finding{Item: s.refills[0].item, Origin: s.refills[0].origin}
		for _, line := range s.refills {
			sends.all.add(line.sends.all, 1)
			sends.needless.add(line.sends.needless, 1)
			sends.returned, sends.repeated = sends.returned+line.sends.returned, sends.repeated+line.sends.repeated
			f.reliesOn = append(f.reliesOn, line.reliesOn...)
		}
		for _, origin := range s.origins {
			f.covers, byOrigin[origin.item] = append(f.covers, origin.item), len(merged)
		}
		needless := sends.needlessFinding("sent the same bytes that the device held before the buffer was freed")
		f.Kind, f.Cost, f.Evidence = needless.Kind, needless.Cost, needless.Evidence
		f.Advice, f.Saving = d.advise(s, sends.needless)
		merged = append(merged, f)
	}
	for _, f := range all {
		at, stays := byOrigin[f.Origin]
		if !stays || f.Kind != RepeatedMapping {
			merged = append(merged, f)
			continue
		}
		sum := &merged[at]
		if sum.Kind != RepeatedMapping {
			sum.Kind, sum.Item, sum.Origin, sum.Cost = RepeatedMapping, f.Item, f.Origin, Cost{}
		}
		sum.add(f.Cost, 1)
		sum.Sampling, sum.Evidence = max(sum.Sampling, f.Sampling), mappedAgain(sum.Cost)+" Each time, the device was sent bytes that it had held before."
	}
	return merged
}

func (d *content) advise(s *stay, needless Cost) (advice string, saving int64) {
	first := s.refills[0]
	var buffers, fetches Cost
	var sends int64
	kept := s.keptClauses()
	fetchesNews := false
	for _, origin := range s.origins {
		buffers.add(origin.buffers, 1)
		sends += origin.sends.all.Count
		if len(kept) == 0 || origin.newsFetcher == nil {
			fetches.add(origin.lastFetches, 1)
			fetchesNews = fetchesNews || origin.newsFetcher != nil
		}
	}
	// Each region still allocates, sends and fetches once.
	regions := max(buffers.Count-s.successions, 0)
	saving = needless.Time + buffers.timeOf(s.successions) + fetches.timeOf(max(fetches.Count-regions, 0))
	if isMapping(first.sends.how) && sends == needless.Count {
		saving -= needless.timeOf(regions)
	}

	lines, obstacle := d.originsOf(s, len(kept) > 0)
	if obstacle != "" {
		return noEdit(first.item, obstacle), saving
	}
	stretch, around := s.extent()
	advice = "Keep {name} on the device {stretch}: put "
	switch {
	case first.sends.how == event.NoRegion:
		advice += "one `omp_target_alloc` and `omp_target_free` around " + around + ", and run the `omp_target_memcpy` at {site} only to fill it."
	case fetchesNews:
		advice += "`target data map(tofrom: {held})` around " + around + ", once the host has filled it. Where the host uses it in between, " +
			"add `target update from({item})` before that use, and `target update to` after the host changes it."
	case len(kept) > maxListed:
		advice += "`target data map(to: {held})` around " + around + ", once the host has filled it. " +
			"Add a `map(always, ...)` clause for it to each directive inside the new region that copies it, except for the `to` at {refills}."
	case len(kept) > 0:
		advice += "`target data map(to: {held})` around " + around + ", once the host has filled it. Write {kept}." + othersNeedAlways
	case first.item.Map.Has(event.MapPrivate):
		advice += "`target data map(to: {held})` around " + around + ", once the host has filled it. Write {kept}." + othersNeedAlways
		kept = []string{clauseAt(first.item, "to")}
	default:
		advice += "`target data map(to: {held})` around " + around + ", once the host has filled it." + othersNeedAlways
	}
	advice, readers := d.ifNotWritten(s, fetchesNews, advice)
	w := wordsFor(first.item).with("{stretch}", stretch).with("{kept}", listOf(kept)).
		with("{refills}", sitesOf(s.refills)).with("{readers}", sitesOf(readers))
	if first.sends.how == event.NoRegion {
		advice = w.say(advice)
	} else {
		advice = w.inRegion(advice, first.item, lines...)
	}
	return advice + d.caveats(first, advice), saving
}

// originsOf also says why no region can be put around the stay, if that is so.
func (d *content) originsOf(s *stay, needsAlways bool) (lines []*origin, obstacle string) {
	for _, each := range s.origins {
		line := d.origins.of(each.item)
		lines, obstacle = append(lines, line), cmp.Or(obstacle, line.obstacle())
		switch {
		case len(s.origins) > 1 && line.item.Map.Has(event.MapPrivate):
			obstacle = cmp.Or(obstacle, "{name} is `firstprivate` on one of several lines that copy it")
		case needsAlways && line.item.Variable == "" && !line.isRoutine():
			obstacle = cmp.Or(obstacle, "the lines' variables cannot be told apart without -g")
		case needsAlways && d.origins.findsItMapped(line):
			obstacle = cmp.Or(obstacle, foundMapped)
		}
	}
	return lines, obstacle
}

// keptClauses is empty unless the host's bytes are seen to be used inside the region. Then one copy
// back at its end will not do, and each copy that matters stays where it is.
func (s *stay) keptClauses() (clauses []string) {
	needless := map[*contentLine]bool{}
	for _, line := range s.refills {
		needless[line] = true
	}
	// Without a loop, the region's own copy stands for the first line's.
	sendsNews := func(line *contentLine) bool {
		return s.loops && line.sends.all.Count > 0 && isMapping(line.sends.how) && !needless[line]
	}
	if !slices.ContainsFunc(s.origins, func(line *contentLine) bool { return sendsNews(line) || line.updated }) {
		return nil
	}
	keep := func(direction string, item *event.Item) {
		clauses = append(clauses, clauseAt(item, "always, "+direction))
	}
	for _, origin := range s.origins {
		if sendsNews(origin) && origin.newsFetcher == origin.item {
			keep("tofrom", origin.item)
			continue
		}
		if sendsNews(origin) {
			keep("to", origin.item)
		}
		if origin.newsFetcher != nil {
			keep("from", origin.newsFetcher)
		}
	}
	return clauses
}

func (s *stay) extent() (stretch, around string) {
	if len(s.origins) == 1 {
		return "across the passes of " + siteOf(s.refills[0].item), "the loop"
	}
	if around = "both"; len(s.origins) > 2 {
		around = fmt.Sprintf("all %d", len(s.origins))
	}
	if s.loops {
		around += ", outside the loop"
	}
	first, _ := clauseOf(s.origins[0].item)
	var lines []int
	for _, origin := range s.origins {
		c, known := clauseOf(origin.item)
		if !known || c.file != first.file {
			return "between " + sitesOf(s.origins), around
		}
		lines = append(lines, c.line)
	}
	slices.Sort(lines)
	var numbers []string
	for _, line := range slices.Compact(lines) {
		numbers = append(numbers, strconv.Itoa(line))
	}
	if len(numbers) == 1 {
		return "across the passes of " + siteOf(s.origins[0].item), around
	}
	return "between lines " + listOf(numbers), around
}

// ifNotWritten makes the advice conditional where a kernel's writes used to vanish with their
// buffer. If kernels are known to write the array, it gives the lines under which they must not.
func (d *content) ifNotWritten(s *stay, copiesBack bool, advice string) (_ string, readers []*contentLine) {
	var anywhere, written bool
	for _, line := range s.refills {
		anywhere = anywhere || line.unproven
		for _, item := range line.exposedBy {
			readers = append(readers, d.line(item))
		}
	}
	for _, origin := range s.origins {
		anywhere, written = anywhere || copiesBack && origin.scratched, written || origin.changed
		if copiesBack && origin.exposed {
			readers = append(readers, origin)
		}
	}
	slices.SortFunc(readers, func(a, b *contentLine) int { return cmp.Compare(a.item.Index, b.item.Index) })
	switch readers = slices.Compact(readers); {
	case !anywhere && len(readers) == 0:
		return s.refills[0].ifUnwritten(advice), nil
	case anywhere || !written:
		return ifNoKernelWrites("", advice), nil
	}
	return ifNoKernelWrites(" after its copy at {readers}", advice), readers
}

func sitesOf(lines []*contentLine) string {
	sites := make([]string, len(lines))
	for i, line := range lines {
		sites[i] = siteOf(line.item)
	}
	return listOf(sites)
}
