package spans

import (
	"encoding/json"
	"strings"

	"github.com/omptel/omptel/event"
)

// RoleHeartbeat is on a process's regular sign of life. It is no operation, and takes no time.
const RoleHeartbeat = "heartbeat"

// The keys of a heartbeat. It also has KeyStep, and while the process stands still the keys of a
// span of RoleOpen. Times are nanoseconds.
const (
	// KeyHeartbeatFirst lets a search find each run once.
	KeyHeartbeatFirst = "omptel.heartbeat.first"
	// KeyHeartbeatInterval is the time until the next heartbeat.
	KeyHeartbeatInterval     = "omptel.heartbeat.interval"
	KeyHeartbeatProcessStart = "omptel.heartbeat.process_start"
	KeyHeartbeatLastEvent    = "omptel.heartbeat.last_event"
	KeyHeartbeatOpenSince    = "omptel.heartbeat.open_since"
	// KeyHeartbeatSpans counts the spans so far, with this one. It is there only if they account for every event.
	KeyHeartbeatSpans = "omptel.heartbeat.spans"
	// KeyHeartbeatSteps goes with it, and counts the steps of those events.
	KeyHeartbeatSteps = "omptel.heartbeat.steps"
	// KeyHeartbeatPace holds a Pace as JSON.
	KeyHeartbeatPace = "omptel.heartbeat.pace"
)

// The first heartbeats hang under the process, so that a short run stays one trace. Later ones
// would crowd that trace, so they go in traces of their own, with so many from each rank.
const heartbeatsTogether = 12

// Heartbeat says how a process is getting on. Each stands alone, so a reader needs only the latest.
type Heartbeat struct {
	// Number counts from 0.
	Number   uint64
	Interval int64
	// Step is the one that is running, or 0. The events of the last few may not have been decoded yet.
	Step, DecodedSteps uint64
	// LastEvent is when a region, call or span last ended, or 0.
	LastEvent int64
	// HasGaps says that some of the run so far was not recorded.
	HasGaps bool
	// Open is what the process has been in for long, or nil.
	Open *event.Open
	Pace Pace
}

// Pace is how fast a process has gone since its last heartbeat, and on what it spent that time.
type Pace struct {
	// Now and Earlier are steps a second, or 0 if they are not known.
	Now     float64 `json:"now,omitempty"`
	Earlier float64 `json:"earlier,omitempty"`
	Shares  []Share `json:"shares,omitempty"`
}

// Share is a part of the time, from 0 to 1.
type Share struct {
	Name  string  `json:"name"`
	Share float64 `json:"share"`
}

// NameAt names an MPI function or a value of KeyOperation at a site, as its spans are named.
func NameAt(operation string, site *event.Site) string {
	if !strings.HasPrefix(operation, "MPI") {
		operation = strings.ReplaceAll(operation, "_", " ")
	}
	return nameParts{title: operation, site: site}.String()
}

// SendHeartbeat sends nothing if the sampler has dropped the process span, which tells of the end.
func (b *Builder) SendHeartbeat(h *Heartbeat, now int64) {
	if !b.process.sampled {
		return
	}
	var item event.Item
	if h.Open != nil {
		item.Site = h.Open.Site
	}
	span := b.draft.note(RoleHeartbeat, RoleHeartbeat, &item, now)
	if h.Number == 0 {
		span.add(True(KeyHeartbeatFirst))
	}
	span.addInt(KeyHeartbeatInterval, h.Interval)
	span.addInt(KeyHeartbeatProcessStart, b.process.Start)
	span.addNumber(KeyHeartbeatLastEvent, uint64(h.LastEvent))
	span.addNumber(KeyStep, h.Step)
	if !h.HasGaps && b.folder.since == 0 && b.unsampled == 0 {
		span.addInt(KeyHeartbeatSpans, int64(b.router.spans+1))
		span.addNumber(KeyHeartbeatSteps, h.DecodedSteps)
	}
	pace, _ := json.Marshal(h.Pace) // its numbers are finite
	span.addText(KeyHeartbeatPace, string(pace))
	if h.Open != nil {
		span.addInt(KeyHeartbeatOpenSince, h.Open.Start)
		span.addOpen(h.Open)
	}

	rt := &b.router
	if h.Number < heartbeatsTogether {
		rt.sendAside(b.process)
		return
	}
	later, each := h.Number-heartbeatsTogether, uint64(min(heartbeatsTogether, b.options.TraceSpans/rt.layout.groupSize))
	if later%each == 0 {
		rt.traces++
	}
	seed := mix(b.draft.ids.windowSeed(b.options.Rank / rt.layout.groupSize))
	rt.sendAt(position{trace: nthTrace(seed, later/each)})
}

// Rate returns this process's share of the launch's spans a second, or 0 for no limit.
func (b *Builder) Rate() float64 { return b.folder.rate }
