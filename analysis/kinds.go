package analysis

// The kinds of findings about copies and buffers.
const (
	RepeatedMapping    = "repeated_mapping"
	RepeatedAllocation = "repeated_allocation"
	SmallTransfers     = "small_transfers"
	DuplicateTransfer  = "duplicate_transfer"
	RoundTrip          = "round_trip"
	UnusedAllocation   = "unused_allocation"
	UnusedTransfer     = "unused_transfer"
	OversizedTransfer  = "oversized_transfer"
)
