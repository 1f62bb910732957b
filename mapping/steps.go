package mapping

import (
	"path"
	"strings"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/shim"
)

// StepsAt stands in front of a Mapper, and begins a step whenever the region or MPI call on one line
// does. The program's own calls of omptel_step then count for nothing.
type StepsAt struct {
	*Mapper
	// File may be just the end of a path.
	File string
	Line int

	// Steps counts those that have begun.
	Steps uint64
	// first is what ran on the line first. A `target data` has two constructs there, and a macro any number.
	first   shim.Record
	matches map[*event.Site]bool
	step    shim.Entry
}

// Consume takes the next record.
func (s *StepsAt) Consume(e *shim.Entry) {
	switch begins := e.Flags&shim.FlagBegin != 0; {
	case e.Kind == shim.RecordStep:
		return
	case e.Kind == shim.RecordSpan && begins:
		shim.PayloadOf[shim.Scope](&e.Record).Step = s.Steps
	case begins && (s.Steps == 0 || e.Kind == s.first.Kind && (e.Code == s.first.Code || e.Kind == shim.RecordParallel)) &&
		s.isOnLine(s.siteOf(e)):
		s.first, s.Steps = e.Record, s.Steps+1
		s.step = shim.Entry{Record: shim.Record{Kind: shim.RecordStep}, Nanos: e.Nanos, Ring: e.Ring}
		shim.PayloadOf[shim.Scope](&s.step.Record).Step = s.Steps
		s.Mapper.Consume(&s.step)
	}
	s.Mapper.Consume(e)
}

func (s *StepsAt) siteOf(e *shim.Entry) *event.Site {
	switch e.Kind {
	case shim.RecordRegion:
		region := shim.PayloadOf[shim.Region](&e.Record)
		return s.sources.Site(region.Location, region.Code)
	case shim.RecordParallel:
		region := shim.PayloadOf[shim.Parallel](&e.Record)
		return s.sources.Site(region.Location, region.Code)
	case shim.RecordMPIBegin:
		return s.sources.Site(0, shim.PayloadOf[shim.MPIBegin](&e.Record).Code)
	default:
		return nil
	}
}

func (s *StepsAt) isOnLine(site *event.Site) bool {
	return site != nil && site.Line == s.Line && s.IsInFile(site)
}

// IsInFile says whether a site is in the file that was named. Either path may be the longer.
func (s *StepsAt) IsInFile(site *event.Site) bool {
	matches, known := s.matches[site]
	if !known {
		ours, theirs := path.Join("/", s.File), path.Join("/", site.File)
		matches = strings.HasSuffix(theirs, ours) || site.File != "" && strings.HasSuffix(ours, theirs)
		if s.matches == nil {
			s.matches = map[*event.Site]bool{}
		}
		s.matches[site] = matches
	}
	return matches
}
