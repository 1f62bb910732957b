package config

import (
	"time"

	"go.opentelemetry.io/otel/trace"
)

// Config holds the settings in force.
type Config struct {
	// Disabled says that this process is not to be traced.
	Disabled bool
	// Parent is the process span's parent. It is invalid if there is none.
	Parent  trace.SpanContext
	Sampler Sampler
	Launch  Launch
	Job     Job
	Log     LogLevel
	// SpanRate is the launch's spans a second. Zero means unlimited, unless OutliersOnly says that
	// the setting is 0.
	SpanRate     float64
	OutliersOnly bool
	TraceSpans   int
	ExitTimeout  time.Duration
	// CompilerSource allows reading lines and variable names from the calls into libomptarget.
	CompilerSource bool
	// DeviceTime allows the use of CUPTI.
	DeviceTime bool
	// Step is the line whose region or MPI call begins each step. It is zero if there is none.
	Step SourceLine
	// FindSteps says that omptel is to find the time step by itself. It is false if Step is set.
	FindSteps bool
	// Callers records call paths, and Sampling takes samples of host code.
	Callers, Sampling bool
	// Host traces the host's parallel regions, and Content hashes the bytes of every copy.
	Host, Content bool
	// StartPaused records nothing until the program calls omp_control_tool.
	StartPaused bool
	ServiceName string
	// EndpointFlag is what --endpoint would have to be for this Collector, less any password.
	// It is empty for the default, and for what only the environment can say.
	EndpointFlag string
	// Resource holds OTEL_RESOURCE_ATTRIBUTES.
	Resource map[string]string
	Limits   Limits

	// Metrics is nil if none are to be sent. NoSpans says that nothing else is.
	Metrics *Metrics
	NoSpans bool
	// BadMetrics says that metrics were asked for, with an endpoint or certificate that is not valid.
	BadMetrics bool
	// Collector is where spans are sent. It is nil if they are not to be sent, or if its
	// settings are bad.
	Collector *Collector
	// File is the absolute path of this process's trace file, or empty. With neither a
	// collector nor a file, spans go to the spool.
	File string
	// SpoolDir is an absolute path.
	SpoolDir string
	// NoSpool drops what would go there.
	NoSpool    bool
	DiskLimit  int64
	BatchDelay time.Duration
	// BatchSpans is the most spans in one request. Zero leaves that to their size.
	BatchSpans int

	// Settings lists what is in force, for people to read. Secrets are masked.
	Settings []Setting

	ranks rankSet
	// filePattern is OMPTEL_FILE.
	filePattern string
}

// Process identifies the traced process.
type Process struct {
	PID        int
	Executable string
}

// SourceLine is a line of the program. File may be only the end of its path.
type SourceLine struct {
	File string
	Line int
}

// Setting is one variable and the value in force.
type Setting struct {
	Name, Value string
	// Default says that the variable is unset, or that its value was refused.
	Default bool
}

// Limits bounds what one span may carry.
type Limits struct {
	Attributes, Links, LinkAttributes int
	// ValueLength is in characters. It is math.MaxInt if there is no limit.
	ValueLength int
}

// Traces reports whether OMPTEL_RANKS selects the rank.
func (c Config) Traces(rank int) bool { return c.ranks.contains(rank) }

// SendsLittle reports that the span rate is so low that memory matters more than throughput.
func (c Config) SendsLittle() bool { return c.OutliersOnly || c.SpanRate > 0 && c.SpanRate <= 10_000 }

// Speaks reports whether this process prints the notices that hold for the whole launch.
// That is the lowest traced rank, or rank 0 if none is traced, unless OMPTEL_LOG leaves notices out.
func (c Config) Speaks() bool {
	speaker := c.ranks.lowest()
	if speaker >= c.Launch.Size {
		speaker = 0
	}
	return c.Launch.Rank == speaker && c.Log == LogNotices
}

// MinTraceSpans lets a trace hold its root, a region, and one span of each operation.
const MinTraceSpans = 16

// Sampler is any of the samplers that OTEL_TRACES_SAMPLER can name.
type Sampler struct {
	// Ratio is the share of traces to keep: 1 for always_on, 0 for always_off.
	Ratio float64
	// ParentBased lets an outside parent decide instead.
	ParentBased bool
}

// Launch identifies the process among the others that its launcher started.
type Launch struct {
	// RunID is equal on all ranks of a launch, and never empty.
	RunID string
	// Launcher names the launcher. Without one it is empty, Rank is 0 and Size is 1.
	Launcher   string
	Rank, Size int
	// SizeUnknown says that the launcher gives only the rank. Size is then an estimate, for quotas.
	SizeUnknown bool
	// World tells apart the ranks that MPI_Comm_spawn starts, which count from 0 again. It is
	// empty in the first world.
	World string
	// Task is set where another launch can get the same RunID. It identifies, on this host, the
	// process that the launcher started for this rank. All programs that a rank runs have the same.
	Task string
}
