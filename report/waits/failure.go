package waits

// This file finds the process that died first. The launcher then ends the others, and sidecars
// notice deaths with some delay, so the times alone would often blame a bystander.

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/text/units"
)

// A death counts as so much later if it looks like a bystander's.
const (
	// By a signal that was sent to it, or while it waited in MPI.
	bystanderDelay = int64(250 * time.Millisecond)
	// By a signal that also ended others.
	launcherDelay = int64(time.Second)
	// What was cut off by a death ends with the process. A run of polls ends when it was last reported.
	cutOffWithin = int64(100 * time.Millisecond)
)

const abort = "MPI_Abort"

// Failure is the first process to die.
type Failure struct {
	Rank     *int64 `json:"rank,omitempty"`
	World    string `json:"world,omitempty"`
	Host     string `json:"host,omitempty"`
	PID      int64  `json:"pid,omitempty"`
	Signal   string `json:"signal,omitempty"`
	ExitCode *int64 `json:"exit_code,omitempty"`
	Position
	Summary []string       `json:"summary"`
	Process *saved.Process `json:"-"`
}

// ending is how a process ended, and what was open then.
type ending struct {
	known, failed, hasCode bool
	time, code             int64
	signal                 string
	// work is the region or call that was cut off last, and application the application span.
	work, application cutOff
}

type cutOff struct {
	Position
	saved.Window
	depth int
}

func (e *ending) addProcess(span *saved.Span) {
	e.known, e.time, e.signal = true, span.End, span.Text(spans.KeyExitSignal)
	e.code, e.hasCode = span.Int(spans.KeyExitCode), span.Has(spans.KeyExitCode)
	e.failed = e.signal != "" || e.code != 0 || span.Failed()
}

// addCutOff prefers what ended last, then what a thread would crash in, then the innermost.
func (e *ending) addCutOff(span *saved.Span) {
	c, into := cutOff{Position{Operation: cmp.Or(span.MPIOperation, span.Operation), Site: span.Site}, span.Window, 0}, &e.work
	switch {
	case span.Role == spans.RoleApplication:
		c.Application, into = span.Name, &e.application
	case span.MPIOperation == abort:
		c.depth = 4
	case span.Kind.IsRegion():
		c.depth = 3
	case span.MPIOperation != "":
		c.depth = 2
	case span.Kind != event.Parallel:
		c.depth = 1
	}
	if cmp.Or(cmp.Compare(c.End, into.End), cmp.Compare(c.depth, into.depth), cmp.Compare(c.Start, into.Start)) > 0 {
		*into = c
	}
}

// crashed says that the process's own instructions raised the signal.
func (e *ending) crashed() bool {
	return slices.Contains([]string{"SIGSEGV", "SIGBUS", "SIGFPE", "SIGILL", "SIGTRAP", "SIGSYS"}, e.signal)
}

// wasEnded says that something else ended it, or that nobody knows.
func (e *ending) wasEnded() bool { return !e.hasCode && !e.crashed() && e.signal != "SIGABRT" }

func (p *process) lastPosition() (at Position) {
	if work := p.end.work; p.end.time-work.End < cutOffWithin {
		at = work.Position
	} else if open := p.oldestNotice(); open != nil {
		at = open.Position
	}
	if application := p.end.application; p.end.time-application.End < cutOffWithin {
		at.Application = application.Application
	}
	return at
}

// leftEarly says that a rank exited as if all were well, which a launcher takes for a death.
func (p *process) leftEarly() bool {
	return p.end.known && p.end.hasCode && p.initialized != 0 && p.finalized == 0 && p.paused == 0
}

func firstFailure(processes []*process) *Failure {
	var dead []*process
	bySignal := map[string]int{}
	for _, p := range processes {
		if p.end.failed {
			dead = append(dead, p)
			bySignal[p.end.signal]++
		}
	}
	if len(dead) == 0 {
		return nil
	}
	for _, p := range processes {
		if !p.end.failed && p.leftEarly() && p.Run == dead[0].Run {
			dead = append(dead, p)
		}
	}
	when := func(p *process) int64 {
		at, position := p.end.time-p.offset, p.lastPosition()
		if position.Operation == abort { // the launcher may end it with the others
			return p.end.work.Start - p.offset
		} else if p.end.crashed() {
			return at
		}
		if position.inMPI() {
			at += bystanderDelay
		}
		if p.end.wasEnded() {
			if at += bystanderDelay; bySignal[p.end.signal] > 1 {
				at += launcherDelay
			}
		}
		return at
	}
	first := slices.MinFunc(dead, func(p, q *process) int { return cmp.Compare(when(p), when(q)) })
	f := &Failure{Process: first.Process, World: first.World, Host: first.Host, PID: first.PID, Signal: first.end.signal, Position: first.lastPosition()}
	if first.Rank != saved.None {
		f.Rank = &first.Rank
	}
	if first.end.hasCode {
		f.ExitCode = &first.end.code
	}
	f.Summary = slices.DeleteFunc([]string{f.describeDeath(first, len(processes) == 1), describeOthers(first, dead), describeUnknown(first, processes)},
		func(sentence string) bool { return sentence == "" })
	return f
}

func (f *Failure) describeDeath(p *process, alone bool) string {
	var how string
	switch e := &p.end; {
	case f.Operation == abort:
		how = "gave up"
	case e.signal != "" && e.wasEnded():
		how = "was ended by " + e.signal
	case e.signal != "":
		how = "died of " + e.signal
	case !e.hasCode:
		how = "died, or left without running its exit handlers,"
	case e.code == 0:
		how = "exited without calling MPI_Finalize"
	default:
		how = fmt.Sprintf("exited with status %d", e.code)
	}
	if f.Position != (Position{}) {
		how += " " + f.describe()
	}
	return fmt.Sprintf("%s %s, %s after it began.", capitalized(p.Name(alone)), how, duration(p.end.time-p.window.Start))
}

func describeOthers(first *process, dead []*process) string {
	var others []int64
	signals := map[string]bool{}
	for _, p := range dead {
		if p != first {
			others, signals[p.end.signal] = append(others, p.Rank), true
		}
	}
	if len(others) == 0 {
		return ""
	}
	who := units.Plural(int64(len(others)), "other process", "other processes")
	if !slices.ContainsFunc(dead, func(p *process) bool { return p.Rank == saved.None || p.World != first.World }) {
		who = RankList(others)
	}
	signal := dead[0].end.signal
	if dead[0] == first {
		signal = dead[1].end.signal
	}
	switch {
	case len(signals) > 1 || signal == "":
		return capitalized(who) + " ended after it."
	case signal != first.end.signal, first.lastPosition().Operation == abort:
		return fmt.Sprintf("After it, %s ended %s.", signal, who)
	case first.end.wasEnded():
		return fmt.Sprintf("%s also ended %s, as when a job is cancelled or runs out of time or memory.", signal, who)
	}
	return fmt.Sprintf("%s died of %s too.", capitalized(who), signal)
}

func describeUnknown(first *process, processes []*process) string {
	var unknown []int64
	for _, p := range processes {
		if !p.end.known && p.Rank != saved.None && p.World == first.World {
			unknown = append(unknown, p.Rank)
		}
	}
	if len(unknown) == 0 || !first.end.wasEnded() {
		return ""
	}
	return fmt.Sprintf("The input does not show the end of %s, which may have come first.", RankList(unknown))
}
