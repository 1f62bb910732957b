package status

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/omptel/omptel/text/units"
)

// Paragraphs words each run in a few lines, with an empty line between runs.
func Paragraphs(runs []Run) (lines []string) {
	for i, run := range runs {
		if i > 0 {
			lines = append(lines, "")
		}
		lines = append(lines, fmt.Sprintf("%-8s %s", run.State, run.title()))
		for _, line := range run.details() {
			lines = append(lines, Indent+line)
		}
	}
	return lines
}

// Indent begins each line of a paragraph but the first.
const Indent = "         "

// Line words a run in one line, for a log.
func (r Run) Line() string {
	return fmt.Sprintf("%s: %s. %s", r.State, r.title(), strings.Join(r.details(), " "))
}

func (r Run) title() string {
	title := cmp.Or(r.Service, "unnamed program")
	if r.Ranks > 1 {
		title += " on " + units.Count(int64(r.Ranks)) + " ranks"
	}
	if r.ID != "" {
		title += ", run " + r.ID
	}
	return title
}

func (r Run) details() (lines []string) {
	if r.Step > 0 {
		lines = append(lines, r.stepSentence())
	}
	if r.State == Ended || r.State == Failed {
		lines = append(lines, fmt.Sprintf("It ended %s ago, after %s.", length(r.LastHeard), length(r.Seconds)))
	} else {
		lines = append(lines, fmt.Sprintf("Last heard from %s ago, %s into the run.", length(r.LastHeard), length(r.Seconds)))
	}
	if len(r.Lately) > 0 {
		var parts []string
		for _, share := range r.Lately {
			parts = append(parts, percent(share.Share)+" "+share.Name)
		}
		lines = append(lines, "Lately: "+strings.Join(parts, ", ")+".")
	}
	return append(lines, r.Notes...)
}

func (r Run) stepSentence() string {
	text := "Step " + units.Count(r.Step)
	switch {
	case r.State == Ended, r.State == Failed:
		return text + " was the last."
	case r.State == Running && r.Pace > 0:
		text += ", at " + pace(r.Pace)
	}
	if r.EarlierPace > 0 {
		text += ". Earlier it made " + pace(r.EarlierPace)
	}
	return text + "."
}

func pace(stepsPerSecond float64) string {
	switch {
	case stepsPerSecond >= 99.95:
		return units.Count(int64(stepsPerSecond+0.5)) + " steps a second"
	case stepsPerSecond >= 0.1:
		return strconv.FormatFloat(stepsPerSecond, 'g', 3, 64) + " steps a second"
	}
	return "a step every " + length(1/stepsPerSecond)
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

// length gives a time that may be days long, in at most two units.
func length(seconds float64) string {
	const day = 24 * time.Hour
	switch d := time.Duration(seconds * float64(time.Second)); {
	case d < 10*time.Second:
		return fmt.Sprintf("%.1f s", seconds)
	case d < 2*time.Minute:
		return fmt.Sprintf("%d s", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%d min", d/time.Minute)
	case d < 2*day:
		return fmt.Sprintf("%d h %d min", d/time.Hour, d%time.Hour/time.Minute)
	default:
		return fmt.Sprintf("%d days %d h", d/day, d%day/time.Hour)
	}
}
