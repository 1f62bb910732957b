package analysis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/text/units"
)

// Advice changes a line for all its passes, so it is flat only where every pass bore it out. What
// cannot be seen, a kernel's writes or the host's reads, it states as a condition.

func (d *content) findings() (found []Finding) {
	for _, line := range d.lines {
		if line == nil {
			continue
		}
		if f, ok := d.finding(line); ok {
			f.Item, f.Origin, f.Advice = line.item, line.origin, f.Advice+d.caveats(line, f.Advice)
			found = append(found, f)
		}
	}
	return found
}

// finding is one at most, since mending it may change the line's other copies.
func (d *content) finding(line *contentLine) (f Finding, ok bool) {
	sends, fetches, trusted := &line.sends, &line.fetches, d.trustsSends(line)
	switch {
	case trusted && line.remapped == 0 && isMost(sends.needless.Count, sends.all.Count):
		f = sends.needlessFinding("sent the same bytes as the last copy of that range")
		f.Advice, f.reliesOn = line.dropSends(), line.reliesOn
	case isMost(fetches.needless.Count, fetches.all.Count) && fetches.returned+fetches.repeated > 0:
		f = fetches.needlessFinding("brought back bytes that the host already had")
		f.Advice = d.dropFetches(line)
	case trusted && d.mayNarrow(line, sends):
		f = d.oversized(line, sends, "to")
		f.reliesOn = line.reliesOn
	case d.mayNarrow(line, fetches):
		f = d.oversized(line, fetches, "from")
	default:
		return f, false
	}
	return f, true
}

// trustsSends says that nothing speaks against the device still holding what was last copied.
func (d *content) trustsSends(line *contentLine) bool {
	return !d.blind.lost && !line.lent && (!line.written || !line.unproven) &&
		!slices.ContainsFunc(line.exposedBy, func(item *event.Item) bool { return d.line(item).written })
}

func (c *copies) needlessFinding(what string) Finding {
	f := Finding{Kind: DuplicateTransfer, Cost: c.needless, Saving: c.needless.Time, update: c.how == event.TargetUpdate}
	if c.returned >= c.repeated {
		f.Kind = RoundTrip
	}
	f.Evidence = fmt.Sprintf("%s (%s) %s.", someOf(f.Count, c.all.Count, "copy", "copies"), units.Bytes(f.Bytes), what)
	return f
}

// ifUnwritten makes advice about sends conditional, unless no kernel ran between the copies.
func (line *contentLine) ifUnwritten(advice string) string {
	switch {
	case line.unproven || len(line.exposedBy) > 0:
		return ifNoKernelWrites("", advice)
	case line.sends.how == event.NoRegion:
		return advice + " This holds unless code outside OpenMP, such as cuBLAS or MPI, writes the buffer."
	}
	return advice
}

func ifNoKernelWrites(where, advice string) string {
	return "If no kernel writes {name}" + where + ", " + strings.ToLower(advice[:1]) + advice[1:] + " If a kernel does write it, the copies must stay."
}

func (line *contentLine) dropSends() string {
	c := &line.sends
	var advice string
	switch always := c.needless.Count == c.all.Count; {
	case isMapping(c.how) && line.allocates():
		return noEdit(line.item, "the line also fills new buffers, and those copies must stay")
	case isMapping(c.how) && always && line.fetches.all.Count > 0:
		advice = "Write `map(always, from: {item})` in place of `always, tofrom` at {site}."
	case isMapping(c.how) && always:
		advice = "Remove `always` from the map of {name} at {site}."
	case isMapping(c.how):
		advice = "Send {name} only when the host has changed it: put `target update to({item}) if(changed)` before {site}, in place of its `always, to`."
	case always:
		advice = "Remove " + directive(c.how, "to") + " at {site}: the device has these bytes already."
	case c.needless.Count+c.first == c.all.Count && c.several:
		advice = "Run " + directive(c.how, "to") + " at {site} only once for each array or section that it sends, when the host has filled that: later passes sent the same bytes."
	case c.needless.Count+c.first == c.all.Count:
		advice = "Run " + directive(c.how, "to") + " at {site} only once, when the host has filled {name}: later passes sent the same bytes."
	default:
		advice = "Run " + directive(c.how, "to") + " at {site} only when the host has changed {name}, as with `if(changed)`."
	}
	return wordsFor(line.item).say(line.ifUnwritten(advice))
}

