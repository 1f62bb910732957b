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

// task is a deferred target task that has not run yet.
type task struct {
	scope   *event.Scope
	created int64
}

// CreateTask takes a shim.RecordTask.
func (m *Decoder) CreateTask(e *shim.Entry) {
	id := shim.PayloadOf[shim.Region](&e.Record).Task
	if len(m.tasks) == maxTasks {
		m.dropTasks(math.MaxInt64)
	}
	m.Release(m.tasks[id].scope)
	m.tasks[id] = task{Retain(m.Current(e.Ring)), e.Nanos}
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
