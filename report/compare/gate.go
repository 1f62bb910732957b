package compare

// This file decides whether a comparison passes in a CI job.

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/text/units"
)

// wall is the Key of the one measure that has noise, and so is not among the Measures.
const wall = "wall"

// Limit is how much one measure may grow.
type Limit struct {
	measure Measure
	percent float64
}

// ParseLimit reads "[MEASURE=]PERCENT".
func ParseLimit(text string) (Limit, error) {
	key, number, named := strings.Cut(text, "=")
	if !named {
		key, number = wall, text
	}
	limit := Limit{measure: Measure{Key: wall, Noun: "wall time", Format: func(time int64) string { return units.Seconds(report.Duration(time).Seconds()) }}}
	if key = strings.ToLower(strings.TrimSpace(key)); key != wall {
		at := slices.IndexFunc(Measures, func(m Measure) bool { return m.Key == key })
		if at < 0 {
			return limit, fmt.Errorf("there is no measure %q: use wall, copied, launches, messages, mpi_bytes or memory", key)
		}
		limit.measure = Measures[at]
	}
	var err error
	limit.percent, err = strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(number), "%")), 64)
	if err != nil || math.IsNaN(limit.percent) || limit.percent < 0 {
		return limit, errors.New("give a percentage of 0 or more, such as 5 or copied=0")
	}
	return limit, nil
}

// Gate is what a later run must keep to. The zero Gate passes everything.
type Gate struct {
	Limits       []Limit
	NoNewFinding bool
}

// Judge returns a sentence for each way in which the comparison fails. The error says why these runs
// can neither pass nor fail.
func (g Gate) Judge(c *Comparison) (failures []string, err error) {
	if len(g.Limits) == 0 && !g.NoNewFinding {
		return nil, nil
	}
	if err := c.checkRuns(); err != nil {
		return nil, err
	}
	for _, limit := range g.Limits {
		total, err := c.totalOf(limit.measure)
		if err != nil {
			return nil, err
		}
		isNoise := limit.measure.Key == wall && c.Test != nil && !c.Test.wallTimesDiffer
		if limit.isExceeded(total.Before, total.After) && !isNoise {
			failure := limit.failure(total)
			if limit.measure.Key == wall && c.StarvedDifferently {
				failure += "; note that one run waited longer for free cores than the other"
			}
			failures = append(failures, failure)
		}
	}
	if g.NoNewFinding {
		if slices.ContainsFunc(slices.Concat(c.Sides.Before, c.Sides.After), holdsNoFindings) {
			return nil, errors.New("a run's files are too old to hold findings, so a gate cannot tell which are new")
		}
		if err := c.checkWhole("findings", ""); err != nil {
			return nil, err
		}
		for _, f := range c.Findings.New {
			if c.failsGate(f) {
				failures = append(failures, "there is a new finding: "+describeFinding(f))
			}
		}
	}
	return failures, nil
}

// failsGate says whether a new finding is known to come from the program. A lack of cores comes from the machine or the
// launch. It also takes the place of the findings on waiting, so a starved earlier run may have had those too.
func (c *Comparison) failsGate(f report.Finding) bool {
	switch f.Kind {
	case report.Starved:
		return false
	case report.Incident, report.Imbalance, report.LateSender:
		return slices.ContainsFunc(c.Sides.Before, func(run *report.Run) bool { return !isStarved(run) })
	}
	return true
}

// Passed returns the sentence for a comparison that Judge has passed, or nothing if there is no gate.
// The sentence also explains whatever looks like a failure in the comparison.
func (g Gate) Passed(c *Comparison) string {
	if len(g.Limits) == 0 && !g.NoNewFinding {
		return ""
	}
	text := "the gate passed"
	if slices.ContainsFunc(g.Limits, func(l Limit) bool {
		return l.measure.Key == wall && l.isExceeded(int64(c.WallTime.Before), int64(c.WallTime.After))
	}) {
		text += "; the median wall time grew by more than the limit, but the runs vary so much that this may be chance"
	}
	if g.NoNewFinding && len(c.Findings.New) > 0 {
		text += "; the new findings do not count, because a lack of cores can explain them"
	}
	return text
}

func (l Limit) isExceeded(before, after int64) bool {
	return 100*float64(after-before) > l.percent*float64(before)
}

