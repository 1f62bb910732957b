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
)
