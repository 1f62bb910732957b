package report

import (
	"strconv"
	"time"

	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/report/waits"
)

// Report is all that is known about the input. Its first three fields span all runs.
type Report struct {
	Operations      map[string]Total `json:"operations"`
	PeakDeviceBytes int64            `json:"peak_device_bytes"`
	Findings        []Finding        `json:"findings"`
	Runs            []Run            `json:"runs"` // oldest first
}

// Run is one launch. Its lists are ordered by time, the costliest first, except for devices and
// processes, which go by number.
type Run struct {
	ID          string    `json:"id"`
	Service     string    `json:"service"`  // the first of Programs
	Programs    []string  `json:"programs"` // the one that ran longest first
	User        string    `json:"user,omitempty"`
	Job         saved.Job `json:"job,omitzero"`
	Start       time.Time `json:"start"`
	WallTime    Duration  `json:"wall_seconds"`
	TimeSource  string    `json:"time_source"`
	Spans       int64     `json:"spans"`
	FoldedSpans int64     `json:"folded_spans"`
	// Partial names what the data lacks. Notes begins with a note for each.
	Partial []string `json:"partial"`

	// Time splits the sum of the processes' wall times. Total adds up all threads, which may overlap.
	Time            Parts            `json:"time"`
	Total           Cost             `json:"total"`
	HostTime        Duration         `json:"host_seconds"`      // outside offload and MPI, over all processes
	UnknownTime     Duration         `json:"unknown_seconds"`   // the part of HostTime that partial data may hide work in
	PollingTime     Duration         `json:"polling_seconds"`   // the part of HostTime that is waiting between polls
	ListeningTime   Duration         `json:"listening_seconds"` // in MPI on threads that only listen; no other time includes it
	Operations      map[string]Total `json:"operations"`
	MPI             map[string]Calls `json:"mpi"`
	Application     map[string]Total `json:"application_spans"`
	PeakDeviceBytes int64            `json:"peak_device_bytes"`
	Lost            map[string]int64 `json:"lost"`

	waits.Run

	// CoreWait is the wall time that waiting for cores may have cost.
	CoreWait Duration `json:"core_wait_seconds"`
	// Saving is the wall time that mending every finding would save.
	Saving    Duration         `json:"saving_seconds"`
	Waste     map[string]Total `json:"waste"`
	Findings  []Finding        `json:"findings"`
	Notes     []string         `json:"notes"`
	Lines     []Line           `json:"lines"`
	CallTree  []*CallNode      `json:"call_tree"`
	Functions []Group          `json:"functions"`
	Files     []Group          `json:"files"`
	Host      []HostPart       `json:"host"`
	SpanTree  []*SpanNode      `json:"application_tree"`
	Steps     *Steps           `json:"steps,omitempty"`
	// WasteSources has the kinds of Waste whose source is known.
	WasteSources map[string]WasteSource `json:"waste_sources"`
	// HostFunctions has the hottest functions of host code, and HostSamples all of its samples.
	HostFunctions []HostFunction `json:"host_functions"`
	HostSamples   Sampled        `json:"host_samples"`
	// SuggestedStep is a line for `omptel run --step`.
	SuggestedStep *saved.Site `json:"suggested_step,omitempty"`
	Kernels       []Kernel    `json:"kernels"`
	Variables     []Variable  `json:"variables"`
	Devices       []Device    `json:"devices"`
	Processes     []Process   `json:"processes"`

	// BusyTime is the wall time in offload and MPI, over all processes. Unlike Total, it counts overlaps once.
	BusyTime Duration `json:"-"`
	// HoldsNoFindings says that some files are of format 1, which has leaks and no other finding.
	HoldsNoFindings bool `json:"-"`
	// Hashed says that the runtime's time includes the hashing of copies.
	Hashed bool `json:"-"`
	// MissingRanks ran, and are not in the input.
	MissingRanks int64 `json:"-"`
	// Launches is above 1 if Builder.AsOneRun has joined several.
	Launches int `json:"-"`
	// LargestMPI and LargestApplication go with MPI and Application.
	LargestMPI, LargestApplication map[string]*Largest `json:"-"`
	// ParallelCallers is Line.Callers for the parallel regions.
	ParallelCallers map[saved.Site][]Caller `json:"-"`
	// SourceFiles gives the name that the run's sites have for a file, from any name that a span has for it.
	SourceFiles map[string]string `json:"-"`
}

// Largest is the rank with the most of some time. It is zero in a run without ranks.
type Largest struct {
	LargestTime Duration `json:"largest_seconds,omitempty"`
	LargestRank *int64   `json:"largest_rank,omitempty"`
}

func (l *Largest) note(p *process, time Duration) {
	if time > l.LargestTime && p.Rank != saved.None {
		*l = Largest{time, p.rank()}
	}
}

// The values of Run.TimeSource: which clock timed the kernels and transfers.
const (
	HostClock   = "host"
	DeviceClock = "device"
	MixedClocks = "mixed"
)

// Line is the cost of one directive or call.
type Line struct {
	saved.Site
	Construct string `json:"construct"`
	Calls     int64  `json:"calls"`
	Cost
	Largest
	Variables []Moved `json:"variables,omitempty"`
	// Callers is set for a line in a wrapper or a template. The costliest comes first.
	Callers []Caller `json:"-"`
	// EachStep is the time in one step, summed over the processes.
	EachStep Duration `json:"-"`
}

