package event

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
	// Instance says that the line may have other kernels, as in a template. Function tells them apart.
	Instance bool
}

// Timing is when something ran, in nanoseconds since the Unix epoch.
type Timing struct {
	Start, End int64
	// Count is 0 for a single event. Otherwise this stands for so many, which took Busy in all.
	Count, Busy int64
	// Repeats is how many more times a loop ran the very same event. From Start to End is then the
	// time of them all, while sizes and addresses are those of each. Such an event is always preceded
	// and followed by a pass of the same loop.
	Repeats int64
	// Incomplete says that an end was due and never came, and Died that the process died first.
	Incomplete, Died bool
}

// Times is how often the event happened. It is more than 1 only with Repeats.
func (t *Timing) Times() int64 { return t.Repeats + 1 }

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
		"(more than 256 threads at once, or the sidecar had stalled)"}
	LostCalls = Loss{"calls", "MPI calls or application spans were not recorded " +
		"(more than 256 threads at once, spans nested over 128 deep, or the sidecar had stalled)"}
	LostRecords     = Loss{"records", "records were overwritten by the program"}
	LostAllocations = Loss{"allocations", "allocations were not followed (more than 4 million alive)"}
)
