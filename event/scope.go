package event

// ScopeKind tells the things that regions and calls hang under.
type ScopeKind uint8

// The kinds of scopes.
const (
	ProcessScope ScopeKind = iota
	StepScope
	ApplicationScope
	// OutsideScope is a span that omptel_set_parent named. It is not ours to send.
	OutsideScope
	// ParallelScope is a parallel region on the host.
	ParallelScope
)

// Scope is the process, a step, an application span, a parallel region or an outside parent.
type Scope struct {
	Timing
	Kind ScopeKind
	// Slot is small, and differs between all scopes that have not ended.
	Slot   int
	ID     uint64
	Parent *Scope
	Step   uint64
	// Loop is the StepOrigin.Loop of that step.
	Loop   int
	Name   string
	Thread int32
	// Forecast is a step's own and those of the steps after it, as far as they are known. It is good only during ScopeBegin.
	Forecast []Forecast
	// AtHome says that the library counted the span into its home trace's quota.
	AtHome bool
	// Shared says that the program was given the span's id.
	Shared bool
	// Outside is the outside parent that this scope is, or is under.
	Outside Outside

	Attributes        []Attribute
	DroppedAttributes uint32

	// Site, Callers, Threads and Wait are a parallel region's: Wait sums its threads' time spent waiting.
	Site    *Site
	Callers *Callers
	Threads int32
	Wait    int64
	// WaitIsEstimate says that some of Wait comes from a sample of short regions.
	WaitIsEstimate bool

	// References counts what keeps the scope from being handed over. It is the decoders'.
	References int
}

// StepID differs between all the steps of a process, though each loop that is found numbers its steps from 1.
func (s *Scope) StepID() uint64 { return uint64(s.Loop)<<48 | s.Step }

// The values of StepOrigin.Source, as the report gives them.
const (
	StepsByAPI  = "api"
	StepsByLine = "line"
	StepsFound  = "found"
)

// StepOrigin says what begins the steps.
type StepOrigin struct {
	Source string
	// Site is nil for omptel_step.
	Site *Site
	// Loop counts the loops that were found, alike on all ranks. It is 0 for the other sources.
	Loop int
}

// Forecast is what is known of a step before its events are decoded.
type Forecast struct {
	// Length is its time so far, if it has not ended. Events counts those of the thread that began it.
	Length, Events int64
	// IsAmongLast says that the run has ended, with this step or the next.
	IsAmongLast bool
}

// Outside is a span that another tracer made. The zero value is none.
type Outside struct {
	Trace   [16]byte
	Span    uint64
	Sampled bool
}

// AttributeType says how to read an Attribute.
type AttributeType uint8

// The types of attributes.
const (
	IntAttribute AttributeType = iota
	DoubleAttribute
	StringAttribute
)

// Attribute is one that the application set.
type Attribute struct {
	Key, Text string
	Bits      uint64
	Type      AttributeType
}
