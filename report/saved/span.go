package saved

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/storage/tracefile"
)

// None stands for a rank, device or stream that a span does not name.
const None = -1

// Process is a traced process. All of its spans point at the same one.
type Process struct {
	Run, Service, Instance, Host string
	PID, Rank, Size              int64
	// World tells apart the worlds that MPI_Comm_spawn makes, whose ranks each count from 0.
	World string
	// Format is 1 for the files of the first release, which do not say.
	Format int64
	User   string
	Job    Job
	// Damage names a damaged line that may have held spans of the process, as "line 3 of t.jsonl".
	Damage string
	// task is the process that the launcher started for this rank. It is empty unless the run id can recur.
	task string
}

// Job is the scheduler's job that a process ran in.
type Job struct {
	Scheduler string `json:"scheduler,omitempty"`
	ID        string `json:"id,omitempty"`
	Account   string `json:"account,omitempty"`
	Partition string `json:"partition,omitempty"`
}

// RankName gives "rank 3", or "rank 3 of world W" in a spawned world.
func RankName(rank int64, world string) string {
	if world == "" {
		return fmt.Sprintf("rank %d", rank)
	}
	return fmt.Sprintf("rank %d of world %s", rank, world)
}

// Name tells a process from the others of the input, if it has any.
func (p *Process) Name(alone bool) string {
	switch {
	case p.Rank != None:
		return RankName(p.Rank, p.World)
	case alone:
		return "the program"
	}
	return fmt.Sprintf("process %d (%s)", p.PID, cmp.Or(p.Service, "unnamed program"))
}

// Compare orders processes by run, world and rank.
func (p *Process) Compare(other *Process) int {
	return cmp.Or(cmp.Compare(p.Run, other.Run), cmp.Compare(p.World, other.World), cmp.Compare(p.Rank, other.Rank),
		cmp.Compare(p.Host, other.Host), cmp.Compare(p.PID, other.PID), cmp.Compare(p.Instance, other.Instance))
}

// Site is where something stands in the program: a file and line, or else an offset into a module.
type Site struct {
	File     string `json:"file,omitempty"`
	Line     int64  `json:"line,omitempty"`
	Function string `json:"function,omitempty"`
	Module   string `json:"module,omitempty"`
	Offset   string `json:"offset,omitempty"`
}

// Compare orders sites by file and line.
func (s Site) Compare(other Site) int {
	return cmp.Or(cmp.Compare(s.File, other.File), cmp.Compare(s.Line, other.Line), cmp.Compare(s.Function, other.Function),
		cmp.Compare(s.Module, other.Module), cmp.Compare(s.Offset, other.Offset))
}

// Location gives "a.c:42", or as much as is known.
func (s Site) Location() string {
	switch {
	case s.File != "" && s.Line > 0:
		return fmt.Sprintf("%s:%d", s.File, s.Line)
	case s.File != "":
		return s.File
	case s.Module != "":
		return strings.TrimSuffix(path.Base(s.Module)+"+"+s.Offset, "+")
	}
	return s.Function
}

// Span is one saved span. Times are nanoseconds.
type Span struct {
	Process    *Process
	Trace      [16]byte
	ID, Parent uint64
	Name       string
	Window

	// One of these three says what the span is.
	Role, Operation, MPIOperation string
	Kind                          event.Kind // of the Operation

	Site                   Site
	Variable               string
	Direction              string // of a device_copy
	Device, Stream, Thread int64

	// A folded span stands for Count operations, and the other figures are their sums.
	Count, Bytes, Duration int64
	Folded, Incomplete     bool

	// Message is that of the status.
	Message string
	failed  bool
	Links   []Link
	Values
}

// Link points at another span, as a receive does at its send.
type Link struct {
	Trace [16]byte
	ID    uint64
	Values
}

// KindOf gives the kind with this value of omp.operation, or event.Unknown.
func KindOf(operation string) event.Kind {
	for kind := range event.Kinds {
		if kind.String() == operation {
			return kind
		}
	}
	return event.Unknown
}

// Failed says whether the span's status is Error.
func (s *Span) Failed() bool { return s.failed }

