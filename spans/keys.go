package spans

import "github.com/omptel/omptel/totals"

// ScopeName is the instrumentation scope of every span that omptel makes.
const ScopeName = "github.com/omptel/omptel"

// Format is the version of what is stored.
const Format = 2

// Attribute keys. They are a public interface: docs/reference.md says what each holds.
const (
	KeyOperation      = "omp.operation"
	KeyOperationCode  = "omp.operation.code" // the runtime's number, where the operation is "unknown"
	KeyDeviceNum      = "omp.device.num"
	KeyDeviceType     = "omp.device.type"
	KeySrcDevice      = "omp.src.device.num"
	KeyDestDevice     = "omp.dest.device.num"
	KeySrcAddress     = "omp.src.address"
	KeyDestAddress    = "omp.dest.address"
	KeyBytes          = "omp.bytes"
	KeyTargetID       = "omp.target.id"
	KeyHostOpID       = "omp.host_op.id"
	KeyAllocationID   = "omp.allocation.id"
	KeyNowait         = "omp.nowait"
	KeyTeamsRequested = "omp.teams.requested"
	KeyVariable       = "omp.variable"
	KeyKernelName     = "omp.kernel.name"
	KeyThreads        = "omp.threads"
	KeyWaitDuration   = "omp.wait.duration"

	KeyKernelGrid         = "omp.kernel.grid"  // blocks in the grid
	KeyKernelBlock        = "omp.kernel.block" // threads in a block
	KeyKernelRegisters    = "omp.kernel.registers"
	KeyKernelSharedMemory = "omp.kernel.shared_memory" // bytes, static and dynamic
	KeyDeviceStream       = "omp.device.stream"
	KeyCopyDirection      = "omp.copy.direction" // to_device, from_device, between_devices, within_device
	KeyCopyBandwidth      = "omp.copy.bandwidth" // bytes a second
	KeyCopyPinned         = "omp.copy.pinned"

	KeyFunction     = "code.function.name"
	KeyFile         = "code.file.path"
	KeyLine         = "code.line.number"
	KeyModule       = "omptel.code.module" // with the offset, where no line is known
	KeyModuleOffset = "omptel.code.offset"
	KeyCallers      = "code.stacktrace" // see event.Callers
	// KeyCopied is on a region that has callers: the bytes that its operations copy.
	KeyCopied = "omp.copied_bytes"
	KeyThread = "thread.id"

	KeyMPIOperation     = "mpi.operation"
	KeyMPIPeer          = "mpi.peer"
	KeyMPITag           = "mpi.tag"
	KeyMPIBytes         = "mpi.bytes"
	KeyMPIMessageID     = "mpi.message.id"
	KeyMPIPolls         = "mpi.polls"
	KeyMPIPollsDuration = "mpi.polls.duration"
	// KeyMPIMessageIDs lists the messages that a call received, where it can have no links.
	KeyMPIMessageIDs = "mpi.message.ids"

	KeyIncomplete     = "omptel.incomplete"
	KeyInferred       = "omptel.inferred"
	KeyFoldedCount    = "omptel.folded.count"
	KeyFoldedDuration = "omptel.folded.duration"
	KeyFoldedStart    = "omptel.folded.start"
	KeyFoldedEnd      = "omptel.folded.end"
	// KeyRemappedCount is on the alloc, transfers and delete of a buffer whose host range was
	// mapped and freed before. It is 1, or on a folded span the number of such operations.
	KeyRemappedCount = "omptel.remapped.count"
	// KeyApplicationSpan names the enclosing application span where that is not the parent.
	KeyApplicationSpan = "omptel.application.span"

	// KeyRole is on the spans that are neither offload nor MPI, and holds a Role.
	KeyRole = "omptel.role"
	KeyStep = "omptel.step"
	// KeyThinned is on a scope or window of which some events are only in the sums.
	KeyThinned = "omptel.thinned"
	// These hold the ids of other traces: the next ranks' for the same step or window, the one in
	// which a scope's spans go on, and the one that an entry of the contents stands for.
	KeyNextRanks = "omptel.trace.next_ranks"
	KeyContinued = "omptel.trace.continued"
	KeyTrace     = "omptel.trace.id"
	KeyPart      = "omptel.part"
	KeyLeakCount = "omptel.leak.count"
	KeyLeakBytes = "omptel.leak.bytes"

	KeyExitCode   = "process.exit.code"
	KeyExitSignal = "omptel.exit.signal"
	// KeyPeakBytes is the most memory in use on any one device. The key with ".N" appended
	// gives the same for device N.
	KeyPeakBytes = "omptel.peak_device_bytes"
	// KeyLostPrefix begins the keys of the process span that count what was lost, by cause.
	KeyLostPrefix = "omptel.lost."

	// These count what a process sent and what the sampler dropped, and list the parts of the
	// program that were not traced. By them a reader knows whether it has everything.
	KeyTraces         = "omptel.traces"
	KeySpans          = "omptel.spans"
	KeySteps          = "omptel.steps"
	KeyUnsampledSteps = "omptel.unsampled.steps"
	KeyUnsampledCount = "omptel.unsampled.count"
	KeyUntraced       = "omptel.untraced"
	KeyPausedDuration = "omptel.paused.duration"

	KeyFindingKind     = "omptel.finding.kind"
	KeyFindingCount    = "omptel.finding.count"
	KeyFindingBytes    = "omptel.finding.bytes"
	KeyFindingDuration = "omptel.finding.duration"
	KeyFindingAdvice   = "omptel.finding.advice"
	KeyFindingEvidence = "omptel.finding.evidence"
	KeyFindingRevision = "omptel.finding.revision"
	KeyFindingSampling = "omptel.finding.sampling"

	// KeyFormat is on the resource, and holds Format. Files of format 1 lack it.
	KeyFormat   = "omptel.format"
	KeyRunID    = "omptel.run.id"
	KeyMPIRank  = "mpi.rank"
	KeyMPISize  = "mpi.size"
	KeyMPIWorld = "mpi.world"
)

// What folding does to names.
const (
	FoldedSuffix = " (folded)"
	OtherNames   = totals.OtherNames
)

// The values of KeyRole.
const (
	RoleProcess      = "process"
	RoleStep         = "step"
	RoleApplication  = "application"
	RoleContinuation = "continuation" // the root of an overflow trace
	RoleStandIn      = "stand_in"     // has the ids that the program was given for an application span
	RoleWindow       = "window"
	RoleContents     = "contents"
	RoleFinding      = "finding"
	RoleLeak         = "leak" // sent after a normal exit, one for each site, variable and device
)
