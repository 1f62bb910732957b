package config

// LogLevel says which of its lines a traced run prints.
type LogLevel int

// The values of OMPTEL_LOG.
const (
	LogNotices LogLevel = iota
	// LogErrors prints only that data did not reach its destination.
	LogErrors
	LogOff
)

// LoadLogLevel reads only OMPTEL_LOG.
func LoadLogLevel() LogLevel { return (&environment{}).logLevel() }

func (e *environment) logLevel() LogLevel {
	level := read(e, oneOf("notices", "errors", "off"), "notices", "OMPTEL_LOG")
	return map[string]LogLevel{"errors": LogErrors, "off": LogOff}[level]
}