func decodeProcess(resource []tracefile.Attribute) Process {
	process := Process{Rank: None, Format: 1}
	for i := range resource {
		switch value := &resource[i]; value.Key {
		case spans.KeyRunID:
			process.Run = text(value)
		case "service.name":
			process.Service = text(value)
		case "service.instance.id":
			process.Instance = text(value)
		case "host.name":
			process.Host = text(value)
		case "process.pid":
			process.PID, _ = integer(value)
		case spans.KeyMPIRank:
			if rank, ok := integer(value); ok {
				process.Rank = rank
			}
		case spans.KeyMPISize:
			process.Size, _ = integer(value)
		case "mpi.world":
			process.World = text(value)
		case spans.KeyLaunchTask:
			process.task = text(value)
		case spans.KeyUser:
			process.User = text(value)
		case spans.KeyScheduler:
			process.Job.Scheduler = text(value)
		case spans.KeyJobID:
			process.Job.ID = text(value)
		case spans.KeyJobAccount:
			process.Job.Account = text(value)
		case spans.KeyJobPartition:
			process.Job.Partition = text(value)
		case spans.KeyFormat:
			process.Format, _ = integer(value)
		}
	}
	return process
}

func (s *Span) decode(process *Process, raw *tracefile.Span) {
	links := s.Links[:0]
	for _, link := range raw.Links {
		links = append(links, Link{link.Trace, link.ID, Values{All: link.Attributes}})
	}
	start := max(0, int64(raw.Start))
	*s = Span{
		Process: process, Trace: raw.Trace, ID: raw.ID, Parent: raw.Parent, Name: printable(raw.Name),
		Window: Window{start, max(start, int64(raw.End))}, Device: None, Stream: None, Count: 1, Duration: None,
		Message: printable(raw.Message), failed: raw.Failed, Links: links, Values: Values{All: raw.Attributes},
	}

	own, destination, source := int64(None), int64(None), int64(None)
	for i := range s.All {
		switch value := &s.All[i]; value.Key {
		case spans.KeyDeviceNum:
			own = s.integer(value)
		case spans.KeyDestDevice:
			destination = s.integer(value)
		case spans.KeySrcDevice:
			source = s.integer(value)
		default:
			s.set(value)
		}
	}
	if s.Role == spans.RoleHost { // it is no operation, and the profile has its time
		s.Operation, s.Kind = "", event.NoRegion
	}
	if s.Folded {
		s.unfold()
	} else if s.Duration == None {
		s.Duration = s.Length()
	}
	if polling := s.find(spans.KeyMPIPollsDuration); polling != nil { // between the polls the program works
		s.Duration = s.amount(polling)
	}
	// A data operation belongs to the end that is not the host.
	for _, device := range [...]int64{own, destination, source} {
		if device >= 0 {
			s.Device = device
			break
		}
	}
}

// unfold gives a folded span its window and its time. In format 1 the span itself is the window.
// Later the window is in attributes, and the span is as long as the time that it stands for.
func (s *Span) unfold() {
	if start, end := s.Int(spans.KeyFoldedStart), s.Int(spans.KeyFoldedEnd); start > 0 && end >= start {
		if s.Duration == None {
			s.Duration = s.Length()
		}
		s.Window = Window{start, end}
	}
	s.Duration = max(0, s.Duration) // a sum of 0 may be left out
}

func (s *Span) set(value *tracefile.Attribute) {
	switch value.Key {
	case spans.KeyRole:
		s.Role = text(value)
	case spans.KeyOperation:
		s.Operation = text(value)
		s.Kind = KindOf(s.Operation)
	case spans.KeyMPIOperation:
		s.MPIOperation = text(value)
	case spans.KeyFile:
		s.Site.File = text(value)
	case spans.KeyLine:
		s.Site.Line = s.amount(value)
	case spans.KeyFunction:
		s.Site.Function = text(value)
	case spans.KeyModule:
		s.Site.Module = text(value)
	case spans.KeyModuleOffset:
		s.Site.Offset = text(value)
	case spans.KeyVariable:
		s.Variable = text(value)
	case spans.KeyCopyDirection:
		s.Direction = text(value)
	case spans.KeyDeviceStream:
		s.Stream = s.integer(value)
	case spans.KeyThread:
		s.Thread = s.integer(value)
	case spans.KeyBytes, spans.KeyMPIBytes:
		s.Bytes = s.amount(value)
	case spans.KeyFoldedCount:
		s.Count, s.Folded = s.amount(value), true
	case spans.KeyFoldedDuration:
		s.Duration = s.amount(value)
	case spans.KeyIncomplete:
		s.Incomplete = isTrue(value)
	}
}
