package saved

import "github.com/omptel/omptel/spans"

// Listening says that the span is of a thread that waits for messages while the rest of its rank goes on.
func (s *Span) Listening() bool { return s.Bool(spans.KeyListening) }

// OwnTime is the span's Duration without the calls and regions that ran inside an MPI call.
func (s *Span) OwnTime() int64 {
	if s.MPIOperation == "" {
		return s.Duration
	}
	return max(0, s.Duration-s.Int(spans.KeyMPINested))
}

// Calls is the span's Count, or 0 for the further sends of one MPI_Startall.
func (s *Span) Calls() int64 {
	if s.MPIOperation != "" && s.Bool(spans.KeyMPIContinued) {
		return 0
	}
	return s.Count
}
