package event

// This file gives each event to the stages that take it.

import (
	"fmt"
	"reflect"
)

// Join returns the Handler for some stages. Each stage has the methods of Handler for the events that it wants,
// and so costs nothing for the others.
func Join(stages ...any) Handler {
	j := &joined{}
	for _, stage := range stages {
		checkMethods(stage)
		addIfFits(&j.hostDone, stage)
		addIfFits(&j.region, stage)
		addIfFits(&j.surplus, stage)
		addIfFits(&j.memory, stage)
		addIfFits(&j.call, stage)
		addIfFits(&j.meeting, stage)
		addIfFits(&j.scopeBegin, stage)
		addIfFits(&j.scopeLeft, stage)
		addIfFits(&j.scopeEnd, stage)
		addIfFits(&j.repeatedSteps, stage)
		addIfFits(&j.stretch, stage)
		addIfFits(&j.pause, stage)
		addIfFits(&j.flush, stage)
		addIfFits(&j.lend, stage)
		addIfFits(&j.world, stage)
	}
	return j
}

// checkMethods panics for a stage that would silently miss its events, which the compiler cannot tell.
func checkMethods(stage any) {
	takesEvents := false
	for wanted := range reflect.TypeFor[Handler]().Methods() {
		if method := reflect.ValueOf(stage).MethodByName(wanted.Name); method.IsValid() {
			if takesEvents = true; method.Type() != wanted.Type {
				panic(fmt.Sprintf("%T.%s does not fit event.Handler", stage, wanted.Name))
			}
		}
	}
	if !takesEvents {
		panic(fmt.Sprintf("%T takes no events", stage))
	}
}

func addIfFits[T any](takers *[]T, stage any) {
	if taker, fits := stage.(T); fits {
		*takers = append(*takers, taker)
	}
}

type joined struct {
	hostDone []interface{ HostDone(r *Region) }
	region   []interface{ Region(r *Region) }
	surplus  []interface {
		Surplus(r *Region, op *Operation)
	}
	memory  []interface{ Memory(c *MemoryChange) }
	call    []interface{ Call(c *Call) }
	meeting []interface {
		Meeting(m Meeting, start, end int64)
	}
	scopeBegin    []interface{ ScopeBegin(s *Scope) }
	scopeLeft     []interface{ ScopeLeft(s *Scope) }
	scopeEnd      []interface{ ScopeEnd(s *Scope) }
	repeatedSteps []interface {
		RepeatedSteps(first uint64, lengths []int64)
	}
	stretch []interface{ Stretch(s *Stretch) }
	pause   []interface{ Pause(paused bool, now int64) }
	flush   []interface{ Flush() }
	lend    []interface{ Lend(host uint64) }
	world   []interface{ World(rank, size int) }
}

func (j *joined) HostDone(r *Region) {
	for _, stage := range j.hostDone {
		stage.HostDone(r)
	}
}

func (j *joined) Region(r *Region) {
	for _, stage := range j.region {
		stage.Region(r)
	}
}

func (j *joined) Surplus(r *Region, op *Operation) {
	for _, stage := range j.surplus {
		stage.Surplus(r, op)
	}
}

func (j *joined) Memory(c *MemoryChange) {
	for _, stage := range j.memory {
		stage.Memory(c)
	}
}

func (j *joined) Call(c *Call) {
	for _, stage := range j.call {
		stage.Call(c)
	}
}

func (j *joined) Meeting(m Meeting, start, end int64) {
	for _, stage := range j.meeting {
		stage.Meeting(m, start, end)
	}
}

func (j *joined) ScopeBegin(s *Scope) {
	for _, stage := range j.scopeBegin {
		stage.ScopeBegin(s)
	}
}

func (j *joined) ScopeLeft(s *Scope) {
	for _, stage := range j.scopeLeft {
		stage.ScopeLeft(s)
	}
}

func (j *joined) ScopeEnd(s *Scope) {
	for _, stage := range j.scopeEnd {
		stage.ScopeEnd(s)
	}
}

func (j *joined) RepeatedSteps(first uint64, lengths []int64) {
	for _, stage := range j.repeatedSteps {
		stage.RepeatedSteps(first, lengths)
	}
}

func (j *joined) Stretch(s *Stretch) {
	for _, stage := range j.stretch {
		stage.Stretch(s)
	}
}

func (j *joined) Pause(paused bool, now int64) {
	for _, stage := range j.pause {
		stage.Pause(paused, now)
	}
}

func (j *joined) Flush() {
	for _, stage := range j.flush {
		stage.Flush()
	}
}

func (j *joined) Lend(host uint64) {
	for _, stage := range j.lend {
		stage.Lend(host)
	}
}

func (j *joined) World(rank, size int) {
	for _, stage := range j.world {
		stage.World(rank, size)
	}
}
