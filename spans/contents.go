package spans

import (
	"cmp"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/omptel/omptel/analysis"
	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/keep"
	"github.com/omptel/omptel/totals"
)

// This file makes a run's table of contents: one small trace, with a root for each rank.

const (
	// A run of fewer traces, none of them an overflow, fits on one page of a search.
	manyTraces = 20
	// contentsSpans is about the size of the trace. With many ranks, each but the first lists less.
	contentsSpans  = 2000
	entriesPerList = 5
	// A step or event that takes less than one in so many parts of the longest is left out.
	trivial = 4
)

// landmark is something worth finding again.
type landmark struct {
	name       string
	start, end int64
	// Its span is 0 unless this process sent it.
	spanRef
}

type entry struct {
	landmark
	step    uint64
	longest landmark
	score   int64
}

// best keeps the entries with the highest scores, and of equal ones the earliest.
type best []entry

func (b *best) wants(score int64) bool {
	return len(*b) < entriesPerList || score > (*b)[entriesPerList-1].score
}

func (b *best) add(e entry) {
	at := 0
	for at < len(*b) && (*b)[at].score >= e.score {
		at++
	}
	if *b = slices.Insert(*b, at, e); len(*b) > entriesPerList {
		*b = (*b)[:entriesPerList]
	}
}

type contents struct {
	slowest, events, kept best
	findings              map[string]analysis.Finding
}

// noteStep prefers the steps that a high power of two divides: the busiest rank keeps those too.
func (c *contents) noteStep(n *node, sent bool) {
	took, round := n.End-n.Start, int64(bits.TrailingZeros64(n.Step))
	whole := sent && !n.thinned && c.kept.wants(round)
	if !whole && !c.slowest.wants(took) {
		return
	}
	e := entry{landmark: landmark{start: n.Start, end: n.End, spanRef: spanRef{trace: n.home}}, step: n.Step, longest: n.own.longest}
	if sent {
		e.spanRef = spanRef{n.at.trace, n.id}
	}
	if e.score = took; c.slowest.wants(took) {
		c.slowest.add(e)
	}
	if e.score = round; whole {
		c.kept.add(e)
	}
}

func (c *contents) noteEvent(span *Span, took int64) {
	if c.events.wants(took) {
		c.events.add(entry{landmark: landmark{name: span.Name, spanRef: spanRef{span.Trace, span.ID}}, score: took})
	}
}

// noteWindow spreads the entries over the run as noteStep does, and takes a period's longest window.
func (c *contents) noteWindow(w *window) {
	e := entry{landmark: landmark{start: w.start, end: w.end, spanRef: spanRef{w.trace, w.root}}}
	if e.score = int64(w.number%keep.WindowsInPeriod)<<8 + int64(bits.TrailingZeros64(w.number/keep.WindowsInPeriod)); !w.thinned && c.kept.wants(e.score) {
		c.kept.add(e)
	}
}

func (c *contents) noteFinding(f *analysis.Finding) {
	if c.findings == nil {
		c.findings = map[string]analysis.Finding{}
	}
	c.findings[fmt.Sprint(f.Kind, f.Item.Index)] = *f
}

// draft lists the rank's landmarks, the most telling first, in at most so many spans.
func (c *contents) draft(d *draft, process *node, table *totals.Table, leaks []analysis.Leak, limit int) {
	d.reset()
	root := d.addSpan("table of contents: "+d.process, 0, &event.Timing{Start: process.Start, End: process.End, Died: process.Died})
	root.addText(KeyRole, RoleContents)
	root.point(spanRef{process.home, process.id})
	parent := root.ID
	// Viewers sort by start, so the entries begin in their order and read as a bar chart.
	add := func(length int64, format string, args ...any) *Span {
		start := process.Start + int64(len(d.spans))*int64(time.Microsecond)
		span := d.addSpan(fmt.Sprintf(format, args...), parent, &event.Timing{Start: start, End: start + max(length, 1)})
		span.addText(KeyRole, RoleContents)
		return span
	}

	for _, e := range c.slowest {
		if e.score < c.slowest[0].score/trivial {
			break
		}
		span := add(e.score, "slow step %d", e.step)
		if span.point(e.spanRef); e.longest.end-e.longest.start > e.score/trivial {
			step := span.ID
			span = add(e.longest.end-e.longest.start, "%s", e.longest.name)
			span.Parent = step
			span.point(e.longest.spanRef)
		}
	}
	for _, e := range c.events {
		if e.score >= c.events[0].score/trivial {
			add(e.score, "slow %s", e.name).point(e.spanRef)
		}
	}
	findings := slices.SortedFunc(maps.Values(c.findings), func(a, b analysis.Finding) int { return cmp.Compare(b.Time, a.Time) })
	findings = slices.DeleteFunc(findings, func(f analysis.Finding) bool { return f.Count == 0 })
	for _, f := range findings[:min(len(findings), entriesPerList)] {
		title := nameParts{title: strings.ReplaceAll(f.Kind, "_", " "), site: f.Item.Site}
		add(f.Time, "finding: %v %s", title, f.Item.Variable).addText(KeyFindingAdvice, f.Advice)
	}
	if len(leaks) > 0 {
		add(0, "finding: %v %s", nameParts{title: "never freed", site: leaks[0].Origin.Site}, leaks[0].Origin.Variable)
	}
	for _, site := range costliest(table) {
		add(site.score, "site %s", site.name)
	}
	for _, e := range slices.SortedFunc(slices.Values(c.kept), func(a, b entry) int { return cmp.Compare(a.start, b.start) }) {
		name := "kept window"
		if e.step != 0 {
			name = fmt.Sprint("kept step ", e.step)
		}
		add(e.end-e.start, "%s", name).point(e.spanRef)
	}
	d.spans = d.spans[:min(len(d.spans), limit)]
}

// point links only to what this process sent.
func (s *Span) point(to spanRef) {
	s.addTrace(KeyTrace, to.trace)
	if to.span != 0 {
		s.Links = append(s.Links, Link{Trace: to.trace, Span: to.span})
	}
}

// costliest gives the sites at which the most time was spent.
func costliest(table *totals.Table) (sites best) {
	times := map[nameParts]int64{}
	for _, e := range table.Entries() {
		if e.Shape < totals.SpanShape {
			times[nameParts{title: cmp.Or(e.Name, e.Kind.Title()), site: e.Site}] += e.Busy
		}
	}
	for name, took := range times {
		if sites.wants(took) {
			sites.add(entry{landmark: landmark{name: name.String()}, score: took})
		}
	}
	return sites
}
