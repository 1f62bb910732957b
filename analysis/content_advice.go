package analysis

import (
	"fmt"
	"strings"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/internal/units"
)

// Advice changes a line for all its passes, so it is flat only where every pass bore it out. What
// cannot be seen, a kernel's writes or the host's reads, it states as a condition.

func (d *content) findings() (found []Finding) {
	for _, line := range d.lines {
		if line == nil {
			continue
		}
		if f, ok := d.finding(line); ok {
			f.Item, f.Origin, f.Advice = line.item, line.origin, f.Advice+d.blind.caveat()
			found = append(found, f)
		}
	}
	return found
}

// finding is one at most, since mending it may change the line's other copies.
func (d *content) finding(line *contentLine) (f Finding, ok bool) {
	sends, fetches, trusted := &line.sends, &line.fetches, d.trustsSends(line)
	switch {
	case d.canStayMapped(line):
		f = sends.needlessFinding("sent the device what it had held until its buffer was freed")
		f.Advice, f.Saving = d.stayMapped(line)
		f.reliesOn, f.wholeBuffer = line.reliesOn, true
	case trusted && line.remapped == 0 && isMost(sends.needless.Count, sends.all.Count):
		f = sends.needlessFinding("sent the same bytes as the last copy of that range")
		f.Advice, f.reliesOn = line.dropSends(), line.reliesOn
	case isMost(fetches.needless.Count, fetches.all.Count) && fetches.returned+fetches.repeated > 0:
		f = fetches.needlessFinding("brought the host bytes that it already had")
		f.Advice = line.dropFetches()
	case trusted && sends.narrowing() != nil:
		f = line.oversized(sends, "to")
		f.reliesOn = line.reliesOn
	case fetches.narrowing() != nil:
		f = line.oversized(fetches, "from")
	default:
		return f, false
	}
	return f, true
}

// trustsSends says that nothing speaks against the device still holding what was last copied.
func (d *content) trustsSends(line *contentLine) bool {
	return !d.blind.lost && !line.lent && (!line.written || !line.unproven)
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
	case line.unproven:
		return "If no kernel writes {name}, " + strings.ToLower(advice[:1]) + advice[1:] + " If one does, the copy resets it, and must stay."
	case line.sends.how == event.NoRegion:
		return advice + " This holds unless code outside OpenMP, such as cuBLAS or MPI, writes the buffer."
	}
	return advice
}

func (line *contentLine) dropSends() string {
	c := &line.sends
	var advice string
	switch always := c.needless.Count == c.all.Count; {
	case isMapping(c.how) && always && line.fetches.all.Count > 0:
		advice = "Write `map(always, from: {item})` in place of `always, tofrom` at {site}."
	case isMapping(c.how) && always:
		advice = "Remove `always` from the map of {name} at {site}."
	case isMapping(c.how):
		advice = "Send {name} only when the host has changed it: put `target update to({item}) if(changed)` before {site}, in place of its `always, to`."
	case always:
		advice = "Remove " + directive(c.how, "to") + " at {site}: the device has these bytes already."
	case c.needless.Count+c.first == c.all.Count:
		advice = "Run " + directive(c.how, "to") + " at {site} only once, before the loop: the host never changed {name}."
	default:
		advice = "Run " + directive(c.how, "to") + " at {site} only when the host has changed {name}, as with `if(changed)`."
	}
	return wordsFor(line.item).say(line.ifUnwritten(advice))
}

func (line *contentLine) dropFetches() string {
	c, w := &line.fetches, wordsFor(line.item)
	why := ": the host has these bytes already."
	if c.repeated == 0 && isMapping(c.how) {
		why = ": no kernel changed {name}."
	}
	switch always, sends := c.needless.Count == c.all.Count, line.sends.all.Count > 0; {
	case !isMapping(c.how) && always:
		return w.say("Remove " + directive(c.how, "from") + " at {site}" + why)
	case !isMapping(c.how):
		return w.say("Run " + directive(c.how, "from") + " at {site} only when either side has changed {name}, as with `if(changed)`.")
	case !always:
		return w.say("Fetch {name} at {site} only when either side has changed it: use `target update from({item}) if(changed)` " +
			"inside a `target data` region, in place of the map's `from`.")
	case sends && line.buffers.Count == 0:
		return w.say("Write `map(always, to: {item})` in place of `always, tofrom` at {site}" + why)
	case sends:
		return w.say("Write `map(to: {item})` in place of `tofrom` at {site}" + why)
	case c.how == event.TargetExitData && line.buffers.Count == 0:
		return w.say("Write `map(release: {item})` in place of `from` at {site}" + why)
	}
	return w.say("Write `map(alloc: {item})` in place of `from` at {site}" + why)
}

