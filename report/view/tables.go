package view

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/omptel/omptel/internal/units"
	"github.com/omptel/omptel/report"
)

type table struct {
	ID, Title string
	Rows      [][]cell
	// Omitted counts the rows past the limit, which are the cheapest.
	Omitted int
}

// cell carries its column's heading, so that a row's values and their headings are written together.
type cell struct {
	Heading, Text string
	Numeric       bool
	Value         float64 // what a numeric column is sorted by
	Share         bool    // Value is from 0 to 1, and is drawn as a bar
	pageOnly      bool    // a terminal is too narrow for the column
}

const nothing = "-"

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

func (v runView) share(d report.Duration) cell {
	share := min(1, float64(d)/float64(max(1, v.Total.Time+v.HostTime)))
	return cell{Heading: "Share", Text: units.Percent(share), Numeric: true, Value: share, Share: true}
}

// tables returns the tables that have something to say, each cut to limit rows unless limit is 0.
func (v runView) tables(limit int) []table {
	all := []table{
		v.activities(),
		tableOf("lines", "By source line", v.Lines, limit, v.lineRow),
		tableOf("variables", "By variable", v.Variables, limit, variableRow),
		tableOf("devices", "By device", v.Devices, 0, deviceRow),
	}
	if len(v.Processes) > 1 {
		all = append(all, tableOf("ranks", "By rank", busiest(v.Processes, limit), limit, processRow))
	}
	all = append(all,
		tableOf("mpi", "MPI calls", byTime(v.MPI), limit, v.totalRow("Call")),
		tableOf("application", "Application spans", byTime(v.Application), limit, v.totalRow("Span")))
	return slices.DeleteFunc(all, func(t table) bool { return len(t.Rows) == 0 })
}

func tableOf[T any](id, title string, items []T, limit int, row func(T) []cell) table {
	t := table{ID: id, Title: title}
	if limit > 0 && len(items) > limit {
		items, t.Omitted = items[:limit], len(items)-limit
	}
	for _, item := range items {
		t.Rows = append(t.Rows, row(item))
	}
	t.dropColumns(func(c cell) bool { return c.Text == nothing })
	return t
}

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
}

func (v runView) activities() table {
	totals := slices.DeleteFunc([]namedTotal{
		{"Kernels", v.Total.Kernels},
		{"Copies to device", v.Total.ToDevice},
		{"Copies from device", v.Total.FromDevice},
		{"Copies between devices", v.Total.BetweenDevices},
		{"Allocating and freeing", v.Total.Allocations},
		{"Runtime and waiting", report.Total{Time: v.Total.Runtime}},
		{"Host code", report.Total{Time: v.HostTime - v.UnknownTime}},
		{"Unknown", report.Total{Time: v.UnknownTime}},
		{"MPI", v.Total.MPI},
	}, func(t namedTotal) bool { return t.Total == report.Total{} })
	return tableOf("time", "Where the time went", totals, 0, func(t namedTotal) []cell {
		copied := t.Total
		if !strings.HasPrefix(t.name, "Copies") {
			copied = report.Total{}
		}
		return append(v.totalRow("Activity")(t), bandwidth(copied))
	})
}

func (v runView) totalRow(heading string) func(namedTotal) []cell {
	return func(t namedTotal) []cell {
		return []cell{label(heading, t.name), duration("Time", t.Time), v.share(t.Time), count("Count", t.Count), size("Bytes", t.Bytes)}
	}
}

func byTime(totals map[string]report.Total) []namedTotal {
	var sorted []namedTotal
	for _, name := range slices.Sorted(maps.Keys(totals)) {
		sorted = append(sorted, namedTotal{name, totals[name]})
	}
	slices.SortStableFunc(sorted, func(a, b namedTotal) int { return cmp.Compare(b.Time, a.Time) })
	return sorted
}

func (v runView) lineRow(line report.Line) []cell {
	return []cell{
		label("Line", v.shortLocation(line.Site)), label("Function", line.Function).onPageOnly(), label("What", line.Construct),
		duration("Time", line.Time), v.share(line.Time).onPageOnly(), count("Calls", line.Calls),
		duration("Kernels", line.Kernels.Time), duration("Copies", line.Transfers().Time),
		size("Bytes", line.Transfers().Bytes+line.MPI.Bytes),
	}
}

func variableRow(variable report.Variable) []cell {
	return []cell{
		label("Variable", variableName(variable)), duration("Time", variable.Time),
		count("Allocations", variable.Allocations.Count), count("Copies", variable.Transfers().Count),
		size("To device", variable.ToDevice.Bytes), size("From device", variable.FromDevice.Bytes),
		size("Between", variable.BetweenDevices.Bytes), bandwidth(variable.Transfers()),
	}
}

func deviceRow(device report.Device) []cell {
	return []cell{
		label("Device", strconv.FormatInt(device.Number, 10)), label("Type", device.Type),
		count("Launches", device.Kernels.Count), duration("Kernels", device.Kernels.Time),
		duration("Copies", device.Transfers().Time), size("Bytes", device.Transfers().Bytes),
		bandwidth(device.Transfers()), size("Peak memory", device.PeakDeviceBytes),
	}
}

func processRow(p report.Process) []cell {
	return []cell{
		label("Process", processName(p)), label("Host", p.Host), duration("Wall time", p.WallTime),
		duration("Kernels", p.Kernels.Time), duration("Copies", p.Transfers().Time),
		duration("Allocating", p.Allocations.Time).onPageOnly(), duration("Runtime", p.Runtime).onPageOnly(),
		duration("Host code", p.HostTime-p.UnknownTime), duration("Unknown", p.UnknownTime), duration("MPI", p.MPI.Time),
		size("Bytes", p.Transfers().Bytes), size("Peak memory", p.PeakDeviceBytes),
	}
}

// busiest keeps the ranks in order if all fit. If not, those that others may be waiting for come first.
func busiest(processes []report.Process, limit int) []report.Process {
	if limit == 0 || len(processes) <= limit {
		return processes
	}
	return slices.SortedStableFunc(slices.Values(processes), func(a, b report.Process) int {
		return cmp.Compare(b.WallTime-b.MPI.Time, a.WallTime-a.MPI.Time)
	})
}
