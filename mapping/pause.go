package mapping

import "github.com/omptel/omptel/shim"

// pauses sums up the time during which the library recorded nothing.
type pauses struct {
	since, ended int64 // since is 0 while tracing
	fromStart    bool  // and no resumption since
}

func (p *pauses) consume(e *shim.Entry, start int64) {
	now := e.Nanos
	if p.fromStart = e.Flags&shim.FlagBegin != 0; p.fromStart {
		now = start
	}
	p.ended, p.since = p.total(now), 0
	if e.Code != 0 {
		p.since = now
	}
}

func (p *pauses) total(now int64) int64 {
	if p.since == 0 {
		return p.ended
	}
	return p.ended + max(now-p.since, 0)
}
