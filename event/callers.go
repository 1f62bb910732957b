package event

// Callers are the calls that led to a site. Equal ones are equal pointers, and nil stands for none.
type Callers struct {
	// Text has a line for each, innermost first: "FUNCTION at FILE:LINE", "FUNCTION in MODULE+OFFSET"
	// or "FUNCTION". An unknown function is "?". The last line is MoreCallers if there may be more.
	Text string
}

// MoreCallers ends a path that is known only in part.
const MoreCallers = "..."

// UnknownCallers is a path of which nothing is known.
var UnknownCallers = &Callers{MoreCallers}
