package timeline

import (
	"slices"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/pool"
)

// Kind is what a thread spends time on. Of several threads, the one in the highest kind has the moment.
type Kind uint8

// The kinds.
const (
	// Enclosure is a parallel region or a pause.
	Enclosure Kind = iota
	Offload
	// SetUp is the start or the end of MPI, with any calls inside. It is neither work nor waiting.
	SetUp
	// Waiting is any other MPI call.
	Waiting
)

// Activity is something that a thread enters.
type Activity struct {
	Kind Kind
	Name string
	Site *event.Site
	// Repeats is that of event.Timing, and CanStep that of event.Stretch.
	Repeats int64
	CanStep bool
	// Receives says that an MPI call may wait for a message, and Collective that a group makes it.
	Receives, Collective bool
	// InTeam says that the thread is in a parallel region.
	InTeam bool
}

// Stay is a thread's time in an activity. It is valid from Enter to Leave.
type Stay struct {
	Activity
	// Listening says that it is a listener's MPI call.
	Listening bool

	point  *event.Point
	thread *thread
	own    int64
}

type thread struct {
	stays []*Stay // the innermost last
	// since is where the time that is given out ends.
	since   int64
	listens bool
	polls   polls
}

// advance gives the thread's time up to now to its innermost stay.
func (t *thread) advance(now int64) {
	if s := t.innermost(); s != nil {
		s.own += max(0, now-t.since)
	}
	t.since = max(t.since, now)
}

func (t *thread) innermost() *Stay {
	if len(t.stays) == 0 {
		return nil
	}
	return t.stays[len(t.stays)-1]
}

// Timeline follows the threads of one process. It takes a time that lies in the past as the present.
type Timeline struct {
	handler event.Handler
	// points has those of each site, which are nearly always one or two. They are numbered up to lastPoint.
	points    map[*event.Site][]*event.Point
	lastPoint int
	threads   []*thread // by ring
	open      []*Stay   // of all threads, the latest last
	spare     pool.Of[Stay]
	// pause is a stay of a thread of its own, since it holds for all.
	pause  *Stay
	pauser thread
	// main is the thread that began MPI.
	main *thread

	// frontier is where the stretches so far end, and last is what a thread left last.
	frontier int64
	last     *event.Point
	// inSum says that last stood for many passes of a loop, or for a run of polls.
	inSum bool
	// waited and host add up the stretches in MPI and in host code.
	waited, host int64
	unplaced     unplacedPolls
	// claimed is how much of host has been looked at for waiting between polls.
	claimed int64
	out     event.Stretch
}

// New returns the Timeline of a process that began to be traced at start.
func New(handler event.Handler, start int64) *Timeline {
	return &Timeline{handler: handler, points: map[*event.Site][]*event.Point{}, frontier: start}
}

// Waited is the time so far that the process has spent in MPI, or in loops that wait by polling.
func (l *Timeline) Waited() int64 { return l.waited }

func (l *Timeline) thread(ring int) *thread {
	t := pool.At(&l.threads, ring)
	if *t == nil {
		*t = &thread{}
	}
	return *t
}

func (l *Timeline) point(a *Activity) *event.Point {
	for _, p := range l.points[a.Site] {
		if p.Name == a.Name {
			return p
		}
	}
	l.lastPoint++
	p := &event.Point{Name: a.Name, Site: a.Site, Number: l.lastPoint, Encloses: a.Kind == Enclosure}
	l.points[a.Site] = append(l.points[a.Site], p)
	return p
}

// Enter begins a stay of the thread that has the ring.
func (l *Timeline) Enter(ring int, a Activity, now int64) *Stay {
	t := l.thread(ring)
	l.findListeners(t, &a, now)
	return l.enter(t, &a, now)
}

func (l *Timeline) enter(t *thread, a *Activity, now int64) *Stay {
	s := l.spare.Get()
	s.Activity, s.Listening, s.point, s.thread, s.own = *a, t.listens, l.point(a), t, 0
	if outer := t.innermost(); outer != nil && outer.Kind == SetUp && s.Kind == Waiting {
		s.Kind = SetUp
	}
	if !s.Listening {
		l.advance(now, ending{before: s.point, times: a.Repeats + 1, whole: !l.inSum && a.Repeats == 0, canStep: a.CanStep})
	}
	t.advance(now)
	t.stays, l.open = append(t.stays, s), append(l.open, s)
	return s
}

// Leave ends a stay, which need not be the innermost. It returns the stay's own time, which leaves
// out the stays inside it. A nil stay has none.
func (l *Timeline) Leave(s *Stay, now int64) (own int64) {
	if s == nil {
		return 0
	}
	if !s.Listening {
		l.advance(now, ending{})
		l.last, l.inSum = s.point, s.Repeats > 0
	}
	s.thread.advance(now)
	s.thread.stays, l.open = without(s.thread.stays, s), without(l.open, s)
	l.spare.Put(s)
	return s.own
}

func without(stays []*Stay, s *Stay) []*Stay {
	if last := len(stays) - 1; stays[last] == s {
		return stays[:last]
	}
	at := slices.Index(stays, s)
	return slices.Delete(stays, at, at+1)
}

// Pause takes the moments at which recording stops and resumes.
func (l *Timeline) Pause(paused bool, now int64) {
	l.Leave(l.pause, now)
	l.pause = nil
	if paused {
		l.pause = l.enter(&l.pauser, &Activity{Kind: Enclosure, Name: event.Paused}, now)
	}
}

// CloseThread frees a ring for its next thread. The last one must have left all its stays.
func (l *Timeline) CloseThread(ring int) {
	if ring < len(l.threads) {
		l.threads[ring] = nil
	}
}

// Finish hands over the last stretch.
func (l *Timeline) Finish(end int64) { l.advance(end, ending{times: 1, whole: !l.inSum}) }

// owner returns the stay that the process's present moment belongs to, or nil for a gap.
func (l *Timeline) owner() (owner *Stay) {
	for _, s := range l.open {
		if !s.Listening && s == s.thread.innermost() && (owner == nil || s.Kind >= owner.Kind) {
			owner = s
		}
	}
	return owner
}

// ending is what ends a stretch, in the words of event.Stretch.
type ending struct {
	before         *event.Point
	times          int64
	whole, canStep bool
}

// advance hands over the process's time up to now. It is the only place where that is given out.
func (l *Timeline) advance(now int64, how ending) {
	now = max(now, l.frontier)
	owner, polled := l.owner(), min(l.unplaced.time, now-l.frontier)
	l.unplaced.time -= polled
	out := &l.out // field by field, since a literal is built aside and then copied
	out.Start, out.End, out.After, out.Before, out.Times, out.CanStep = l.frontier, now, l.last, how.before, how.times, how.canStep
	out.At, out.Whole = nil, false
	if owner != nil {
		l.out.At = owner.point
	} else {
		l.out.Whole = how.whole && polled == 0
	}
	l.frontier = now
	if owner != nil && owner.Kind != Enclosure {
		if owner.Kind == Waiting {
			l.waited += now - l.out.Start
		}
		l.handler.Stretch(&l.out)
		return
	}
	l.out.End -= polled
	l.host += l.out.End - l.out.Start
	l.handler.Stretch(&l.out)
	if polled > 0 {
		l.waited += polled
		l.out = event.Stretch{Start: now - polled, End: now, At: l.unplaced.point}
		l.handler.Stretch(&l.out)
	}
}
