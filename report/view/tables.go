package view

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/text/units"
)

type table struct {
	ID, Title string
	Rows      [][]cell
	// Omitted counts the rows past the limit, which are the cheapest.
	Omitted int
	Note    string
}

// cell carries its column's heading, so that a row's values and their headings are written together.
type cell struct {
	Heading, Text string
	Numeric       bool
	Value         float64 // what a numeric column is sorted by
	Share         bool    // Value is from 0 to 1, and is drawn as a bar
	Indent        int     // how deep the row is in a tree
	Target        target  // where the cell leads on the timeline
	Extra         bool    // the page shows the column only on request
	prose         bool    // it is not to be shortened
	pageOnly      bool    // a terminal is too narrow for the column
}

const (
	nothing         = "-"
	negligibleShare = 0.01
)

func label(heading, text string) cell { return cell{Heading: heading, Text: cmp.Or(text, nothing)} }

func quantity(heading string, value float64, text string) cell {
	if value == 0 {
		text = nothing
	}
	return cell{Heading: heading, Text: text, Numeric: true, Value: value}
}

func count(heading string, n int64) cell { return quantity(heading, float64(n), units.Count(n)) }
func size(heading string, n int64) cell  { return quantity(heading, float64(n), units.Bytes(n)) }
func duration(heading string, d report.Duration) cell {
	return quantity(heading, d.Seconds(), seconds(d))
}

func bandwidth(t report.Total) cell {
	return quantity("Bandwidth", t.Bandwidth(), units.Bandwidth(t.Bandwidth()))
}

func (c cell) onPageOnly() cell {
	c.pageOnly = true
	return c
}

func (c cell) asNumber() cell {
	c.Share = false
	return c
}

// share is for sums over threads, and elapsedShare for wall time.
func (v runView) share(d report.Duration) cell        { return shareOf(d, v.Total.Time+v.HostTime) }
func (v runView) elapsedShare(d report.Duration) cell { return shareOf(d, v.elapsed) }

func shareOf(part, whole report.Duration) cell {
	share := min(1, float64(part)/float64(max(1, whole)))
	return cell{Heading: "Share", Text: units.Percent(share), Numeric: true, Value: share, Share: true}
}

// times gives the cells for some time: the sum, or with several ranks their mean and the largest.
func (v runView) times(sum report.Duration, largest report.Largest) []cell {
	if v.ranks == 1 {
		return []cell{duration("Time", sum)}
	}
	cells := []cell{duration("Sum", sum).onPageOnly(), v.mean("Mean", sum), duration("Largest", largest.LargestTime), count("Largest on", 0)}
	if rank := largest.LargestRank; rank != nil {
		cells[3].Text, cells[3].Value = rowOf(rank), float64(*rank)
	}
	return cells
}

func (v runView) mean(heading string, sum report.Duration) cell {
	return duration(heading, sum/v.ranks)
}

// isNegligible says whether some time, summed over the processes, is too short to matter.
func (v runView) isNegligible(sum report.Duration) bool { return v.share(sum).Value < negligibleShare }

// cut keeps at most limit rows, unless limit is 0.
func (t table) cut(limit int) table {
	if limit > 0 && len(t.Rows) > limit {
		t.Rows, t.Omitted = t.Rows[:limit], t.Omitted+len(t.Rows)-limit
		t.dropEmptyColumns()
	}
	return t
}

func tableOf[T any](id, title string, items []T, limit int, row func(T) []cell) table {
	t := table{ID: id, Title: title}
	if limit > 0 && len(items) > limit {
		items, t.Omitted = items[:limit], len(items)-limit
	}
	for _, item := range items {
		t.Rows = append(t.Rows, row(item))
	}
	t.dropEmptyColumns()
	return t
}

func (t *table) dropEmptyColumns() { t.dropColumns(func(c cell) bool { return c.Text == nothing }) }

// dropColumns removes the columns in which every cell is unwanted.
func (t *table) dropColumns(unwanted func(cell) bool) {
	if len(t.Rows) == 0 {
		return
	}
	for column := len(t.Rows[0]) - 1; column > 0; column-- {
		if slices.ContainsFunc(t.Rows, func(row []cell) bool { return !unwanted(row[column]) }) {
			continue
		}
		for i, row := range t.Rows {
			t.Rows[i] = slices.Delete(row, column, column+1)
		}
	}
}

type namedTotal struct {
	name string
	report.Total
	largest report.Largest
}

func (v runView) totalRow(heading string) func(namedTotal) []cell {
	return func(t namedTotal) []cell {
		return slices.Concat([]cell{label(heading, t.name).leadingTo(target{Subject: t.name})}, v.times(t.Time, t.largest),
			[]cell{v.share(t.Time), count("Count", t.Count), size("Bytes", t.Bytes)})
	}
}

// calls counts every poll.
func (v runView) calls() map[string]report.Total {
	totals := map[string]report.Total{}
	for name, calls := range v.MPI {
		calls.Count += calls.Uncounted()
		totals[name] = calls.Total
	}
	return totals
}

func byTime(totals map[string]report.Total, largest map[string]*report.Largest) []namedTotal {
	var sorted []namedTotal
	for _, name := range slices.Sorted(maps.Keys(totals)) {
		sorted = append(sorted, namedTotal{name, totals[name], *cmp.Or(largest[name], &report.Largest{})})
	}
	slices.SortStableFunc(sorted, func(a, b namedTotal) int { return cmp.Compare(b.Time, a.Time) })
	return sorted
}

