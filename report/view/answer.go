package view

// This file writes the report's opening: where most of the time went, and what to try first.

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/text/units"
)

const (
	// A finding is the thing to try first if it saves this share of the wall time.
	firstFindingShare = 0.02
	// A second kind of time is mentioned from this share on.
	notableShare = 0.05

	startAndExit = "start-up and exit"
)

// bound is a kind of time, with its largest part and what to do about that.
type bound struct {
	name    string
	time    report.Duration
	where   string
	largest report.Duration
	advice  string
}

// Answer returns a few short paragraphs. Code stands between backticks.
func (v runView) Answer() []string {
	bounds := v.bounds()
	if len(bounds) == 0 {
		return []string{"The input has no spans that took any time."}
	}
	paragraphs := []string{v.boundSentences(bounds), v.stepSentences()}
	if alarm, _ := v.Alarm(); alarm == "" {
		paragraphs = append(paragraphs, v.firstAdvice(bounds[0]))
	}
	return slices.DeleteFunc(paragraphs, func(text string) bool { return text == "" })
}

func (b *bound) join(other bound) {
	if b.time += other.time; other.largest > b.largest {
		b.where, b.largest = other.where, other.largest
	}
}

// sized gives the bound the time of some parts. If threads overlap, that is less than the sum of
// its lines, and its largest line shrinks with it.
func (v runView) sized(b bound, parts ...report.Part) bound {
	var time report.Duration
	for _, part := range parts {
		time += v.Time[part]
	}
	if time < b.time {
		b.largest = report.Duration(float64(b.largest) * float64(time) / float64(b.time))
	}
	b.time = time
	return b
}

// bounds splits the processes' wall time, the largest part first.
func (v runView) bounds() []bound {
	runtime := v.lineBound("the offload runtime", "merge the regions there into fewer, larger ones.", func(l *report.Line) report.Duration { return l.Runtime })
	if v.Hashed {
		runtime.name, runtime.advice = "hashing for `--content` and the offload runtime", "measure speed without `--content`."
	}
	kernels := v.lineBound("kernels", "tune that kernel, or run it less often.", func(l *report.Line) report.Duration { return l.Kernels.Time })
	copies := v.lineBound("copying and allocating", "keep the data of that line on the device, or move less of it.",
		func(l *report.Line) report.Duration { return l.Transfers().Time + l.Allocations.Time })
	copies.where = strings.Replace(copies.where, "in ", "in the copies for ", 1)
	mpi := v.lineBound("MPI", "make that call less often, or overlap it with work.",
		func(l *report.Line) report.Duration { return pick(!report.StartsOrEndsMPI(l.Construct), l.MPI.Time) })
	mpi.join(v.hostBound("", "", report.Polling))
	ends := v.lineBound(startAndExit, "trace a longer run, unless you are interested in start-up and exit.",
		func(l *report.Line) report.Duration { return pick(report.StartsOrEndsMPI(l.Construct), l.MPI.Time) })
	ends.join(v.hostBound("", "", report.Start, report.Exit))
	parallel := v.hostBound("parallel regions on the host", "tune or offload that region.", report.Parallel)
	serial := v.hostBound("host code", "speed that code up, or make it parallel. To see which part of it is slow, mark its phases with omptel.h.", report.Gap)
	all := []bound{
		v.sized(runtime, report.InRuntime), v.sized(kernels, report.InKernels),
		v.sized(copies, report.CopyingToDevice, report.CopyingFromDevice, report.CopyingBetweenDevices, report.Allocating),
		v.sized(mpi, report.InMPI), v.sized(parallel, report.InParallelRegions), v.sized(serial, report.InHostCode),
		v.sized(ends, report.StartingAndExiting), v.sized(bound{name: "what the data does not show"}, report.Unknown),
	}
	slices.SortStableFunc(all, func(a, b bound) int { return cmp.Compare(b.time, a.time) })
	return slices.DeleteFunc(all, func(b bound) bool { return b.time <= 0 })
}

func pick(wanted bool, time report.Duration) report.Duration {
	if wanted {
		return time
	}
	return 0
}

func (v runView) lineBound(name, advice string, of func(*report.Line) report.Duration) bound {
	b := bound{name: name, advice: advice}
	var top *report.Line
	for i := range v.Lines {
		time := of(&v.Lines[i])
		if b.time += time; time > b.largest {
			top, b.largest = &v.Lines[i], time
		}
	}
	if top != nil && top.Location() != "" {
		mark := report.Mark{Site: top.Site, Construct: top.Construct}
		if b.where = "in " + mark.Describe(v.shortLocation); top.Function != "" {
			b.where += ", in `" + top.Function + "`"
		}
		b.where += v.calledFrom(top.Callers)
	}
	return b
}

func (v runView) hostBound(name, advice string, kinds ...string) bound {
	b := bound{name: name, advice: advice}
	for _, part := range v.Host {
		if !slices.Contains(kinds, part.Kind) {
			continue
		}
		if b.time += part.Time; b.where != "" {
			continue
		}
		b.where, b.largest = part.DescribeWith(v.shortLocation)+v.calledFrom(v.ParallelCallers[part.Site]), part.Time
		if waiting := waitShare(part.Team); waiting > 0.25 {
			b.advice = fmt.Sprintf("even out the work in that region, whose threads wait for one another for %s of their time.", units.Percent(waiting))
		}
	}
	return b
}

