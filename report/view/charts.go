package view

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/report/timeline"
	"github.com/omptel/omptel/text/units"
)

const (
	chartBars = 12
	// matrixSide bounds the pixels of the picture of who talks to whom. Past it, ranks are grouped.
	matrixSide = 256
)

// chart is a figure. Its Kind is one of page.js's painters, which takes its Data.
type chart struct {
	Kind, Description, Caption string
	Data                       any
}

// bars are stacked.
type bars struct {
	Unit    string   `json:"unit"`
	Upright bool     `json:"upright"` // for more bars than can be labelled
	Axis    string   `json:"axis"`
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
	whole, lines, variables, ranks := timeBars(), timeBars(), byteBars(), timeBars()
	whole.addTime("", v.ranks, v.Time)
	for _, line := range v.Lines[:min(len(v.Lines), chartBars)] {
		lines.addTime(v.lineLabel(line.Site, line.Construct), v.ranks, report.Parts{
			report.InKernels: line.Kernels.Time, report.CopyingToDevice: line.ToDevice.Time, report.CopyingFromDevice: line.FromDevice.Time,
			report.CopyingBetweenDevices: line.BetweenDevices.Time, report.Allocating: line.Allocations.Time, report.InRuntime: line.Runtime,
			report.InMPI: line.MPI.Time,
		})
	}
	for _, variable := range v.Variables[:min(len(v.Variables), chartBars)] {
		variables.add(variableName(variable), float64(variable.ToDevice.Bytes), float64(variable.FromDevice.Bytes), float64(variable.BetweenDevices.Bytes))
	}
	for _, p := range v.Processes {
		ranks.addTime(processName(p), 1, p.Parts)
	}
	ranks.Upright = len(v.Processes) > chartBars
	mean := ""
	if v.ranks > 1 {
		mean = "The times are means over the ranks."
	}
	return map[string]*chart{
		"time": whole.chart(mean), "lines": lines.chart(firstOf(len(v.Lines), "lines with the most time"), mean),
		"variables": variables.chart(firstOf(len(v.Variables), "variables with the most time")),
		"ranks":     ranks.chart(), "steps": v.stepChart(), "messages": v.messageChart(), "memory": v.memoryChart(),
	}
}

func (v runView) lineLabel(site saved.Site, construct string) string {
	if strings.HasPrefix(construct, "MPI_") {
		return strings.TrimSuffix(construct+" "+v.shortLocation(site), " "+unknownLocation)
	}
	return v.shortLocation(site)
}

// firstOf says that a chart has only some of its table's rows.
func firstOf(all int, which string) string {
	if all <= chartBars {
		return ""
	}
	return fmt.Sprintf("The chart has the %d %s, of %s.", chartBars, which, units.Count(int64(all)))
}

func (v runView) stepChart() *chart {
	if v.Steps == nil || len(v.Steps.Times) < 2 {
		return nil
	}
	steps := bars{Unit: "seconds", Upright: true, Axis: "Step", Series: []series{{Name: "Time of a step", Color: "kernels"}}}
	for _, step := range v.Steps.Times {
		name := strconv.FormatInt(step.Step, 10)
		if step.Count > 1 {
			name += "–" + strconv.FormatInt(step.Step+step.Count-1, 10)
		}
		steps.add(name, step.Time.Seconds())
	}
	var caption []string
	if stride := v.Steps.Times[0].Count; stride > 1 {
		caption = append(caption, fmt.Sprintf("Each bar is the mean of %s steps.", units.Count(stride)))
	}
	if v.ranks > 1 {
		caption = append(caption, "Each bar shows the slowest rank's time.")
	}
	return steps.chart(caption...)
}

func (v runView) messageChart() *chart {
	var ranks int64
	for _, m := range v.Messages {
		ranks = max(ranks, m.From+1, m.To+1)
	}
	if ranks < 2 {
		return nil
	}
	group := (ranks-1)/matrixSide + 1
	var names []string
	for i := range (ranks-1)/group + 1 {
		if names = append(names, strconv.FormatInt(i*group, 10)); group > 1 {
			names[i] += "–" + strconv.FormatInt(min((i+1)*group, ranks)-1, 10)
		}
	}
	cells, found := [][4]int64{}, map[[2]int64]int{}
	for _, m := range v.Messages {
		pair := [2]int64{m.From / group, m.To / group}
		if _, known := found[pair]; !known {
			found[pair], cells = len(cells), append(cells, [4]int64{pair[0], pair[1]})
		}
		cells[found[pair]][2] += m.Count
		cells[found[pair]][3] += m.Bytes
	}
	return &chart{Kind: "matrix", Description: "The bytes that each rank sent to each other", Data: map[string]any{"names": names, "cells": cells}}
}

func (v runView) timelineChart(picture *timeline.Picture) *chart {
	if picture == nil {
		return nil
	}
	caption := "Drag across it to zoom, and click to choose a span. By keyboard, the arrows move from span to span and row to row, " +
		"Page Up and Page Down from step to step, Enter zooms to the span, and Escape shows all. Where several spans fall into one pixel, their colours are stacked in proportion to their times."
	if picture.Averaged > 0 {
		caption += fmt.Sprintf(" %s operations were too short to draw or were saved only as sums, so they are spread evenly over the time around them.", units.Count(picture.Averaged))
	}
	return &chart{"timeline", "What each process did over time", caption, map[string]any{"picture": picture, "targets": v.labelTargets(picture.Labels)}}
}

func byteBars() *bars {
	return &bars{Unit: "bytes", Series: []series{
		{Name: "To device", Color: "to-device"}, {Name: "From device", Color: "from-device"}, {Name: "Between devices", Color: "between"},
	}}
}

var partColors = [len(report.Parts{})]string{
	report.InKernels: "kernels", report.CopyingToDevice: "to-device", report.CopyingFromDevice: "from-device", report.CopyingBetweenDevices: "between",
	report.Allocating: "allocating", report.InRuntime: "runtime", report.InParallelRegions: "parallel", report.InHostCode: "host",
	report.Unknown: "quiet", report.InMPI: "mpi", report.StartingAndExiting: "ends",
}

// timeBars has a series for each report.Part. MPI comes after the work, so that the ranks' work lines up.
func timeBars() *bars {
	b := &bars{Unit: "seconds"}
	for part, name := range partNames {
		b.Series = append(b.Series, series{Name: name, Color: partColors[part]})
	}
	return b
}

// addTime adds the mean of a sum over some ranks.
func (b *bars) addTime(label string, ranks report.Duration, sums report.Parts) {
	var means []float64
	for _, sum := range sums {
		means = append(means, (sum / ranks).Seconds())
	}
	b.add(label, means...)
}

func (b *bars) add(label string, values ...float64) {
	b.Labels = append(b.Labels, label)
	for i, value := range values {
		b.Series[i].Values = append(b.Series[i].Values, value)
	}
}

// chart returns nil if no bar has a length.
func (b *bars) chart(caption ...string) *chart {
	b.Series = slices.DeleteFunc(b.Series, func(s series) bool { return cmp.Or(s.Values...) == 0 })
	if len(b.Series) == 0 {
		return nil
	}
	return &chart{"bars", "A bar chart of the table below", strings.TrimSpace(strings.Join(caption, " ")), b}
}
