package view

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/text/units"
)

// A leak saves no time, and is trivial if under both of these.
const (
	trivialLeakBytes = 1e6
	trivialLeakShare = 0.1 // of the peak
)

type findingView struct {
	Title, Variable, Location, Where, Cost, Evidence, Advice string
	first                                                    report.Finding // the page finds its place on the timeline from this
}

func (f findingView) heading() string {
	heading := f.Title
	if f.Variable != "" {
		heading += " of " + f.Variable
	}
	if f.Location != "" {
		heading += " at " + f.Location
	}
	return strings.TrimSpace(heading + " " + f.Where)
}

// lineFindings is the findings of one line, the largest saving first.
type lineFindings struct {
	all    []report.Finding
	saving report.Duration
	leaked int64
}

func (line *lineFindings) isStarved() bool { return line.all[0].Kind == report.Starved }

// findingsByLine sets the trivial lines apart, unless that would shorten nothing.
func (v runView) findingsByLine() (notable, trivial []*lineFindings) {
	var lines []*lineFindings
	bySite := map[saved.Site]*lineFindings{}
	for _, f := range v.Findings {
		line := bySite[f.Site]
		if f.After != nil || f.Kind == report.Incident { // The first has no line of its own, and the second has its own steps.
			line = &lineFindings{}
			lines = append(lines, line)
		} else if line == nil || f.Location() == "" {
			line = &lineFindings{}
			bySite[f.Site], lines = line, append(lines, line)
		}
		if line.all, line.saving = append(line.all, f), line.saving+f.Saving; f.Kind == report.Leak {
			line.leaked += f.Bytes / max(1, f.Processes)
		}
	}
	rest := lines
	for len(rest) > 0 && rest[0].isStarved() {
		rest = rest[1:]
	}
	slices.SortStableFunc(rest, func(a, b *lineFindings) int { return cmp.Compare(b.saving, a.saving) })
	for _, line := range lines {
		if v.wallShare(line.saving) >= negligibleShare || line.leaked >= trivialLeakBytes ||
			float64(line.leaked) > trivialLeakShare*float64(v.PeakDeviceBytes) {
			notable = append(notable, line)
		} else {
			trivial = append(trivial, line)
		}
	}
	if v.whole || len(trivial) == 1 {
		return lines, nil
	}
	return notable, trivial
}

func (v runView) wallShare(d report.Duration) float64 {
	return min(1, float64(d)/float64(max(1, v.WallTime)))
}

// WordedFindings returns one finding for each line, with its parts as text.
func (v runView) WordedFindings() (views []findingView) {
	notable, _ := v.findingsByLine()
	for _, line := range notable {
		views = append(views, v.wordedLine(line))
	}
	return views
}

// NoFindings stands in place of an empty list of findings.
func (v runView) NoFindings() string {
	if v.HoldsNoFindings {
		return "These files are too old to hold findings."
	}
	return "No findings." + v.smallWaste()
}

// TrivialFindings is one sentence on those that WordedFindings leaves out, or nothing.
func (v runView) TrivialFindings() string {
	_, trivial := v.findingsByLine()
	if len(trivial) == 0 {
		return ""
	}
	headings := make([]string, len(trivial))
	for i, line := range trivial {
		headings[i] = v.shortHeading(line)
	}
	return fmt.Sprintf("These findings would each save less than 1%%: %s. `omptel report --top 0` shows them in full.", listed(headings, 3))
}

func (v runView) shortHeading(line *lineFindings) string {
	f := v.wordedLine(line)
	if f.Location != "" {
		f.Location = v.shortLocation(line.all[0].Site)
	}
	return f.heading()
}

func kindName(kind string) string { return strings.ReplaceAll(kind, "_", " ") }

// wordedLine gives the evidence and advice of the first finding of each kind, and names the others.
func (v runView) wordedLine(line *lineFindings) findingView {
	var kinds, variables, evidence, advice, unworded []string
	var worded []report.Finding
	var bytes int64
	for _, f := range line.all {
		if bytes += f.Bytes; f.Variable != "" && !slices.Contains(variables, f.Variable) {
			variables = append(variables, f.Variable)
		}
		if slices.ContainsFunc(worded, func(earlier report.Finding) bool { return adviseAlike(earlier, f) }) {
			continue
		}
		if !slices.Contains(kinds, kindName(f.Kind)) {
			kinds = append(kinds, kindName(f.Kind))
		}
		if len(worded) == maxWordedFindings {
			unworded = append(unworded, f.Variable)
			continue
		}
		worded, advice = append(worded, f), append(advice, f.Advice)
		if len(line.all) > 1 && f.Variable != "" {
			evidence = append(evidence, f.Variable+":")
		}
		evidence = append(evidence, f.Evidence)
		if others := line.othersLike(f); len(others) > 0 {
			advice = append(advice, fmt.Sprintf("Do the same for %s.", listed(others, 6)))
		}
	}
	if len(unworded) > 0 {
		advice = append(advice, fmt.Sprintf("The advice for %s is different, and `--format json` shows it.", listed(unworded, 6)))
	}
	view := findingView{
		Title: listed(kinds, len(kinds)), Variable: listed(variables, 3),
		Location: line.all[0].Location(), Evidence: strings.Join(evidence, " "), Advice: strings.Join(advice, " "), first: line.all[0],
	}
	if f := line.all[0]; len(line.all) == 1 {
		if f.After != nil {
			view.Location, view.Where = "", report.HostPart{Kind: report.Gap, After: f.After, Before: f.Before}.DescribeWith(v.shortLocation)
		}
		view.Where = strings.TrimSpace(view.Where + " " + f.Whom)
	}
	switch {
	case line.saving > 0 && line.isStarved():
		view.Cost = "a fix might save " + v.savingText(line.saving)
	case line.saving > 0:
		view.Cost = "a fix saves " + v.savingText(line.saving)
	case bytes > 0:
		view.Cost = units.Bytes(bytes)
	default:
		view.Cost = "a fix saves no time by itself"
	}
	return view
}

// maxWordedFindings bounds the pieces of advice that are written out for one line.
const maxWordedFindings = 4

var word = regexp.MustCompile(`[\w.%>-]*\w`)

// adviseAlike says whether two findings ask for the same edit of their variables. One variable's
// edit may do damage to another that is mapped in another way.
func adviseAlike(a, b report.Finding) bool {
	if a.Kind != b.Kind || a.Variable == "" || b.Variable == "" {
		return a.Kind == b.Kind
	}
	arrayA, arrayB := word.FindString(a.Variable), word.FindString(b.Variable)
	return slices.EqualFunc(
		word.FindAllString(strings.ReplaceAll(a.Advice, a.Variable, arrayA), -1), word.FindAllString(strings.ReplaceAll(b.Advice, b.Variable, arrayB), -1),
		func(x, y string) bool { return x == y || x == arrayA && y == arrayB })
}

func (line *lineFindings) othersLike(first report.Finding) (variables []string) {
	for _, f := range line.all {
		if adviseAlike(first, f) && f.Variable != first.Variable && f.Variable != "" {
			variables = append(variables, f.Variable)
		}
	}
	return variables
}

func (v runView) savingText(saving report.Duration) string {
	return fmt.Sprintf("%s, %s of the wall time", seconds(saving), units.Percent(v.wallShare(saving)))
}