// Moved is the copies of one variable on one line.
type Moved struct {
	Name string `json:"variable"`
	Total
}

// Variable is the cost of moving and allocating one map item, on any line.
type Variable struct {
	Name string `json:"variable,omitempty"`
	Cost
	Largest
}

// Device is the cost of one device number, over all processes.
type Device struct {
	Number          int64  `json:"device"`
	Type            string `json:"type,omitempty"`
	PeakDeviceBytes int64  `json:"peak_device_bytes"`
	DeviceUse
	Cost
}

// Process is the cost of one rank, or of a program that has no ranks.
type Process struct {
	Service         string   `json:"service"`
	Rank            *int64   `json:"rank,omitempty"`
	World           string   `json:"world,omitempty"`
	Host            string   `json:"host,omitempty"`
	PID             int64    `json:"pid,omitempty"`
	WallTime        Duration `json:"wall_seconds"`
	Parts           Parts    `json:"time"`
	HostTime        Duration `json:"host_seconds"`
	UnknownTime     Duration `json:"unknown_seconds"`
	PollingTime     Duration `json:"polling_seconds"`
	PeakDeviceBytes int64    `json:"peak_device_bytes"`
	Cost
}

// Finding is one thing to fix. Its figures are sums over the processes in which it was found.
type Finding struct {
	Kind string `json:"kind"`
	saved.Site
	Variable string   `json:"variable,omitempty"`
	Rank     *int64   `json:"rank,omitempty"`  // the one that is slow, stalls or starves
	Steps    []int64  `json:"steps,omitempty"` // of an incident
	Count    int64    `json:"count"`
	Bytes    int64    `json:"bytes"`
	Time     Duration `json:"seconds"`
	// Saving is wall time. No operation is in the saving of two findings.
	Saving    Duration `json:"saving_seconds"`
	Processes int64    `json:"processes"`
	Changed   *Changed `json:"changed,omitempty"`
	// After and Before bound the host code in which a slow rank loses its time.
	After  *Mark `json:"after,omitempty"`
	Before *Mark `json:"before,omitempty"`
	// Whom is "on rank 1" or "that leaves rank 0 waiting", and ends the heading of a finding about waiting.
	Whom string `json:"-"`
	// Estimated says that the figures come from the spans that were kept.
	Estimated bool `json:"estimated,omitempty"`
	// Sampling is N if only one range in N was followed, which makes the figures estimates.
	Sampling int64  `json:"sampling,omitempty"`
	Evidence string `json:"evidence"`
	Advice   string `json:"advice"`
	Run      string `json:"run"`
}

// Changed is the part of an oversized transfer that differs between copies. The offsets are bytes.
type Changed struct {
	Share float64 `json:"share"`
	Start int64   `json:"start"`
	End   int64   `json:"end"`
}

// Values of Finding.Kind. A trace may bring others.
const (
	Leak            = "leak"
	RepeatedMapping = "repeated_mapping"
	SmallTransfers  = "small_transfers"
	Starved         = "starved"
	Incident        = "incident"
	Imbalance       = "imbalance"
	LateSender      = "late_sender"
)

// Duration is nanoseconds, so that sums are exact in any order. In JSON it is seconds.
type Duration int64

// Seconds returns the duration in seconds.
func (d Duration) Seconds() float64 { return float64(d) / float64(time.Second) }

// MarshalJSON implements json.Marshaler.
func (d Duration) MarshalJSON() ([]byte, error) {
	return strconv.AppendFloat(nil, d.Seconds(), 'f', -1, 64), nil
}

// Total is the sum of some operations.
type Total struct {
	Count int64    `json:"count"`
	Bytes int64    `json:"bytes"`
	Time  Duration `json:"seconds"`
}

func (t Total) plus(other Total) Total {
	return Total{t.Count + other.Count, t.Bytes + other.Bytes, t.Time + other.Time}
}

// Bandwidth returns bytes a second, or 0 if nothing was timed.
func (t Total) Bandwidth() float64 {
	if t.Time <= 0 {
		return 0
	}
	return float64(t.Bytes) / t.Time.Seconds()
}

// Cost splits some time into parts that do not overlap.
type Cost struct {
	Time           Duration `json:"seconds"`
	Kernels        Total    `json:"kernels"`
	ToDevice       Total    `json:"to_device"`
	FromDevice     Total    `json:"from_device"`
	BetweenDevices Total    `json:"between_devices"`
	Allocations    Total    `json:"allocations"` // the time includes freeing them
	MPI            Total    `json:"mpi"`
	// Runtime is the rest of the time in regions: the runtime's own work, and waiting for the device.
	Runtime Duration `json:"runtime_seconds"`
	Polls
}

// Transfers returns the copies in all directions.
func (c Cost) Transfers() Total { return c.ToDevice.plus(c.FromDevice).plus(c.BetweenDevices) }

func (c *Cost) add(other Cost) {
	c.Time += other.Time
	c.Kernels = c.Kernels.plus(other.Kernels)
	c.ToDevice = c.ToDevice.plus(other.ToDevice)
	c.FromDevice = c.FromDevice.plus(other.FromDevice)
	c.BetweenDevices = c.BetweenDevices.plus(other.BetweenDevices)
	c.Allocations = c.Allocations.plus(other.Allocations)
	c.MPI = c.MPI.plus(other.MPI)
	c.Runtime += other.Runtime
	c.Polls = c.plus(other.Polls)
}