func (d *content) dropFetches(line *contentLine) string {
	c, w := &line.fetches, wordsFor(line.item)
	why := ": the host has these bytes already."
	if c.repeated == 0 && isMapping(c.how) && line.origin != nil && !d.line(line.origin).changed {
		why = ": no kernel changed {name}."
	}
	allNeedless := c.needless.Count == c.all.Count
	switch {
	case !isMapping(c.how) && allNeedless:
		return w.say("Remove " + directive(c.how, "from") + " at {site}" + why)
	case !isMapping(c.how):
		return w.say("Run " + directive(c.how, "from") + " at {site} only when the host or the device has changed {name}, as with `if(changed)`.")
	}

	old, withoutFrom := "from", "alloc"
	switch sends := line.sends.all.Count > 0; {
	case sends && (line.item.Map.Has(event.MapAlways) || !line.allocates()):
		old, withoutFrom = "always, tofrom", "always, to"
	case sends:
		old, withoutFrom = "tofrom", "to"
	case c.how == event.TargetExitData && !line.allocates():
		withoutFrom = "release"
	}
	const seldom = "Copy {name} back only when the host or the device has changed it. "
	switch {
	case allNeedless:
		return w.say(retype(line.item, old, withoutFrom) + why)
	case !line.allocates():
		return w.say(seldom + retype(line.item, old, withoutFrom) + ", and put `target update from({item}) if(changed)` where that copy was.")
	case line.item.Map.Has(event.MapAlways) || d.origins.findsItMapped(d.origins.of(line.origin)):
		return noEdit(line.item, foundMapped)
	}
	return w.say(seldom + "Put `target data map(" + withoutFrom + ": {item})` around the construct at {site} alone, " +
		"and end that region with `target update from({item}) if(changed)`.")
}

// allocates says that the line makes the buffers that it copies. A struct's members share a buffer.
func (line *contentLine) allocates() bool {
	return line.origin == line.item || line.origin != nil && line.origin.Site != nil && line.origin.Site == line.item.Site
}

// mayNarrow says whether a line's copies are oversized, and whether a part of them can be named.
func (d *content) mayNarrow(line *contentLine, c *copies) bool {
	if c.narrowing() == nil || c.varies {
		return false
	}
	if !isMapping(c.how) || !line.allocates() {
		return true
	}
	origin := d.origins.of(line.origin)
	return origin.isSteady() && !origin.item.Map.Has(event.MapPrivate) && !origin.holdsPointers && !d.origins.findsItMapped(origin)
}

func (c *copies) narrowing() *narrowing {
	if c.unknown > 0 || c.changes == nil || 2*c.changes.compared.Count <= c.all.Count {
		return nil
	}
	return c.changes.narrowing()
}

