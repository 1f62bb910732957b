package spans

// The keys that say who waits for whom. docs/reference.md says what each holds.
const (
	// These are on a collective at which all members meet.
	KeyMeetingID   = "mpi.collective.id"
	KeyMeetingSize = "mpi.collective.size"
	KeyMeetingWork = "mpi.collective.work"
	// KeyMeetingSample lists "ID:SIZE:WORK:WEIGHT" for some of a folded run's.
	KeyMeetingSample = "mpi.collective.sample"
	// KeyCoreWait is the time that the main thread was ready to run and had no core.
	KeyCoreWait = "omptel.core_wait.duration"
	// KeyMPIWaited is on a receive that polls or a probe led up to, and on the process span.
	KeyMPIWaited = "mpi.wait.duration"

	// KeyMPINested is the time of the calls and regions inside a call. A folded span leaves that time out.
	KeyMPINested = "mpi.nested.duration"
	// KeyMPIContinued is on each send of an MPI_Startall but the first. Such a span counts as no call.
	KeyMPIContinued = "mpi.continued"
	// KeyListening is on the calls and notices of a thread that listens for messages while its rank goes on.
	KeyListening = "omptel.listening"

	// KeyWaitEstimated says that some of a parallel region's wait comes from a sample.
	KeyWaitEstimated = "omp.wait.estimated"

	// These list "PEER:COUNT:BYTES" and "LARGEST:COUNT:BYTES".
	KeySentByPeer = "mpi.sent.by_peer"
	KeySentBySize = "mpi.sent.by_size"
	// KeySentElsewhere counts the messages that are under no peer, since they went to another world or a session.
	KeySentElsewhere = "mpi.sent.elsewhere"

	KeyOpenOperation    = "omptel.open.operation"
	KeyOpenPolling      = "omptel.open.polling"
	KeyOpenPeers        = "omptel.open.peers"
	KeyOpenCommunicator = "omptel.open.communicator"
	KeyOpenEnded        = "omptel.open.ended"

	// Only files from before there were call paths have these.
	KeyUseOperation = "omptel.use.operation"
	KeyUseCount     = "omptel.use.count"
	KeyUseBytes     = "omptel.use.bytes"
	KeyUseDuration  = "omptel.use.duration"
	// KeyUseAfter begins the keys of the site that ran before.
	KeyUseAfter = "omptel.use.after."
)

// More values of KeyRole. None of these spans is an operation.
const (
	RoleOpen    = "open"
	RoleUse     = "use"
	RoleTraffic = "traffic"
)