func (v runView) wasteTable() table {
	found := slices.DeleteFunc(byTime(v.Waste, nil), func(t namedTotal) bool { return t.Count == 0 })
	t := tableOf("waste", "Wasted copies and allocations", found, 0, func(t namedTotal) []cell {
		site, variable := v.mostWasted(t.name)
		return []cell{
			label("Kind", kindName(t.name)), duration("Time", t.Time), count("Count", t.Count), size("Bytes", t.Bytes),
			label("Most of it at", v.knownLocation(site)).leadingTo(v.subjectTarget(site, variable)), label("Variable", variable),
		}
	})
	if len(found) > 1 {
		t.Note = "One copy can count under several kinds."
	}
	return t
}

// mostWasted falls back on the findings, since older files do not name the sources of waste.
func (v runView) mostWasted(kind string) (site saved.Site, variable string) {
	if source, known := v.WasteSources[kind]; known {
		return source.Site, source.Variable
	}
	if at := slices.IndexFunc(v.Findings, func(f report.Finding) bool { return f.Kind == kind }); at >= 0 {
		return v.Findings[at].Site, v.Findings[at].Variable
	}
	return site, ""
}

func (v runView) knownLocation(site saved.Site) string {
	if site == (saved.Site{}) {
		return ""
	}
	return v.shortLocation(site)
}

// kernelTable is needed only where a line launches several kernels.
func (v runView) kernelTable(limit int) table {
	sites := map[saved.Site]bool{}
	for _, kernel := range v.Kernels {
		sites[kernel.Site] = true
	}
	if len(sites) == len(v.Kernels) {
		return table{}
	}
	return tableOf("kernels", "By kernel", v.Kernels, limit, func(k report.Kernel) []cell {
		return slices.Concat(
			[]cell{label("Kernel", k.Name).leadingTo(v.subjectTarget(k.Site, k.Name)), label("Line", v.knownLocation(k.Site))},
			v.times(k.Time, k.Largest), []cell{v.share(k.Time), count("Calls", k.Calls)})
	})
}

func (v runView) lineRow(line report.Line) []cell {
	variables := movedBy(line)
	variables.pageOnly = v.hasFunctions()
	return slices.Concat(
		[]cell{label("Line", v.shortLocation(line.Site)).leadingTo(v.siteTarget(line.Site)), label("Function", line.Function).onPageOnly(), label("What", whatIsOn(line))},
		v.times(line.Time, line.Largest),
		[]cell{
			v.share(line.Time).onPageOnly(), count("Calls", line.Calls+line.Uncounted()), v.mean("Kernels", line.Kernels.Time),
			v.mean("Copies", line.Transfers().Time), size("Bytes", line.Transfers().Bytes+line.MPI.Bytes), variables,
		})
}

// movedBy names the variables of which a line copies the most, without their bounds.
func movedBy(line report.Line) cell {
	var names []string
	seen := map[string]bool{}
	for _, moved := range line.Variables {
		if name, _, _ := strings.Cut(moved.Name, "["); !seen[name] {
			names, seen[name] = append(names, name), true
		}
	}
	return label("Variables", listed(names, 3))
}

func (v runView) variableRow(variable report.Variable) []cell {
	return slices.Concat([]cell{label("Variable", variableName(variable)).leadingTo(target{Subject: variable.Name})}, v.times(variable.Time, variable.Largest), []cell{
		count("Allocations", variable.Allocations.Count), count("Copies", variable.Transfers().Count),
		size("To device", variable.ToDevice.Bytes), size("From device", variable.FromDevice.Bytes),
		size("Between", variable.BetweenDevices.Bytes), bandwidth(variable.Transfers()),
	})
}

func deviceRow(device report.Device) []cell {
	return []cell{
		label("Device", strconv.FormatInt(device.Number, 10)), label("Type", device.Type),
		count("Launches", device.Kernels.Count), duration("Kernels", device.Kernels.Time),
		duration("Copies", device.Transfers().Time), size("Bytes", device.Transfers().Bytes),
		bandwidth(device.Transfers()), size("Peak memory", device.PeakDeviceBytes),
	}
}

func (v runView) processRow(p report.Process) []cell {
	name := processName(p)
	if v.Launches > 1 || len(v.Programs) > 1 {
		name = p.Service + ", " + name
	}
	return []cell{
		label("Process", name), label("Host", p.Host), duration("Wall time", p.WallTime),
		duration("Kernels", p.Parts[report.InKernels]),
		duration("Copies", p.Parts[report.CopyingToDevice]+p.Parts[report.CopyingFromDevice]+p.Parts[report.CopyingBetweenDevices]),
		duration("Allocating", p.Parts[report.Allocating]).onPageOnly(), duration("Runtime", p.Parts[report.InRuntime]).onPageOnly(),
		duration("Parallel", p.Parts[report.InParallelRegions]), duration("Host code", p.Parts[report.InHostCode]),
		duration("Unknown", p.Parts[report.Unknown]), duration("MPI", p.Parts[report.InMPI]),
		duration("Start-up and exit", p.Parts[report.StartingAndExiting]).onPageOnly(),
		size("Bytes", p.Transfers().Bytes), size("Peak memory", p.PeakDeviceBytes),
	}
}

// busiest keeps the ranks in order if all fit. If not, those that others may be waiting for come first.
func busiest(processes []report.Process, limit int) []report.Process {
	if limit == 0 || len(processes) <= limit {
		return processes
	}
	return slices.SortedStableFunc(slices.Values(processes), func(a, b report.Process) int {
		return cmp.Compare(b.WallTime-b.MPI.Time-b.PollingTime, a.WallTime-a.MPI.Time-a.PollingTime)
	})
}
