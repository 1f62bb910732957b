package timeline

// A listener is a thread that waits for a message while its rank goes on without it. Its calls do
// not hold the rank up, so they are not the rank's waiting.

// findListeners is told that a thread enters something. The rank goes on if that is a collective,
// or if the thread is the one that began MPI. The threads of a parallel region work side by side,
// so only a collective shows that one of them listens, and only for the length of its call.
func (l *Timeline) findListeners(mover *thread, a *Activity, now int64) {
	if l.main == nil && a.Kind == SetUp {
		l.main = mover
	}
	if a.Collective || a.Kind != Waiting {
		mover.listens = false
	}
	if !a.Collective && (mover != l.main || mover.listens) {
		return
	}
	for _, s := range l.open {
		if s.thread != mover && s.Receives && (a.Collective || !s.InTeam) {
			s.Listening, s.thread.listens = true, !s.InTeam
		}
	}
	for _, t := range l.threads {
		if t != nil && t != mover && t.polls.goOn(now) && !t.polls.inTeam {
			t.listens = true
		}
	}
}

// Listens says whether the thread that has a ring is a listener.
func (l *Timeline) Listens(ring int) bool { return l.thread(ring).listens }
