package view

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/report/compare"
	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/text/units"
)

// comparisonView words a comparison.
type comparisonView struct {
	*compare.Comparison
	before, after runView
}

func newComparisonView(c *compare.Comparison) comparisonView {
	return comparisonView{c, newRunView(c.Runs.Before.Report), newRunView(c.Runs.After.Report)}
}

// ComparisonText writes a comparison for a terminal, with at most top rows in a table, or all if top is 0.
func ComparisonText(w io.Writer, c *compare.Comparison, top int) error {
	var out strings.Builder
	a := newComparisonView(c).article(top)
	fmt.Fprintf(&out, "%s\n%s\n%s\n", a.Title, strings.Repeat("=", min(width(a.Title), proseWidth)), strings.Join(a.Subtitles, "\n"))
	for _, b := range a.Boxes {
		if b.Heading != "" {
			writeNotes(&out, b.Heading, b.Lines)
			continue
		}
		out.WriteString("\n")
		for _, sentences := range b.Lines {
			writeProse(&out, "", sentences)
		}
	}
	writeQuestions(&out, answered(a.Questions), top)
	if top > 0 && max(len(c.Lines), len(c.Host), len(c.Variables), len(c.MPI), len(c.Findings.New), len(c.Findings.Gone)) > top {
		out.WriteString("\n`--top 0` shows all rows.\n")
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// ComparisonHTML writes a comparison as one page that needs no network.
func ComparisonHTML(w io.Writer, c *compare.Comparison) error {
	return writePage(w, "compare", newComparisonView(c).article(pageRows))
}

func (v comparisonView) article(limit int) article {
	a := article{Title: v.before.Title() + ": before and after", Figures: []figure{
		{Label: "Before", Value: seconds(v.WallTime.Before)}, {Label: "After", Value: seconds(v.WallTime.After)},
		{Label: "Speed-up", Value: fmt.Sprintf("%.2f×", v.SpeedUp)},
	}}
	if v.before.Title() != v.after.Title() {
		a.Title = fmt.Sprintf("From %s to %s", v.before.Title(), v.after.Title())
	}
	if v.Runs.Before.Ranks != v.Runs.After.Ranks {
		a.Figures = append(a.Figures, figure{"Parallel efficiency", units.Percent(v.Efficiency), "The speed-up, divided by the factor by which the number of ranks grew."})
	}
	a.addRun("Before", v.Runs.Before, v.before)
	a.addRun("After", v.Runs.After, v.after)
	if v.Test != nil {
		a.Subtitles = append(a.Subtitles, "These are the runs with the median wall times, and the tables compare these two.")
	}
	a.Boxes = append(a.Boxes, box{"partial", "Take care", v.doubts()}, box{"answer", "", v.answer()})

	gone := wordedAmong(v.before, v.Findings.Gone)
	for i := range gone {
		gone[i].Evidence, gone[i].Advice = "", ""
	}
	a.Questions = []question{
		{Sections: []section{{table: v.totalsTable()}}},
		{Title: "What is wrong?", Sections: []section{
			v.after.findingSection("new", "New findings", wordedAmong(v.after, v.Findings.New)),
			v.before.findingSection("gone", "Findings that are gone", gone),
		}},
		{Title: "Where did the time change?", Sections: []section{
			{table: tableOf("time", "By activity", v.Activities, 0, namedRow("Activity")), Chart: v.wholeChart()},
			{table: tableOf("callers", "By caller", v.Callers, limit, pathRow)},
			{table: tableOf("functions", "Regions and MPI calls, by function", v.Functions, limit, v.functionRow)},
			{table: tableOf("lines", "By source line", v.Lines, limit, v.lineRow), Chart: v.lineChart()},
			{table: tableOf("host", "Host code", v.Host, limit, v.hostRow)},
			{table: tableOf("mpi", "MPI calls", v.MPI, limit, namedRow("Call"))},
		}},
		{Title: "What data is moved?", Sections: []section{{table: tableOf("variables", "By variable", v.Variables, limit, namedRow("Variable"))}}},
	}
	return a
}

func (v comparisonView) totalsTable() table {
	used := slices.DeleteFunc(slices.Clone(compare.Measures), func(m compare.Measure) bool { return v.Totals[m.Key] == compare.Total{} })
	return tableOf("totals", "Totals", used, 0, func(m compare.Measure) []cell {
		total := v.Totals[m.Key]
		amount := func(heading string, n int64) cell {
			return cell{Heading: heading, Text: m.Format(n), Numeric: true, Value: float64(n)}
		}
		growth := float64(total.After-total.Before) / float64(max(1, total.Before))
		change := cell{Heading: "Change", Text: fmt.Sprintf("%+.1f%%", 100*growth), Numeric: true, Value: growth}
		switch total.Before {
		case total.After:
			change.Text = "none"
		case 0:
			change.Text = "new"
		}
		where := ""
		if total.GrewMost != nil {
			where = v.after.shortLocation(total.GrewMost.Site)
		}
		return []cell{label("Measure", capitalized(m.Noun)), amount("Before", total.Before), amount("After", total.After), change, label("Grew most at", where)}
	})
}

// addRun says which run it is, and what makes its figures doubtful.
func (a *article) addRun(which string, run compare.Run, v runView) {
	text := fmt.Sprintf("%-7s run %s, started %s UTC", which+":", run.ID, run.Start.Format(time.DateTime))
	if run.Ranks > 1 {
		text += ", " + units.Count(run.Ranks) + " ranks"
	}
	if run.Steps > 0 {
		text += ", " + units.Plural(run.Steps, "step", "steps")
	}
	alarm, lines := v.Alarm()
	a.Subtitles = append(a.Subtitles, text)
	a.Boxes = append(a.Boxes, box{"alarm", which + ": " + alarm, lines}, box{"partial", which + ": partial data", v.Missing()})
}

// wordedAmong words only some of a run's findings.
func wordedAmong(v runView, findings []report.Finding) []findingView {
	run := *v.Run
	run.Findings = findings
	v.Run, v.whole = &run, true
	return v.WordedFindings()
}

func signed(d report.Duration) string {
	if d < 0 {
		return "-" + seconds(-d)
	}
	return "+" + seconds(d)
}

// differenceCells gives a count only once if it is the same in both runs.
func differenceCells(d compare.Difference) []cell {
	both := func(heading string, p compare.Pair[int64], format func(int64) string) cell {
		if p.Before == p.After {
			return quantity(heading, float64(p.After), format(p.After))
		}
		return cell{Heading: heading, Text: format(p.Before) + " → " + format(p.After), Numeric: true, Value: float64(p.After)}
	}
	return []cell{
		quantity("Change", d.Change.Seconds(), signed(d.Change)), duration("Before", d.Before), duration("After", d.After),
		both("Calls", d.Calls, units.Count), both("Bytes", d.Bytes, units.Bytes),
	}
}

func namedRow(heading string) func(compare.Named) []cell {
	return func(n compare.Named) []cell {
		return append([]cell{label(heading, cmp.Or(n.Name, "(unnamed)"))}, differenceCells(n.Difference)...)
	}
}

func (v comparisonView) functionRow(f compare.Line) []cell {
	file := v.after.shortLocation(saved.Site{File: cmp.Or(f.File, f.Module)})
	return append([]cell{label("Function", cmp.Or(f.Function, unknownLocation)), label("File", file)}, differenceCells(f.Difference)[:3]...)
}

func (v comparisonView) lineRow(line compare.Line) []cell {
	was := ""
	switch {
	case line.Calls.Before == 0:
		was = "new"
	case line.Calls.After == 0:
		was = "gone"
	case line.Was != nil && v.before.shortLocation(*line.Was) != v.after.shortLocation(line.Site):
		was = "moved from " + v.before.shortLocation(*line.Was)
	}
	cells := []cell{label("Line", v.after.shortLocation(line.Site)), label("Note", was), label("Function", line.Function).onPageOnly(), label("What", line.Construct)}
	return append(cells, differenceCells(line.Difference)...)
}

func (v comparisonView) hostRow(h compare.Host) []cell {
	where := label("Where", h.Part.DescribeWith(v.after.shortLocation))
	where.prose = true
	return append(differenceCells(h.Difference)[:3], where)
}

func (v comparisonView) wholeChart() *chart {
	whole := timeBars()
	whole.addTime("Before", v.before.ranks, v.before.Time)
	whole.addTime("After", v.after.ranks, v.after.Time)
	return whole.chart()
}

func (v comparisonView) lineChart() *chart {
	changes := bars{Unit: "seconds", Series: []series{{Name: "Slower", Color: "from-device"}, {Name: "Faster", Color: "allocating"}}}
	for _, line := range v.Lines[:min(len(v.Lines), chartBars)] {
		changes.add(v.after.lineLabel(line.Site, line.Construct), max(0, line.Change).Seconds(), min(0, line.Change).Seconds())
	}
	return changes.chart(firstOf(len(v.Lines), "lines that changed most"))
}

// pathRow keeps the inner end of a long path.
func pathRow(path compare.Named) []cell {
	const shown = 4
	if names := strings.Split(path.Name, compare.CallArrow); len(names) > shown {
		path.Name = "…" + compare.CallArrow + strings.Join(names[len(names)-shown:], compare.CallArrow)
	}
	return namedRow("Path")(path)
}
