package event

// Call is a call of an MPI function.
type Call struct {
	Timing
	// Function is the name in the standard, such as MPI_Send.
	Function string
	Thread   int32
	Site     *Site
	Callers  *Callers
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
	// Sent says that Message is a point-to-point message that the call sends. Its peer may be unknown.
	Sent bool
	// Waited is the time in the polls and probes that led up to a call with Received.
	Waited int64
	// BetweenPolls is the time outside MPI in a loop that only waited, and that this poll ends.
	BetweenPolls int64
	Meeting      Meeting
	// Nested is the time of the calls and regions that ran inside this call, from its callbacks.
	Nested int64
	// Listening says that the call did not hold its rank up: its thread only listens for messages.
	Listening bool
	// Continued says that it is no call of its own, but a further send of the MPI_Startall before it.
	Continued bool
}

// OwnTime is the time that belongs to the call, and to nothing else on its thread.
func (c *Call) OwnTime() int64 {
	if c.Polls > 0 { // the program works between its polls
		return c.PollTime
	}
	return c.End - c.Start - c.Nested
}

// Meeting is a collective that no member finishes before all have begun it.
type Meeting struct {
	// ID is equal on all Size members, and unique in the launch. It is 0 where it is not certain.
	// Size is 0 for a call that is no meeting, or that has Repeats.
	ID   uint64
	Size int32
	// Work is the rank's time outside MPI since the communicator's last meeting. It is negative
	// where that meeting was part of a pause, so that its own time is not known.
	Work int64
}

// Message describes what an MPI call moved.
type Message struct {
	// ID is equal on both ends, and unique in the launch. It is 0 where the match is not certain.
	ID uint64
	// Peer is a rank in the world. It, Tag and Bytes are negative where unknown.
	Peer, Tag int32
	Bytes     int64
	// Address is where a point-to-point message lies in the program's memory. It is 0 if the datatype
	// leaves holes, and in a program that does not offload.
	Address uint64
}
