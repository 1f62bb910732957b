package view

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/text/units"
)

const unknownLocation = "(unknown)"

// runView words one run.
type runView struct {
	*report.Run
	// ambiguous has the base names that several source files share. Tables show other files without their folder.
	ambiguous map[string]bool
	// ranks divides a sum for the mean.
	ranks     report.Duration
	functions int // with those that have only parallel regions
	// elapsed is the sum of the processes' wall times.
	elapsed report.Duration
	// ordinal tells the run from the report's others, and whole says that no finding is trivial.
	ordinal string
	whole   bool
}

// runViews words each run of a report.
func runViews(r *report.Report) []runView {
	views := make([]runView, len(r.Runs))
	for i := range r.Runs {
		if views[i] = newRunView(&r.Runs[i]); len(r.Runs) > 1 {
			views[i].ordinal = fmt.Sprintf(" (run %d of %d)", i+1, len(r.Runs))
		}
	}
	return views
}

func newRunView(run *report.Run) runView {
	v := runView{Run: run, ambiguous: map[string]bool{}, ranks: report.Duration(run.Ranks())}
	for _, p := range run.Processes {
		v.elapsed += p.WallTime
	}
	longest := map[string]string{}
	var files []string
	for _, file := range run.Files {
		files = append(files, file.File)
	}
	for _, part := range run.Host {
		files = append(files, part.File)
	}
	for _, file := range files {
		// One file may come as the compiler was given it, and in full from the debug information.
		base, short := path.Base(file), strings.TrimLeft(path.Clean(file), "./")
		long := longest[base]
		if len(long) < len(short) {
			long, short = short, long
		}
		longest[base] = long
		if short != "" && !strings.HasSuffix("/"+long, "/"+short) {
			v.ambiguous[base] = true
		}
	}
	v.functions = len(v.groups(run.Functions, run.FunctionOf))
	return v
}

// Title names the programs.
func (v runView) Title() string {
	const mostNamed = 8
	var names []string
	for _, name := range v.Programs {
		names = append(names, cmp.Or(name, "unnamed program"))
	}
	return listed(names, mostNamed) + v.ordinal
}

// Subtitle tells the run from others of the same program.
func (v runView) Subtitle() string {
	which := "Run " + v.ID
	if v.Launches > 1 {
		which = units.Count(int64(v.Launches)) + " runs added together"
	}
	processes := units.Plural(int64(len(v.Processes)), "process", "processes")
	if v.ranks > 1 && int(v.ranks) == len(v.Processes) {
		processes = units.Count(int64(v.ranks)) + " ranks"
	}
	return fmt.Sprintf("%s, started %s UTC: %s, %s", which, v.Start.Format(time.DateTime),
		processes, units.Plural(v.Spans, "span", "spans"))
}

// Owner says whose run it is, if that is known.
func (v runView) Owner() string {
	var parts []string
	for _, f := range []struct{ Label, Value string }{{"user", v.User}, {v.Job.Scheduler + " job", v.Job.ID}, {"account", v.Job.Account}, {"partition", v.Job.Partition}} {
		if f.Value != "" {
			parts = append(parts, strings.TrimSpace(f.Label)+" "+f.Value)
		}
	}
	return capitalized(strings.Join(parts, ", "))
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
	return fmt.Sprintf("Partial data: figures may be too low, and %s of the time is unknown", v.elapsedShare(v.Time[report.Unknown]).Text)
}

type figure struct{ Label, Value, Meaning string }

// Figures returns the headline numbers.
func (v runView) Figures() []figure {
	figures := []figure{{Label: "Wall time", Value: seconds(v.WallTime)}}
	if len(v.Devices) > 0 {
		figures = append(figures,
			figure{Label: "To device", Value: units.Bytes(v.Total.ToDevice.Bytes)}, figure{Label: "From device", Value: units.Bytes(v.Total.FromDevice.Bytes)})
	}
	if v.PeakDeviceBytes > 0 {
		figures = append(figures, figure{Label: "Peak device memory", Value: units.Bytes(v.PeakDeviceBytes)})
	}
	if v.ranks > 1 {
		figures = append(figures, figure{"Balance", fmt.Sprintf("%.2f", v.Balance), "The mean work of a rank, divided by that of the busiest rank. 1 means that the work is even."})
	}
	return figures
}

func location(site saved.Site) string { return site.Location() }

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

// listed gives "a, b and c", or past the limit "a, b and 5 more".
func listed(names []string, limit int) string {
	if len(names) > limit {
		names = append(slices.Clone(names[:limit-1]), units.Count(int64(len(names)-limit+1))+" more")
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return strings.Join(names, "")
}

// capitalized is for our own words, which are ASCII.
func capitalized(text string) string {
	return strings.ToUpper(text[:min(1, len(text))]) + text[min(1, len(text)):]
}

func seconds(d report.Duration) string { return units.Seconds(d.Seconds()) }