func (v runView) boundSentences(bounds []bound) string {
	first, text := bounds[0], v.wallSentence()
	if v.elapsedShare(first.time).Value > 0.5 {
		text += fmt.Sprintf("Most of the time goes to %s (%s)", first.name, v.elapsedShare(first.time).Text)
	} else {
		text += fmt.Sprintf("The largest part of the time goes to %s (%s)", first.name, v.elapsedShare(first.time).Text)
	}
	if first.where != "" {
		text += ", including " + v.largestPart(first)
	}
	var next []string
	for _, b := range bounds[1:min(3, len(bounds))] {
		if share := v.elapsedShare(b.time); share.Value >= notableShare {
			next = append(next, fmt.Sprintf("%s to %s", share.Text, b.name))
		}
	}
	if len(next) > 0 {
		text += ". Another " + strings.Replace(strings.Join(next, ", and "), " to ", " goes to ", 1)
	}
	if first.name == startAndExit && len(bounds) > 1 {
		rest := slices.MaxFunc(bounds[1:], func(a, b bound) int { return cmp.Compare(a.largest, b.largest) })
		if rest.where != "" && v.elapsedShare(rest.largest).Value >= notableShare {
			text += ". Apart from start-up and exit, the largest item is " + v.largestPart(rest)
		}
	}
	return text + "."
}

// goesOn says that the input shows neither the run's end nor a death.
func (v runView) goesOn() bool { return slices.Contains(v.Partial, report.NoEnd) && v.Failure == nil }

// wallSentence names the base of the shares, where that is not the run's wall time.
func (v runView) wallSentence() string {
	text, base := "The run took "+seconds(v.WallTime), v.elapsed/v.ranks
	if v.goesOn() {
		text = "The run has taken " + seconds(v.WallTime) + " so far"
	}
	switch {
	case float64(max(base-v.WallTime, v.WallTime-base)) <= notableShare*float64(v.WallTime):
		return text + ". "
	case v.ranks > 1:
		return fmt.Sprintf("%s. Percentages refer to the mean time of a rank, which is %s. ", text, seconds(base))
	}
	return fmt.Sprintf("%s. Percentages refer to the sum of its processes' times, which is %s. ", text, seconds(base))
}

func (v runView) largestPart(b bound) string {
	return fmt.Sprintf("%s%s (%s of the run) %s", seconds(b.largest/v.ranks), v.eachRank(), v.elapsedShare(b.largest).Text, b.where)
}

func (v runView) eachRank() string {
	if v.ranks > 1 {
		return " per rank"
	}
	return ""
}

func (v runView) isSlow(step report.Duration) bool {
	return v.Steps.IsSlow(step)
}

func (v runView) stepSentences() string {
	steps := v.Steps
	if steps == nil || steps.Count < 2 {
		return ""
	}
	noun := "steps"
	if v.goesOn() {
		noun = "steps so far"
	}
	text := fmt.Sprintf("Its %s %s usually take %s.", units.Count(steps.Count), noun, seconds(steps.Median))
	if !v.isSlow(steps.Slowest) {
		return text + fmt.Sprintf(" The slowest took %s.", seconds(steps.Slowest))
	}
	text += fmt.Sprintf(" Step %d took %s", steps.SlowestStep, seconds(steps.Slowest))
	if len(steps.Slow[0].Different) > 0 {
		text += ": " + v.difference(steps.Slow[0])
	}
	return text + "."
}

func (v runView) difference(step report.SlowStep) string {
	d := step.Different[0]
	text := fmt.Sprintf("%s more than usual %s", seconds(d.Time), d.DescribeWith(v.shortLocation))
	if d.Rank != nil && v.ranks > 1 {
		text += fmt.Sprintf(", on rank %d", *d.Rank)
	}
	if d.Step != step.Step {
		text += fmt.Sprintf(" (that was in step %d, but the other ranks waited for it in this step)", d.Step)
	}
	return text
}

func (v runView) firstAdvice(first bound) string {
	notable, _ := v.findingsByLine()
	if len(notable) == 0 || v.wallShare(notable[0].saving) < firstFindingShare {
		if first.where == "" {
			return ""
		}
		return "Try first: " + first.advice
	}
	if notable[0].isStarved() {
		return fmt.Sprintf("Try first: give the program more cores, or keep other work off its cores. That might save %s.", v.savingText(notable[0].saving))
	}
	what := v.shortHeading(notable[0])
	if f := notable[0].all[0]; len(notable[0].all) == 1 && f.Rank != nil && f.Whom == "" {
		what += fmt.Sprintf(" on rank %d", *f.Rank)
	}
	text := fmt.Sprintf("Try first: fix the %s, which would save %s.", what, v.savingText(notable[0].saving))
	if v.wallShare(v.Saving-notable[0].saving) >= negligibleShare {
		text += fmt.Sprintf(" Fixing all findings would save %s.", units.Percent(v.wallShare(v.Saving)))
	}
	return text
}
