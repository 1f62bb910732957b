package mpi

// This file keeps the time that a rank spends in MPI, which sums of spans cannot give: threads
// overlap, and a loop that polls also waits between its polls.

import (
	"strings"
	"time"

	"github.com/omptel/omptel/pool"
	"github.com/omptel/omptel/shim"
)

// A loop waits if it polls at least this often, and until a poll finds something. Otherwise it
// works, and only looks up now and then.
const pollPeriod = int64(5 * time.Millisecond)

// waiting is the time during which any thread was in MPI, from the end of MPI_Init to the start of MPI_Finalize.
type waiting struct {
	total int64
	// until is where total ends, or where it goes on from if some calls are open.
	until       int64
	open        int
	initialized int64
	threads     []prelude // by ring
}

// prelude is what a thread did since its last call.
type prelude struct {
	// from and to bound its runs of frequent polls, and inside is the time in all its polls.
	from, to, inside int64
	// probed is how long it waited for the message that a probe has just found.
	probed int64
}

func (c *openCall) counts() bool {
	return !c.paused && c.role != shim.RoleInit && c.role != shim.RoleOpenSession && c.role != shim.RoleFinalize
}

func (w *waiting) addPolls(run *pollRun) {
	before := pool.At(&w.threads, run.ring)
	before.inside += run.time
	if run.count > 1 && run.end-run.start <= run.count*pollPeriod {
		if before.to == 0 || run.start < before.from {
			before.from = run.start
		}
		before.to = max(before.to, run.end)
	}
}

// enter books the polls that came before a call, and starts the call's own time. It returns the
// waiting between those polls.
func (w *waiting) enter(call *openCall) (betweenPolls int64) {
	before := pool.At(&w.threads, call.ring)
	if before.inside != 0 || before.to != 0 {
		polled := before.inside
		if call.polls && before.to != 0 {
			polled = max(polled, min(call.start, before.to+2*pollPeriod)-before.from)
		}
		if w.open == 0 {
			w.total += max(0, min(polled, call.start-w.until))
		}
		betweenPolls, *before = polled-before.inside, prelude{probed: polled}
	}
	if call.counts() {
		if w.open++; w.open == 1 {
			w.until = call.start
		}
	}
	return betweenPolls
}

// leave returns how long the thread had waited before the call began.
func (w *waiting) leave(call *openCall, end int64, found bool) (waited int64) {
	if call.counts() {
		if w.open--; w.open == 0 {
			w.total, w.until = w.total+max(0, end-w.until), end
		}
	} else if w.initialized == 0 && (call.role == shim.RoleInit || call.role == shim.RoleOpenSession) {
		w.initialized = end
	}
	before := &w.threads[call.ring]
	waited, before.probed = before.probed, 0
	if found && (call.role == shim.RoleProbe || call.role == shim.RoleMatch) {
		before.probed = waited + (end-call.start)/int64(call.times)
	}
	return waited
}

// isPoll says whether a function returns at once if it finds nothing.
func isPoll(name string, role shim.MPIRole) bool {
	return role == shim.RoleTest || name == "MPI_Iprobe" || name == "MPI_Improbe" || name == "MPI_Parrived" ||
		strings.HasPrefix(name, "MPI_Request_get_status")
}

// Waited returns the time so far during which some thread was in MPI or polling, without start-up and shutdown.
func (p *Decoder) Waited() int64 { return p.waiting.total }
