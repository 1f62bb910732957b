package status

import (
	"time"

	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/storage/jaeger"
)

const (
	// The list of recent runs goes back this far, and takes so many of each service.
	recentDays = 30 * 24 * time.Hour
	recentRuns = 10
	// overlap is how long a span may take to reach Jaeger and be found there.
	overlap = 20 * time.Second
)

// Jaeger is the Source for a Jaeger. It downloads only the traces that have a heartbeat or a process's end.
type Jaeger struct {
	Client *jaeger.Client
	Warn   func(line string)

	updated time.Time
}

// runKey names a run for a search. Either part may be empty, which stands for any.
type runKey struct{ service, id string }

// Update implements Source.
func (j *Jaeger) Update(board *Board, now time.Time) error {
	update := j.follow
	if j.updated.IsZero() {
		update = j.discover
	}
	err := update(board, now)
	if err == nil {
		j.updated = now
	}
	return err
}

// discover finds the recent runs, and then the last word of each of their processes.
func (j *Jaeger) discover(board *Board, now time.Time) error {
	all, lately := runKey{id: board.Run}, now.Add(-overlap)
	firstBeats := board.search(all, spans.RoleHeartbeat, now.Add(-recentDays), recentRuns)
	firstBeats.Tags[spans.KeyHeartbeatFirst] = "true"
	err := j.download(board, now,
		firstBeats, board.search(all, spans.RoleProcess, now.Add(-recentDays), recentRuns), board.search(all, spans.RoleHeartbeat, lately, 0))
	if err != nil {
		return err
	}

	// A trace has at most 64 ranks, so even a run that seems to have ended may have more to tell.
	var searches []jaeger.Search
	heardOf := map[runKey]int64{}
	for _, p := range board.processes {
		heardOf[p.runKey()]++
	}
	for run, heard := range board.runsWith(func(p *process) bool { return p.end == nil || heardOf[p.runKey()] < p.Size }) {
		searches = append(searches, board.search(run, spans.RoleProcess, before(heard.Start), 0))
	}
	if err := j.download(board, now, searches...); err != nil {
		return err
	}

	// A quiet run's newest trace says when it was last heard from. Its other ranks spoke at about that time.
	for _, newest := range []int{1, 0} {
		searches = nil
		for run, heard := range board.runsWith(func(p *process) bool { return p.end == nil }) {
			if heard.End < now.Add(-overlap/2).UnixNano() {
				searches = append(searches, board.search(run, spans.RoleHeartbeat, before(heard.End), newest))
			}
		}
		if err := j.download(board, now, searches...); err != nil {
			return err
		}
	}
	return nil
}

// follow asks for what has come since the last update.
func (j *Jaeger) follow(board *Board, now time.Time) error {
	all, lately := runKey{id: board.Run}, j.updated.Add(-overlap)
	searches := []jaeger.Search{board.search(all, spans.RoleHeartbeat, lately, 0), board.search(all, spans.RoleProcess, lately, 0)}
	// A process span is dated by its start, so each run's end must be searched for from there.
	for run, heard := range board.runsWith(func(p *process) bool { return p.isAlive(lately) }) {
		searches = append(searches, board.search(run, spans.RoleProcess, before(heard.Start), 0))
	}
	return j.download(board, now, searches...)
}

func before(nanoseconds int64) time.Time { return time.Unix(0, nanoseconds).Add(-overlap) }

func (j *Jaeger) download(board *Board, now time.Time, searches ...jaeger.Search) error {
	if len(searches) == 0 {
		return nil
	}
	traces, err := j.Client.Recent(searches, now)
	for i := 0; i < len(traces) && err == nil; i++ {
		_, err = board.reader.Read(traces[i], j.Warn, func(span *saved.Span) { board.add(span) })
	}
	return err
}

func (b *Board) search(run runKey, role string, since time.Time, newest int) jaeger.Search {
	tags := map[string]string{spans.KeyRole: role}
	if run.id != "" {
		tags[spans.KeyRunID] = run.id
	} else if b.User != "" {
		tags[spans.KeyUser] = b.User
	}
	return jaeger.Search{Service: run.service, Tags: tags, Since: since, Newest: newest}
}

func (p *process) runKey() runKey { return runKey{p.Service, p.Run} }

// runsWith finds the runs that have such processes, and gives the time in which those were heard from.
func (b *Board) runsWith(wanted func(*process) bool) map[runKey]saved.Window {
	runs := map[runKey]saved.Window{}
	for _, p := range b.processes {
		if p.Run != "" && wanted(p) {
			runs[p.runKey()] = runs[p.runKey()].Join(p.heard)
		}
	}
	return runs
}
