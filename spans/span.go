package spans

// TraceID is a W3C trace id.
type TraceID [16]byte

// SpanID is a W3C span id, read as a big-endian number. Zero means none.
type SpanID uint64

// Span is one finished span. Times are nanoseconds since the Unix epoch, and every string is
// valid UTF-8.
type Span struct {
	Trace      TraceID
	ID, Parent SpanID
	// RemoteParent says that the parent was made outside omptel.
	RemoteParent bool
	TraceState   string
	Name         string
	Start, End   int64
	// Error is the status message. If it is empty, the status is unset.
	Error             string
	Attributes        []Attribute
	DroppedAttributes uint32
	Links             []Link
	DroppedLinks      uint32

	texts []byte // backs attributes that are made on the spot
}

// Link points at another span.
type Link struct {
	Trace      TraceID
	Span       SpanID
	Attributes []Attribute
}

// Sink takes finished spans. Add is called from one goroutine, and must keep nothing of the
// span: its memory is reused for the next one.
type Sink interface {
	Add(*Span)
}
