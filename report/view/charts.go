package view

import (
	"slices"
	"strings"

	"github.com/omptel/omptel/report"
)

const chartBars = 12

// chart is a stacked bar chart, as page.js takes it.
type chart struct {
	Unit    string   `json:"unit"`
	Upright bool     `json:"upright"` // for more bars than can be labelled
	Labels  []string `json:"labels"`
	Series  []series `json:"series"`
}

type series struct {
	Name   string    `json:"name"`
	Color  string    `json:"color"` // a variable of page.css
	Values []float64 `json:"values"`
}

// charts returns the chart that goes above a table, by the table's ID.
func (v runView) charts() map[string]*chart {
	whole, lines, variables, ranks := timeChart(), timeChart(), byteChart(), timeChart()
	whole.addTime("", v.Total, v.HostTime, v.UnknownTime)
	for _, line := range v.Lines[:min(len(v.Lines), chartBars)] {
		name := v.shortLocation(line.Site)
		if line.MPI.Count > 0 {
			name = strings.TrimSuffix(line.Construct+" "+name, " "+unknownLocation)
		}
		lines.addTime(name, line.Cost, 0, 0)
	}
	for _, variable := range v.Variables[:min(len(v.Variables), chartBars)] {
		variables.add(variableName(variable), float64(variable.ToDevice.Bytes), float64(variable.FromDevice.Bytes), float64(variable.BetweenDevices.Bytes))
	}
	for _, p := range v.Processes {
		ranks.addTime(processName(p), p.Cost, p.HostTime, p.UnknownTime)
	}
	ranks.Upright = len(v.Processes) > chartBars

	charts := map[string]*chart{"time": whole, "lines": lines, "variables": variables, "ranks": ranks}
	for id, c := range charts {
		c.Series = slices.DeleteFunc(c.Series, func(s series) bool { return len(s.Values) == 0 || slices.Max(s.Values) == 0 })
		if len(c.Series) == 0 {
			delete(charts, id)
		}
	}
	return charts
}

func byteChart() *chart {
	return &chart{Unit: "bytes", Series: []series{
		{Name: "To device", Color: "to-device"}, {Name: "From device", Color: "from-device"}, {Name: "Between devices", Color: "between"},
	}}
}

// timeChart has its series in the order of addTime's values. MPI is last, so that the ranks' work lines up.
func timeChart() *chart {
	return &chart{Unit: "seconds", Series: slices.Concat(
		[]series{{Name: "Kernels", Color: "kernels"}},
		byteChart().Series,
		[]series{{Name: "Allocating", Color: "allocating"}, {Name: "Runtime", Color: "runtime"}},
		[]series{{Name: "Host code", Color: "host"}, {Name: "Unknown", Color: "quiet"}, {Name: "MPI", Color: "mpi"}},
	)}
}

func (c *chart) addTime(label string, cost report.Cost, host, unknown report.Duration) {
	c.add(label, cost.Kernels.Time.Seconds(), cost.ToDevice.Time.Seconds(), cost.FromDevice.Time.Seconds(), cost.BetweenDevices.Time.Seconds(),
		cost.Allocations.Time.Seconds(), cost.Runtime.Seconds(), (host - unknown).Seconds(), unknown.Seconds(), cost.MPI.Time.Seconds())
}

func (c *chart) add(label string, values ...float64) {
	c.Labels = append(c.Labels, shortened(label))
	for i, value := range values {
		c.Series[i].Values = append(c.Series[i].Values, value)
	}
}
