package sidecar

// This file connects the samples and the long stretches of host code to the other stages.

import (
	"time"

	"github.com/omptel/omptel/analysis/hostcode"
	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/sampling"
	"github.com/omptel/omptel/shim"
)

// followHostCode returns a stage for the Mapper, which it does not use before the first event.
func (p *pipeline) followHostCode() *hostcode.Recorder {
	p.hostCode = hostcode.New(hostcode.Options{
		Process: func() *event.Scope { return p.mapper.Process() },
		Gap:     func() (int64, *event.Point, bool) { return p.mapper.Gap() },
		Long:    p.builder.HostCode,
	})
	p.profile.Sampled = p.hostCode.Sampled
	p.reader.OnSum = func(sum shim.Sum) { p.hostCode.Summed(sum.Start, sum.End, sum.Place) }
	return p.hostCode
}

func (p *pipeline) startSampling(program *tracedProgram) {
	p.sampler = sampling.Start(program.folder, p.reader)
	p.hostCode.SampleWith(p.sampler, p.reader.Now)
}

// untilNextDrain keeps a sidecar from idling beside a program that computes without records, since that may start threads.
func (p *pipeline) untilNextDrain(now time.Time) time.Duration {
	wait := p.beat.untilNext(now, p.reader.Busiest())
	if p.sampler != nil && p.sampler.IsActive() {
		return min(wait, untilMultiple(now, sampling.ThreadsEvery))
	}
	return wait
}
