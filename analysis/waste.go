package analysis

// Waste is the totals of one process. Each kind is counted on its own, so one copy may be in several.
type Waste struct {
	ByKind map[string]Cost
	// Content says whether copies were to be hashed.
	Content          bool
	Hashed, Unhashed int64
}

// ExpectContent says that the library hashes copies. It is for before the first event.
func (a *Analysis) ExpectContent() { a.content.on, a.content.freed = true, map[mirrorKey]*mirror{} }

// Waste returns the totals so far.
func (a *Analysis) Waste() Waste {
	c := a.content
	w := Waste{
		ByKind:  map[string]Cost{DuplicateTransfer: c.history.duplicates, RoundTrip: c.history.roundTrips},
		Content: c.on, Hashed: c.hashed, Unhashed: c.unhashed,
	}
	if !a.blind.lost {
		w.ByKind[UnusedAllocation], w.ByKind[UnusedTransfer] = a.unused.allocations, a.unused.transfers
	}
	return w
}
