package jaeger

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/omptel/omptel/spans"
)

const (
	firstLimit = 16
	// lightAnswer is a number of spans that Jaeger, which holds a whole answer in memory, handles with ease.
	lightAnswer = 20_000
	// recent is searched first, because Elasticsearch is asked for an index for each day in the range.
	recent = 60 * 24 * time.Hour
)

// window holds the start times of spans, in microseconds, with both of its ends.
type window struct{ first, last int64 }

// find asks every service, as a search needs one and a run's processes may have several.
func (c *Client) find(run string) ([]string, error) {
	server, services, err := c.chooseAPI()
	if err != nil {
		return nil, err
	}
	unknown := fmt.Errorf("there is no run %q: a run's id is the value of %s on any of its spans, and Jaeger may have let its traces expire", run, spans.KeyRunID)
	now, found := time.Now(), map[string]bool{}
	border := now.Add(-recent).UnixMicro()
	for i, w := range []window{{border, now.Add(24 * time.Hour).UnixMicro()}, {1, border}} {
		for _, service := range services {
			if err := search(server, query{service, map[string]string{spans.KeyRunID: run}, w, firstLimit}, found); err != nil && i > 0 {
				return nil, fmt.Errorf("%w; the search before %s failed: %w", unknown, time.UnixMicro(border).Format(time.DateOnly), err)
			} else if err != nil {
				return nil, err
			}
		}
		maps.DeleteFunc(found, func(_ string, ofRun bool) bool { return !ofRun })
		if len(found) > 0 {
			return slices.Sorted(maps.Keys(found)), nil
		}
	}
	return nil, unknown
}

// search adds the ids of the traces that have a span in the window. Only an answer with fewer
// traces than the limit is known to be whole, so a full one's window is split and both parts are
// asked for. That holds in whatever order the storage answers.
func search(server api, q query, found map[string]bool) error {
	for todo := []window{q.window}; len(todo) > 0; {
		w := todo[len(todo)-1]
		todo, q.window = todo[:len(todo)-1], w
		traces, err := server.traces(q)
		if err != nil {
			return err
		}
		known, size := len(found), 0
		for _, trace := range traces {
			found[trace.id] = trace.ofRun
			size += len(trace.starts)
		}
		switch {
		case len(traces) < q.limit:
		case size < lightAnswer, len(found)-known < q.limit/2, w.first == w.last:
			// No split of the window parts traces that run side by side, as those of many ranks do.
			todo, q.limit = append(todo, w), 2*q.limit
		default:
			cut := w.cut(traces)
			todo = append(todo, window{w.first, cut}, window{cut + 1, w.last})
		}
	}
	return nil
}

// cut returns the time after which a storage that answers newest first has no trace but these.
func (w window) cut(traces []foundTrace) int64 {
	cut := w.last - 1
	for _, trace := range traces {
		newest := w.first
		for _, start := range trace.starts {
			if start <= w.last {
				newest = max(newest, start)
			}
		}
		cut = min(cut, newest)
	}
	return cut
}
