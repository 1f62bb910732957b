package jaeger

// This file asks Jaeger's two APIs the same two questions.

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/omptel/omptel/spans"
)

// api is a way to search one Jaeger.
type api interface {
	services() ([]string, error)
	traces(query) ([]foundTrace, error)
}

// query asks for up to limit traces that have a span with these tags in the window.
type query struct {
	service string
	tags    map[string]string
	window
	limit int
}

type foundTrace struct {
	id string
	// starts holds the start of each span, in microseconds.
	starts []int64
	// ofRun is false if the server did not heed the run's id.
	ofRun bool
}

// chooseAPI also returns the services. Jaeger has the UI's API up to 2.20, and version 3 of its
// API can search by attribute from 2.19 on. So a server that lacks the first can use the second.
func (c *Client) chooseAPI() (chosen api, services []string, err error) {
	for _, chosen = range []api{uiAPI{c}, v3API{c}} {
		services, err = chosen.services()
		status, answered := errors.AsType[statusError](err)
		switch {
		case err == nil:
			return chosen, services, nil
		case answered && status.code != http.StatusNotFound && status.code != http.StatusGone:
			return nil, nil, err
		case !answered && !errors.Is(err, errNotJaeger):
			return nil, nil, fmt.Errorf("%w; %s", err, advice)
		}
	}
	return nil, nil, fmt.Errorf("%w; %s", err, advice)
}

// uiAPI is the one that Jaeger's web page used.
type uiAPI struct{ *Client }

func list[T any](c *Client, path string, query url.Values) ([]T, error) {
	var answer struct {
		Data   []T
		Total  *int // always there
		Errors []struct{ Msg string }
	}
	switch err := c.getJSON(path, query, &answer, nil); {
	case err != nil:
		return nil, err
	case len(answer.Errors) > 0:
		return nil, partialError(answer.Errors[0].Msg)
	case answer.Total == nil:
		return nil, errNotJaeger
	}
	return answer.Data, nil
}

func partialError(message string) error {
	return fmt.Errorf("the answer is partial: Jaeger says %.200q", message)
}

func (a uiAPI) services() ([]string, error) { return list[string](a.Client, "api/services", nil) }

func (a uiAPI) traces(q query) ([]foundTrace, error) {
	var tags []string
	for key, value := range q.tags {
		tags = append(tags, key+":"+value)
	}
	answer, err := list[struct {
		TraceID string
		Spans   []struct{ StartTime int64 }
	}](a.Client, "api/traces", url.Values{
		"service": {q.service}, "tag": tags, "raw": {"true"}, "limit": {strconv.Itoa(q.limit)},
		"start": {strconv.FormatInt(q.first, 10)}, "end": {strconv.FormatInt(q.last, 10)},
	})
	traces := make([]foundTrace, len(answer))
	for i, trace := range answer {
		traces[i] = foundTrace{id: trace.TraceID, ofRun: true}
		for _, span := range trace.Spans {
			traces[i].starts = append(traces[i].starts, span.StartTime)
		}
	}
	return traces, err
}

// v3API is Jaeger's stable one.
type v3API struct{ *Client }

func (a v3API) services() ([]string, error) {
	var answer struct{ Services []string }
	err := a.getJSON("api/v3/services", nil, &answer, nil)
	if err == nil && answer.Services == nil {
		err = errNotJaeger
	}
	return answer.Services, err
}

// v3Answer is the part of OTLP JSON that a search needs. An answer may hold several.
type v3Answer struct {
	Error  *struct{ Message string }
	Result struct {
		ResourceSpans []struct {
			Resource   struct{ Attributes []v3Attribute }
			ScopeSpans []struct {
				Spans []struct {
					TraceID           string
					StartTimeUnixNano json.Number
				}
			}
		}
	}
}

type v3Attribute struct {
	Key   string
	Value struct{ StringValue string }
}

func (a v3API) traces(q query) ([]foundTrace, error) {
	wanted := v3Attribute{Key: spans.KeyRunID}
	wanted.Value.StringValue = q.tags[spans.KeyRunID]
	var traces []foundTrace
	var answer v3Answer
	index := map[string]int{}
	err := a.getJSON("api/v3/traces", q.v3Parameters(), &answer, func() error {
		if answer.Error != nil {
			return partialError(answer.Error.Message)
		}
		for _, resource := range answer.Result.ResourceSpans {
			ofRun := slices.Contains(resource.Resource.Attributes, wanted)
			for _, scope := range resource.ScopeSpans {
				for _, span := range scope.Spans {
					if _, known := index[span.TraceID]; !known {
						index[span.TraceID], traces = len(traces), append(traces, foundTrace{id: span.TraceID})
					}
					start, _ := span.StartTimeUnixNano.Int64() // a time of 0 is left out
					trace := &traces[index[span.TraceID]]
					trace.starts, trace.ofRun = append(trace.starts, start/int64(time.Microsecond)), trace.ofRun || ofRun
				}
			}
		}
		answer = v3Answer{}
		return nil
	})
	// A 404 of Jaeger's own, which has a message, says that no trace matches.
	if status, ok := errors.AsType[statusError](err); ok && status.code == http.StatusNotFound && status.message != "" {
		return nil, nil
	}
	return traces, err
}

// v3Parameters gives each value under its new name and its deprecated one. A server ignores the other.
func (q query) v3Parameters() url.Values {
	attributes, _ := json.Marshal(q.tags) // strings always encode
	first := time.UnixMicro(q.first).UTC().Format(time.RFC3339Nano)
	// The window includes all of its last microsecond, so its ends are never equal, which Jaeger refuses.
	last := time.UnixMicro(q.last + 1).Add(-time.Nanosecond).UTC().Format(time.RFC3339Nano)
	limit := strconv.Itoa(q.limit)
	return url.Values{
		"query.attributes":  {string(attributes)},
		"query.serviceName": {q.service}, "query.service_name": {q.service},
		"query.startTimeMin": {first}, "query.start_time_min": {first},
		"query.startTimeMax": {last}, "query.start_time_max": {last},
		"query.searchDepth": {limit}, "query.num_traces": {limit},
		"query.rawTraces": {"true"}, "query.raw_traces": {"true"},
	}
}
