package mapping

import (
	"iter"
	"time"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/mapping/host"
	"github.com/omptel/omptel/mapping/mpi"
	"github.com/omptel/omptel/mapping/offload"
	"github.com/omptel/omptel/mapping/scope"
	"github.com/omptel/omptel/mapping/source"
	"github.com/omptel/omptel/mapping/timeline"
	"github.com/omptel/omptel/shim"
)

// Options connect a Mapper to the run.
type Options struct {
	Handler event.Handler
	// Start is when the process began to be traced.
	Start int64
	// Nanos converts a recent reading of the records' clock to wall time.
	Nanos func(ticks uint64) int64
	// Notify takes a line for the user that holds for every rank.
	Notify func(line string)
	// Damaged counts the records that were skipped so far. It may be nil.
	Damaged func() int64
	// StepLine is nil unless a line begins the steps.
	StepLine *StepLine
	// FindSteps looks for the steps until the program calls omptel_step. It needs Steps, which may otherwise be nil.
	FindSteps bool
	Steps     StepWatcher
	// HasPeers says that the launch has other ranks.
	HasPeers bool
}

// Mapper accepts records in any order, and with any values. It is for one goroutine.
type Mapper struct {
	options Options

	scopes   *scope.Decoder
	sources  *source.Resolver
	timeline *timeline.Timeline
	offload  *offload.Decoder
	mpi      *mpi.Decoder
	host     *host.Decoder

	steps      steps
	seen       Seen
	pauses     pauses
	runtimeEnd int64
	lost       event.Losses
}

// New returns a Mapper for one process.
func New(o Options) *Mapper {
	m := &Mapper{options: o, scopes: scope.New(o.Handler, o.Start), sources: source.NewResolver(o.Notify), lost: event.Losses{}}
	m.steps.line = o.StepLine
	if o.FindSteps {
		m.steps.search = newSearch(&m.steps.places, m.sources)
	}
	m.timeline = timeline.New(o.Handler, o.Start)
	m.offload = offload.New(o.Handler, m.scopes, m.sources, m.timeline, m.lost, o.Nanos)
	m.host = &host.Decoder{Scopes: m.scopes, Sources: m.sources, Timeline: m.timeline, Nanos: o.Nanos}
	m.mpi = &mpi.Decoder{Options: mpi.Options{
		Handler: o.Handler, Scopes: m.scopes, Sources: m.sources, Timeline: m.timeline, Lost: m.lost,
		Nanos: o.Nanos, Notify: o.Notify, Damaged: o.Damaged,
	}}
	return m
}

// Process returns the scope that all else is under. Finish gives it its end.
func (m *Mapper) Process() *event.Scope { return m.scopes.Process() }

// Consume takes the next record.
func (m *Mapper) Consume(e *shim.Entry) {
	if m.steps.line != nil {
		m.consumeOnLine(e)
	} else if m.steps.search != nil {
		m.consumeInSearch(e)
	}
	switch {
	case e.Kind >= shim.RecordRegion && e.Kind <= shim.RecordSubmit:
		m.offload.Consume(e)
	case e.Kind >= shim.RecordFirstDeviceTime:
		m.offload.DeviceTime.Consume(e)
	case e.Kind >= shim.RecordFirstMPI:
		m.seen.OtherWork, m.seen.MPI = true, true
		m.mpi.Consume(e)
	case e.Kind == shim.RecordLent:
		m.options.Handler.Lend(shim.PayloadOf[shim.Digest](&e.Record).Host)
	case e.Kind >= shim.RecordFirstContent:
		m.offload.ConsumeContent(e)
	case e.Kind >= shim.RecordFirstSource:
		m.sources.Consume(e)
	case e.Kind >= shim.RecordFirstHost:
		m.seen.OtherWork, m.seen.Host = true, true
		m.host.Consume(e)
	case e.Kind == shim.RecordStep:
		if m.seen.OtherWork = true; m.steps.line == nil {
			m.consumeStep(e)
		}
	case e.Kind >= shim.RecordSpan && e.Kind <= shim.RecordAttribute:
		m.seen.OtherWork = true
		m.scopes.Consume(e)
	default:
		m.consumeLifeCycle(e)
	}
}

