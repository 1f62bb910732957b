package scope

import (
	"math"
	"time"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/shim"
)

const (
	maxTasks = 1 << 16
	// A target task that has started no region for so long is taken to have run on the host.
	taskWait = int64(10 * time.Minute)
)

// task is a deferred target task that has not begun a region, or is an asynchronous copy.
type task struct {
	scope   *event.Scope
	created int64
	call    uint64 // the code address of an asynchronous routine
	callers *event.Callers
}

// ConsumeTask takes a shim.RecordTask, and the callers of a task that it creates.
func (m *Decoder) ConsumeTask(e *shim.Entry, callers *event.Callers) {
	t, record := m.thread(e.Ring), shim.PayloadOf[shim.Region](&e.Record)
	if e.Flags&shim.FlagBegin != 0 {
		t.task = record.Task
		return
	}
	m.Release(m.tasks[record.Task].scope)
	delete(m.tasks, record.Task)
	if e.Flags&shim.FlagEnd != 0 {
		t.task = 0
		return
	}
	if len(m.tasks) == maxTasks {
		m.dropTasks(math.MaxInt64)
	}
	m.tasks[record.Task] = task{Retain(m.Current(e.Ring)), e.Nanos, record.Code, callers}
}

// CallersOfTask gives those of the directive that created a task. It comes before OfCreator.
func (m *Decoder) CallersOfTask(id uint64) (callers *event.Callers, known bool) {
	if id == 0 {
		return nil, false
	}
	created, known := m.tasks[id]
	return created.callers, known
}

// OfRunningTask is for omp_target_memcpy_async and its like, whose operations LLVM reports from a
// helper thread, with its own code address. call is 0 for any other. The caller releases the scope.
func (m *Decoder) OfRunningTask(ring int) (under *event.Scope, call uint64) {
	if id := m.thread(ring).task; id != 0 {
		if running, ok := m.tasks[id]; ok {
			return Retain(running.scope), running.call
		}
	}
	return Retain(m.Current(ring)), 0
}

// OfCreator is for nowait regions, which LLVM runs on a hidden helper thread: they belong where
// their task was created. The caller releases the scope.
func (m *Decoder) OfCreator(ring int, id uint64) *event.Scope {
	if id != 0 {
		if created, ok := m.tasks[id]; ok {
			delete(m.tasks, id)
			return created.scope
		}
	}
	return Retain(m.Current(ring))
}

// Tick forgets the tasks that are overdue.
func (m *Decoder) Tick(now int64) {
	if now-m.tasksChecked > taskWait {
		m.tasksChecked = now
		m.dropTasks(now - taskWait)
	}
}

func (m *Decoder) dropTasks(createdBy int64) {
	for id, waiting := range m.tasks {
		if waiting.created <= createdBy {
			delete(m.tasks, id)
			m.Release(waiting.scope)
		}
	}
}
