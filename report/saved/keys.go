package saved

// The keys of format 2.
const (
	KeyFormat         = "omptel.format"
	KeyTraces         = "omptel.traces"
	KeySpans          = "omptel.spans"
	KeyUnsampledSteps = "omptel.unsampled.steps"
	KeyUnsampledCount = "omptel.unsampled.count"
	KeySteps          = "omptel.steps"
	KeyUntraced       = "omptel.untraced"
	KeyFoldedStart    = "omptel.folded.start"
	KeyFoldedEnd      = "omptel.folded.end"

	RoleFinding         = "finding"
	KeyFindingKind      = "omptel.finding.kind"
	KeyFindingCount     = "omptel.finding.count"
	KeyFindingBytes     = "omptel.finding.bytes"
	KeyFindingDuration  = "omptel.finding.duration"
	KeyFindingAdvice    = "omptel.finding.advice"
	KeyFindingEvidence  = "omptel.finding.evidence"
	KeyFindingRevision  = "omptel.finding.revision"
	KeyFindingSampling  = "omptel.finding.sampling"
	KeyMPIPollsDuration = "mpi.polls.duration"
	KeyMPIWorld         = "mpi.world"
)
