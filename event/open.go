package event

// Open is what a thread is in the middle of.
type Open struct {
	Start  int64
	Thread int32
	// Operation is an MPI function or a region's Kind. It is empty for host code, and then Site is
	// what ran last.
	Operation   string
	Site        *Site
	Application string
	// Polling says that it is a run of polls.
	Polling bool
	// Listening is that of a Call.
	Listening bool
	// Communicator is equal on all members of a collective's, and otherwise 0.
	Communicator uint64
	// Peers are the world ranks that a call may be waiting for. A collective has none if they are the whole world.
	Peers []int32
}
