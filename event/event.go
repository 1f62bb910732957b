package event

// Handler takes the finished events. It may change them, but must keep no pointer to one,
// except to a Site or an Item, and to a Scope until its ScopeEnd.
type Handler interface {
	Region(*Region)
	// Surplus takes each operation that a region cannot hold, as it ends and before the region.
	Surplus(*Region, *Operation)
	Call(*Call)
	// ScopeEnd comes after every event under the scope, but never for the process.
	ScopeEnd(*Scope)
}

// Site is a location in the program. Equal sites are equal pointers. What is unknown is empty. Its strings are
// valid UTF-8, of at most 1,024 bytes each.
type Site struct {
	File, Function string
	Line           int
	// Inferred says that the line comes from debug information, not from the directive.
	Inferred bool
	// Module and Offset are set where no line is known.
	Module string
	Offset uint64
	// Kernel is the symbol of the kernel that a target region launches.
	Kernel string
}

// Timing is when something ran, in nanoseconds since the Unix epoch.
type Timing struct {
	Start, End int64
	// Count is 0 for a single event. Otherwise this stands for so many, which took Busy in all.
	Count, Busy int64
	// Incomplete says that an end was due and never came, and Died that the process died first.
	Incomplete, Died bool
}

// Loss is a cause for which something is missing from the trace.
type Loss struct {
	// Key ends the name of the attribute that counts it, and Phrase follows the count on stderr.
	Key, Phrase string
}

// Losses counts what is missing, by cause.
type Losses map[Loss]int64

// Add counts a loss.
func (l Losses) Add(cause Loss, count int64) {
	if count > 0 {
		l[cause] += count
	}
}

// The causes of losses.
var (
	LostDetails = Loss{"details", "operations are in the totals only, without time or site " +
		"(more than 256 threads at once, or the exporter had stalled)"}
	LostCalls = Loss{"calls", "MPI calls or application spans were not recorded " +
		"(more than 256 threads at once, spans nested over 128 deep, or the exporter had stalled)"}
	LostRecords     = Loss{"records", "records were overwritten by the program"}
	LostAllocations = Loss{"allocations", "allocations were not followed (more than 4 million alive)"}
)

// Handlers gives each event to several handlers, in order.
type Handlers []Handler

// Region implements Handler.
func (all Handlers) Region(r *Region) {
	for _, h := range all {
		h.Region(r)
	}
}

// Surplus implements Handler.
func (all Handlers) Surplus(r *Region, op *Operation) {
	for _, h := range all {
		h.Surplus(r, op)
	}
}

// Call implements Handler.
func (all Handlers) Call(c *Call) {
	for _, h := range all {
		h.Call(c)
	}
}

// ScopeEnd implements Handler.
func (all Handlers) ScopeEnd(s *Scope) {
	for _, h := range all {
		h.ScopeEnd(s)
	}
}