func (m *Mapper) consumeLifeCycle(e *shim.Entry) {
	switch e.Kind {
	case shim.RecordThreadBegin, shim.RecordThreadEnd:
		m.closeThread(e.Ring, e.Code, e.Nanos, false)
	case shim.RecordNotice:
		m.options.Notify(source.Clean(string(e.Text), shim.MaxText))
	case shim.RecordRuntimeBegin:
		m.seen.Runtime, m.seen.CallbacksOffered, m.runtimeEnd = true, e.Code != shim.CallbacksNone, 0
	case shim.RecordRuntimeEnd:
		m.runtimeEnd, m.seen.HelperUnasked = e.Nanos, e.Code != 0
	case shim.RecordDeviceInit, shim.RecordDeviceFini, shim.RecordDeviceLoad:
		m.seen.Device = m.seen.Device || e.Kind == shim.RecordDeviceInit
		m.offload.Consume(e)
	case shim.RecordPause:
		m.seen.Pause = true
		m.pauses.consume(e, m.options.Start)
		m.offload.DeviceTime.Pause(e.Code != 0, e.Nanos)
		m.timeline.Pause(e.Code != 0, e.Nanos)
		m.options.Handler.Pause(e.Code != 0, e.Nanos)
	case shim.RecordFlush:
		m.options.Handler.Flush()
	case shim.RecordTask:
		path := shim.PayloadOf[shim.Region](&e.Record).Path
		m.scopes.ConsumeTask(e, m.sources.Callers(e.Ring, path, 0, nil, m.scopes.Current(e.Ring)))
	default:
	}
}

func (m *Mapper) closeThread(ring int, next int32, now int64, died bool) {
	m.offload.CloseThread(ring, now, died)
	m.mpi.CloseThread(ring, now, died)
	m.host.CloseThread(ring, now, died)
	m.timeline.CloseThread(ring)
	m.scopes.CloseThread(ring, next, now, died)
}

// Tick stops waiting for what is overdue. It is to be called several times a second.
func (m *Mapper) Tick(now int64) {
	m.offload.Tick(now)
	m.scopes.Tick(now)
}

// Ending is how a run ended.
type Ending struct {
	Time int64
	// Exited says that the program ran its exit handlers, Interrupted that it died or called
	// exec, and Died that what was open was cut off by a failure.
	Exited, Interrupted, Died bool
	// Damaged counts the records that were skipped, and Unrecorded is what the library could only count.
	Damaged    int64
	Unrecorded [shim.Tallies]shim.Tally
}

// Summary is what is known only of a whole run.
type Summary struct {
	// Unfreed yields the buffers that were never freed. It is nil if that cannot be known.
	Unfreed iter.Seq[*event.Buffer]
	// Peaks is the most memory that was in use at once, by device number.
	Peaks []uint64
	// Paused is the time during which nothing was recorded.
	Paused int64
	Lost   event.Losses
	Seen   Seen
}

// Seen says which kinds of records came at all.
type Seen struct {
	Runtime, CallbacksOffered, Device, Offload, Host, MPI, Pause bool
	// MPIStoodAside says that the MPI library only said why it does not trace.
	MPIStoodAside bool
	// OtherWork is MPI, parallel regions or the application's own spans.
	OtherWork bool
	// RuntimeEndedEarly says that the program outlived the runtime's tool interface.
	RuntimeEndedEarly bool
	// HelperUnasked says that no libomptarget asked the preloaded library for the runtime.
	HelperUnasked bool
}

// A runtime that ends this long before the program did not end because of the exit.
const earlyRuntimeEnd = int64(time.Second)

// Finish hands over all that is still open. No record may follow.
func (m *Mapper) Finish(ending Ending) Summary {
	if f := m.steps.search; f != nil {
		m.applyChange(f.watcher.Finish(), ending.Time)
	}
	for ring := range shim.MaxRings {
		m.closeThread(ring, 0, ending.Time, ending.Died)
	}
	m.timeline.Finish(ending.Time)
	m.offload.Finish(&ending.Unrecorded, ending.Time)
	m.scopes.Finish(event.Timing{End: ending.Time, Incomplete: ending.Interrupted, Died: ending.Died})
	m.lost.Add(event.LostRecords, ending.Damaged)
	m.seen.Offload, m.seen.MPIStoodAside = m.offload.Seen, m.mpi.StoodAside
	m.seen.RuntimeEndedEarly = m.runtimeEnd != 0 && ending.Time-m.runtimeEnd > earlyRuntimeEnd

	if m.pauses.fromStart {
		m.options.Notify("nothing was recorded: OMPTEL_START is paused, and no omp_control_tool or MPI_Pcontrol call was seen to start the trace")
	}
	summary := Summary{Peaks: m.offload.Peaks(), Paused: m.pauses.total(ending.Time), Lost: m.lost, Seen: m.seen}
	// Only a whole record of a whole run can show that memory was never freed.
	if ending.Exited && !m.seen.RuntimeEndedEarly && m.lost[event.LostDetails]+m.lost[event.LostRecords] == 0 {
		summary.Unfreed = m.offload.Live
	}
	return summary
}