// canStayMapped says whether a line only ever fills new buffers with what the old ones held.
func (d *content) canStayMapped(line *contentLine) bool {
	c := &line.sends
	// The runtime packs small firstprivate variables into a buffer that has no name and cannot be mapped.
	packed := isMapping(c.how) && line.item.Variable == "" && c.all.Bytes < arrayBytes*c.all.Count
	return !packed && d.trustsSends(line) && line.remapped > 0 && line.origin != nil &&
		isMost(c.needless.Count, c.all.Count) && c.needless.Count+c.first == c.all.Count
}

func (d *content) stayMapped(line *contentLine) (advice string, saving int64) {
	origin, w := d.line(line.origin), wordsFor(line.item)
	saving = line.sends.needless.Time + origin.buffers.timeOf(line.remapped)
	stretch, around := "across the passes of {site}", "the loop"
	if here, before := line.item.Site, line.previous.Site; line.origin != d.line(line.previous).origin && here != nil && before != nil && here != before {
		stretch, around = "between {before} and {site}", "both"
		if here.File == before.File && here.Line > 0 && before.Line > 0 {
			stretch = fmt.Sprintf("between lines %d and %d", min(here.Line, before.Line), max(here.Line, before.Line))
		}
	}
	advice = "Keep {name} on the device " + stretch + ": put "
	switch {
	case line.sends.how == event.NoRegion:
		advice += "one `omp_target_alloc` and `omp_target_free` around " + around + ", and run the `omp_target_memcpy` at {site} only to fill it."
	case origin.fetchesNews || line.afterNews > 0:
		advice += "`target data map(tofrom: {item})` around " + around + ". If the host uses it in between, add `target update from({item})` there."
		saving += origin.lastFetches.timeOf(line.afterNews)
	default:
		advice += "`target data map(to: {item})` around " + around + "."
		saving += origin.lastFetches.Time
	}
	return w.with("{before}", siteOf(line.previous)).say(line.ifUnwritten(advice)), saving
}

func (c *copies) narrowing() *narrowing {
	if c.unknown > 0 || c.changes == nil || 2*c.changes.compared.Count <= c.all.Count {
		return nil
	}
	return c.changes.narrowing()
}

func (line *contentLine) oversized(c *copies, direction string) Finding {
	n, w := c.narrowing(), wordsFor(line.item)
	advice := "Copy only {bytes} of {name} at {site}"
	switch remapped := direction == "to" && line.remapped > 0; {
	case c.how == event.NoRegion && remapped:
		advice += ": allocate its buffer once, and change the offsets and the length of the `omp_target_memcpy`."
	case c.how == event.NoRegion:
		advice += ": change the offsets and the length of the `omp_target_memcpy`."
	case c.how == event.TargetUpdate:
		advice += ": write {updates}."
	default:
		advice += ": put `target data map(alloc: {item})` around the loop, and replace the map's copies with {updates}"
		if other := map[string]string{"to": "from", "from": "to"}[direction]; line.sends.all.Count > 0 && line.fetches.all.Count > 0 {
			advice += " and `target update " + other + "({item})`"
		}
		advice += "."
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
		Evidence: w.say(fmt.Sprintf("In this run %s of {name} changed between copies, all in {bytes}, but all %s were copied %s times.",
			units.Percent(n.Share), units.Bytes(c.changes.bytes), units.Count(c.changes.compared.Count))),
		Advice: w.say(advice),
	}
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
	sends, allocating := &line.sends, origin.buffers.timeOf(f.Count-1)
	switch {
	case origin.manyRefillers || sends.unknown > 0 || origin.fetches.unknown > 0:
		return
	case d.canStayMapped(line):
		f.Advice, f.Saving = d.stayMapped(line)
		f.Evidence += " The host never changed it in between."
		f.reliesOn = line.reliesOn
	case d.trustsSends(line) && sends.narrowing() != nil:
		narrow := line.oversized(sends, "to")
		f.Evidence, f.Advice, f.Saving, f.Change = f.Evidence+" "+narrow.Evidence, narrow.Advice, allocating+narrow.Saving, narrow.Change
		f.reliesOn = line.reliesOn
	case sends.all.Count > 0 && line.remapped == 0, sends.all.Count == 0 && !origin.fetchesNews, sends.all.Count > 0 && !isMapping(sends.how):
		return
	case origin.lastFetches.Count > 0 && !origin.fetchesNews:
		f.Evidence += " The host changed it between mappings, and no kernel did."
		f.Advice = w.say("Allocate {name} once, with `target data map(alloc: {item})` around the loop. " +
			"Write `map(always, to: {item})` wherever the loop sends it, and do not copy it back at {site}.")
		f.Saving = allocating + origin.lastFetches.Time
	default:
		f.Evidence += " It changed between mappings, so the copies must stay."
		f.Advice = w.say("Allocate {name} once, with `target data map(alloc: {item})` around the loop, and add `always` to each clause there that copies it.")
		f.Saving = allocating
	}
	f.Advice += d.blind.caveat()
}
