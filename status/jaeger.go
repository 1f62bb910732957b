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

// unended is a run of which some process has not been heard to end.
type unended struct{ service, id string }

// Update implements Source.
func (j *Jaeger) Update(board *Board, now time.Time) error {
	ask := func(run unended, key, value string, since time.Time, newest int) jaeger.Search {
		tags := map[string]string{key: value}
		if run.id != "" {
			tags[spans.KeyRunID] = run.id
		} else if board.User != "" {
			tags[spans.KeyUser] = board.User
		}
		return jaeger.Search{Service: run.service, Tags: tags, Since: since, Newest: newest}
	}
	all, first := unended{id: board.Run}, j.updated.IsZero()
	lately := j.updated.Add(-overlap)
	var searches []jaeger.Search
	if first {
		lately = now.Add(-overlap)
		searches = append(searches,
			ask(all, spans.KeyRole, spans.RoleProcess, now.Add(-recentDays), recentRuns),
			ask(all, spans.KeyHeartbeatFirst, "true", now.Add(-recentDays), recentRuns))
	}
	searches = append(searches, ask(all, spans.KeyRole, spans.RoleHeartbeat, lately, 0), ask(all, spans.KeyRole, spans.RoleProcess, lately, 0))
	if err := j.download(board, searches, now); err != nil {
		return err
	}

	// A process span begins with its process, so each run's end must be searched for from its start.
	searches = nil
	for run, heard := range board.unended() {
		searches = append(searches, ask(run, spans.KeyRole, spans.RoleProcess, time.Unix(0, heard.Start).Add(-overlap), 0))
		if first && heard.End < lately.UnixNano() {
			searches = append(searches, ask(run, spans.KeyRole, spans.RoleHeartbeat, time.Unix(0, heard.End).Add(-overlap), 1))
		}
	}
	if err := j.download(board, searches, now); err != nil {
		return err
	}

	// That found when a quiet run was last heard from. Its other ranks spoke at about the same time.
	searches = nil
	for run, heard := range board.unended() {
		if first && heard.End < lately.Add(overlap/2).UnixNano() {
			searches = append(searches, ask(run, spans.KeyRole, spans.RoleHeartbeat, time.Unix(0, heard.End).Add(-overlap), 0))
		}
	}
	if err := j.download(board, searches, now); err != nil {
		return err
	}
	j.updated = now
	return nil
}

func (j *Jaeger) download(board *Board, searches []jaeger.Search, now time.Time) error {
	if len(searches) == 0 {
		return nil
	}
	traces, err := j.Client.Recent(searches, now)
	for i := 0; i < len(traces) && err == nil; i++ {
		_, err = board.reader.Read(traces[i], j.Warn, func(span *saved.Span) { board.add(span) })
	}
	return err
}

// unended gives the time from each such run's start until it was last heard from.
func (b *Board) unended() map[unended]saved.Window {
	runs := map[unended]saved.Window{}
	for _, p := range b.processes {
		if run := (unended{p.Service, p.Run}); p.end == nil && p.Run != "" {
			runs[run] = runs[run].Join(p.heard)
		}
	}
	return runs
}
