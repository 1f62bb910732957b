package event

// Call is a call of an MPI function.
type Call struct {
	Timing
	// Function is the name in the standard, such as MPI_Send.
	Function string
	Thread   int32
	Site     *Site
	Scope    *Scope
	// Error says how the call failed, if it did.
	Error string
	// Message is what the span itself carries.
	Message Message
	// Sends is the ID of the message that the call sends, or 0. It determines the span's id.
	Sends uint64
	// Received lists the messages whose receives the call completed. Those with an ID get a link.
	Received []Message
	// Polls is how many polls that found nothing this stands for, and PollTime the time inside them.
	Polls, PollTime int64
}

// Message describes what an MPI call moved.
type Message struct {
	// ID is equal on both ends, and unique in the launch. It is 0 where the match is not certain.
	ID uint64
	// Peer is a rank in the world. It, Tag and Bytes are negative where unknown.
	Peer, Tag int32
	Bytes     int64
}