// Caution returns a sentence if a limit probably does not check what its user meant, and otherwise nothing.
func (g Gate) Caution(c *Comparison) string {
	limits := func(key string) bool {
		return slices.ContainsFunc(g.Limits, func(l Limit) bool { return l.measure.Key == key })
	}
	if limits("copied") && !limits("mpi_bytes") && c.Totals["copied"].Pair == (Pair[int64]{}) && c.Totals["mpi_bytes"].After > 0 {
		return "neither run copied anything to or from a device, which is all that copied counts; to limit the bytes of MPI calls, use mpi_bytes"
	}
	return ""
}

func (c *Comparison) checkRuns() error {
	switch {
	case slices.ContainsFunc(c.Sides.After, isUnfinished):
		return errors.New("the later run failed or did not end, so it cannot pass a gate")
	case slices.ContainsFunc(c.Sides.Before, isUnfinished):
		return errors.New("the earlier run failed or did not end, so it is no baseline for a gate")
	case c.SameRun:
		return fmt.Errorf("both sides are the run %s, and a gate needs two different runs", c.Runs.After.ID)
	case c.DifferentPrograms:
		return errors.New("the runs are of different programs, so a gate cannot judge them: they share few source files, functions and variables")
	}
	return nil
}

func (c *Comparison) totalOf(m Measure) (Total, error) {
	if m.Key != wall {
		return c.Totals[m.Key], c.checkWhole(m.Noun, m.unaffectedBy)
	}
	if c.Test != nil && !c.Test.HasEnoughRuns() {
		return Total{}, fmt.Errorf("a test of the wall time needs %d runs on each side, but the earlier side has %d and the later side has %d", FewestRuns, c.Test.Runs.Before, c.Test.Runs.After)
	}
	return Total{Pair[int64]{int64(c.WallTime.Before), int64(c.WallTime.After)}, c.slowedMost()}, nil
}

// slowedMost is nil if the host code between the lines lost more time than any line.
func (c *Comparison) slowedMost() (mark *report.Mark) {
	var most report.Duration
	for _, line := range c.Lines {
		if line.After-line.Before > most {
			most, mark = line.After-line.Before, &report.Mark{Site: line.Site, Construct: line.Construct}
		}
	}
	if slices.ContainsFunc(c.Host, func(part Host) bool { return part.After-part.Before > most }) {
		return nil
	}
	return mark
}

// checkWhole refuses data whose gaps could hide a growth, or fake one. A user who pauses tracing, or
// traces only some ranks, does so on purpose, and may compare runs that were traced alike.
func (c *Comparison) checkWhole(what, unaffectedBy string) error {
	runs := slices.Concat(c.Sides.Before, c.Sides.After)
	for _, run := range runs {
		for _, gap := range run.Partial {
			alike := !slices.ContainsFunc(runs, func(other *report.Run) bool {
				return !slices.Contains(other.Partial, gap) || len(other.Processes) != len(run.Processes)
			})
			if onPurpose := gap == "pauses" || gap == "ranks"; gap != unaffectedBy && (!onPurpose || !alike) {
				return fmt.Errorf("the data of run %s is partial (%s), so a gate cannot judge the %s", run.ID, gap, what)
			}
		}
	}
	return nil
}

func (l Limit) failure(total Total) string {
	growth := ""
	if total.Before > 0 {
		growth = fmt.Sprintf(" (%s)", units.Percent(float64(total.After-total.Before)/float64(total.Before)))
	}
	format := l.measure.Format
	text := fmt.Sprintf("the %s grew by %s%s, from %s to %s, which is above the limit of %g%%", l.measure.Noun,
		format(total.After-total.Before), growth, format(total.Before), format(total.After), l.percent)
	if total.GrewMost != nil {
		text += "; the largest growth is in " + total.GrewMost.Describe(saved.Site.Location)
	}
	return text
}

func describeFinding(f report.Finding) string {
	text := strings.ReplaceAll(f.Kind, "_", " ")
	if f.Variable != "" {
		text += " of " + f.Variable
	}
	if at := f.Location(); at != "" && f.After != nil {
		text += " in the host code after " + at
	} else if at != "" {
		text += " at " + at
	}
	return text
}