func (d *content) oversized(line *contentLine, c *copies, direction string) Finding {
	n, w := c.narrowing(), wordsFor(line.item)
	advice := "Copy only {bytes} of {name} at {site}"
	switch remapped := direction == "to" && line.remapped > 0; {
	case c.how == event.NoRegion && remapped:
		advice += ": allocate its buffer once, and change the offsets and the length of the `omp_target_memcpy`."
	case c.how == event.NoRegion:
		advice += ": change the offsets and the length of the `omp_target_memcpy`."
	case c.how == event.TargetUpdate:
		advice += ": write {updates}."
	case line.origin == nil || line.item.Map.Has(event.MapAlways) && !line.allocates():
		advice += ": remove its `always`, and replace the map's copies with {updates}" + line.otherUpdate(direction) + "."
	default:
		advice += ": put `target data map(alloc: {held})` around the loop, and replace the map's copies with {updates}" + line.otherUpdate(direction) + "."
		held, notes := holding(line.item, d.origins.of(line.origin))
		advice, w = advice+othersNeedAlways+notes, w.with("{held}", held)
	}
	if c.how != event.NoRegion && isBareName(line.item) {
		advice += " If {name} is a struct, name the members in those bytes."
	}
	if c.changes.compared.Count < c.all.Count {
		advice += " The first copy must stay whole."
	}
	if direction == "to" {
		advice = line.ifUnwritten(advice)
	}
	w = w.with("{bytes}", n.inWords()).with("{updates}", n.asUpdates(line.item, direction))
	return Finding{
		Kind: OversizedTransfer, Cost: c.changes.compared, Saving: n.saving, Change: n.Change, update: c.how == event.TargetUpdate,
		Evidence: w.say(fmt.Sprintf("In this run %s of {name} changed between copies, all in {bytes}, but the whole %s was copied %s times.",
			units.Percent(n.Share), units.Bytes(c.changes.bytes), units.Count(c.changes.compared.Count))),
		Advice: w.say(advice),
	}
}

// otherUpdate names the update that stands in for a map's copies in the other direction, if it has any.
func (line *contentLine) otherUpdate(direction string) string {
	if line.sends.all.Count == 0 || line.fetches.all.Count == 0 {
		return ""
	}
	return " and `target update " + map[string]string{"to": "from", "from": "to"}[direction] + "({item})`"
}

// refine fits the advice for a repeated mapping to what its copies held, where that is known.
func (d *content) refine(f *Finding) {
	if !d.on {
		return
	}
	origin := d.line(f.Origin)
	line, w := origin, wordsFor(f.Item)
	if origin.refiller != nil {
		line = d.line(origin.refiller)
	}
	sends, allocating, mapped := &line.sends, origin.buffers.timeOf(f.Count-1), d.origins.of(f.Origin)
	const allocateOnce = "Allocate {name} once, with `target data map(alloc: {held})` around the loop."
	var advice string
	switch members := f.Item.Map.Has(event.MapMembers); {
	case origin.manyRefillers && !members || sends.unknown > 0 || origin.fetches.unknown > 0:
		return
	case !members && d.trustsSends(line) && d.mayNarrow(line, sends):
		narrow := d.oversized(line, sends, "to")
		f.Evidence, f.Saving, f.Change = f.Evidence+" "+narrow.Evidence, allocating+narrow.Saving, narrow.Change
		f.Advice, f.reliesOn = narrow.Advice+d.caveats(line, narrow.Advice), line.reliesOn
		return
	case sends.all.Count > 0 && line.remapped == 0 && mapped.isSteady(), sends.all.Count == 0 && origin.newsFetcher == nil,
		sends.all.Count > 0 && !isMapping(sends.how), d.origins.findsItMapped(mapped):
		return
	case origin.lastFetches.Count > 0 && origin.newsFetcher == nil && !members && f.Item.Variable != "":
		f.Evidence += " No kernel changed it, so it need not be copied back."
		advice, f.Saving = allocateOnce+mapped.keepCopying(false), allocating+origin.lastFetches.Time
	default:
		if mapped.isSteady() {
			f.Evidence += " It changed between mappings, so the copies must stay."
		}
		advice, f.Saving = allocateOnce+mapped.keepCopying(true), allocating
	}
	if advice += othersNeedAlways; f.Item.Map.Has(event.MapPrivate) {
		advice = ifNoKernelWrites("", advice)
	}
	f.Advice = w.inRegion(advice, f.Item, mapped)
	f.Advice += d.caveats(line, f.Advice)
}

// caveats come last, so that the report can tell the same advice on ranks with different devices.
func (d *content) caveats(line *contentLine, advice string) string {
	if line.elsewhere && (strings.Contains(advice, "`target data") || strings.Contains(advice, "`target update")) {
		return " Keep the line's `device` clause, if it has one." + d.blind.caveat()
	}
	return d.blind.caveat()
}
