package view

import (
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/omptel/omptel/internal/units"
	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/report/saved"
)

const unknownLocation = "(unknown)"

// runView words one run.
type runView struct {
	*report.Run
	// ambiguous has the base names that several source files share. Tables show other files without their folder.
	ambiguous map[string]bool
}

func newRunView(run *report.Run) runView {
	v := runView{Run: run, ambiguous: map[string]bool{}}
	longest := map[string]string{}
	for _, line := range run.Lines {
		// One file may come as the compiler was given it, and in full from the debug information.
		base, short := path.Base(line.File), strings.TrimLeft(path.Clean(line.File), "./")
		long := longest[base]
		if len(long) < len(short) {
			long, short = short, long
		}
		longest[base] = long
		if short != "" && !strings.HasSuffix("/"+long, "/"+short) {
			v.ambiguous[base] = true
		}
	}
	return v
}

// Title names the program.
func (v runView) Title() string {
	if v.Service == "" {
		return "unnamed program"
	}
	return v.Service
}

// Subtitle tells the run from others of the same program.
func (v runView) Subtitle() string {
	return fmt.Sprintf("Run %s, started %s UTC: %s, %s", v.ID, v.Start.Format(time.DateTime),
		units.Plural(int64(len(v.Processes)), "process", "processes"), units.Plural(v.Spans, "span", "spans"))
}

// Missing returns the notes that say what the data lacks.
func (v runView) Missing() []string { return v.Notes[:len(v.Partial)] }

// OtherNotes returns the notes that Missing does not.
func (v runView) OtherNotes() []string { return v.Notes[len(v.Partial):] }

// PartialHeading stands above Missing.
func (v runView) PartialHeading() string {
	if v.UnknownTime == 0 {
		return "Partial data: the figures cover only a part of the run"
	}
	return fmt.Sprintf("Partial data: figures may be too low, and %s of the time is unknown", v.share(v.UnknownTime).Text)
}

type figure struct{ Label, Value string }

// Figures returns the headline numbers.
func (v runView) Figures() []figure {
	figures := []figure{
		{"Wall time", seconds(v.WallTime)},
		{"To device", units.Bytes(v.Total.ToDevice.Bytes)},
		{"From device", units.Bytes(v.Total.FromDevice.Bytes)},
	}
	if v.PeakDeviceBytes > 0 {
		figures = append(figures, figure{"Peak device memory", units.Bytes(v.PeakDeviceBytes)})
	}
	return figures
}

type findingView struct{ Title, Variable, Location, Cost, Evidence, Advice string }

// WordedFindings returns the findings with their parts as text.
func (v runView) WordedFindings() []findingView {
	views := make([]findingView, len(v.Findings))
	for i, f := range v.Findings {
		cost := seconds(f.Time)
		if f.Time == 0 {
			cost = units.Bytes(f.Bytes)
		}
		views[i] = findingView{strings.ReplaceAll(f.Kind, "_", " "), f.Variable, location(f.Site), cost, f.Evidence, f.Advice}
	}
	return views
}

func location(site saved.Site) string {
	switch {
	case site.File != "" && site.Line > 0:
		return fmt.Sprintf("%s:%d", site.File, site.Line)
	case site.File != "":
		return site.File
	case site.Module != "":
		return path.Base(site.Module) + "+" + site.Offset
	}
	return site.Function
}

func (v runView) shortLocation(site saved.Site) string {
	if _, base := path.Split(site.File); !v.ambiguous[base] {
		site.File = base
	}
	if at := location(site); at != "" {
		return at
	}
	return unknownLocation
}

func variableName(variable report.Variable) string {
	if variable.Name == "" {
		return "(unnamed)"
	}
	return variable.Name
}

func processName(p report.Process) string {
	if p.Rank == nil {
		return fmt.Sprintf("pid %d", p.PID)
	}
	return saved.RankName(*p.Rank, p.World)
}

func seconds(d report.Duration) string { return units.Seconds(d.Seconds()) }
