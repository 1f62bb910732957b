package jaeger

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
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

// listing is the UI API's answer.
type listing[T any] struct {
	Data   []T
	Total  *int // always there
	Errors []struct{ Msg string }
}

func list[T any](c *Client, path string, query url.Values) ([]T, error) {
	var answer listing[T]
	switch err := c.getJSON(path, query, &answer); {
	case err != nil:
		return nil, err
	case len(answer.Errors) > 0:
		return nil, fmt.Errorf("the answer is partial: Jaeger says %.200q", answer.Errors[0].Msg)
	case answer.Total == nil:
		return nil, errNotJaeger
	}
	return answer.Data, nil
}

// find asks every service, as a search needs one and a run's processes may have several.
func (c *Client) find(run string) ([]string, error) {
	services, err := list[string](c, "api/services", nil)
	if status, ok := errors.AsType[statusError](err); ok && status.code != http.StatusNotFound {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("%w; %s", err, advice)
	}
	unknown := fmt.Errorf("there is no run %q: a run's id is the value of %s on any of its spans, and Jaeger may have let its traces expire", run, spans.KeyRunID)
	now, found := time.Now(), map[string]bool{}
	border := now.Add(-recent).UnixMicro()
	for i, w := range []window{{border, now.Add(24 * time.Hour).UnixMicro()}, {1, border}} {
		for _, service := range services {
			if err := c.search(service, run, w, found); err != nil && i > 0 {
				return nil, fmt.Errorf("%w; the search before %s failed: %w", unknown, time.UnixMicro(border).Format(time.DateOnly), err)
			} else if err != nil {
				return nil, err
			}
		}
		if len(found) > 0 {
			return slices.Sorted(maps.Keys(found)), nil
		}
	}
	return nil, unknown
}

type foundTrace struct {
	TraceID string
	Spans   []struct{ StartTime int64 }
}

// search adds the ids of the traces that have a span in the window. Only an answer with fewer
// traces than the limit is known to be whole, so a full one's window is split and both parts are
// asked for. That holds in whatever order the storage answers.
func (c *Client) search(service, run string, whole window, found map[string]bool) error {
	limit := firstLimit
	for todo := []window{whole}; len(todo) > 0; {
		w := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		traces, err := list[foundTrace](c, "api/traces", url.Values{
			"service": {service}, "tag": {spans.KeyRunID + ":" + run}, "raw": {"true"}, "limit": {strconv.Itoa(limit)},
			"start": {strconv.FormatInt(w.first, 10)}, "end": {strconv.FormatInt(w.last, 10)},
		})
		if err != nil {
			return err
		}
		known, size := len(found), 0
		for _, trace := range traces {
			found[trace.TraceID] = true
			size += len(trace.Spans)
		}
		switch {
		case len(traces) < limit:
		case size < lightAnswer, len(found)-known < limit/2, w.first == w.last:
			// No split of the window parts traces that run side by side, as those of many ranks do.
			todo, limit = append(todo, w), 2*limit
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
		for _, span := range trace.Spans {
			if span.StartTime <= w.last {
				newest = max(newest, span.StartTime)
			}
		}
		cut = min(cut, newest)
	}
	return cut
}
