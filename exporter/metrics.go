package exporter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/instrumentation"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/omptel/omptel/awake"
	"github.com/omptel/omptel/config"
	"github.com/omptel/omptel/spans"
)

// Metrics sends readings in order, on goroutines and a connection that spans do not use. It keeps
// nothing on disk: while one reading is retried the caller goes on adding up, so an outage costs
// only resolution. Its methods belong to the Exporter's goroutine.
type Metrics struct {
	exporter *Exporter
	// client connects when it is first needed, which is not while the program starts.
	client func() *client
	// sent is closed when the latest reading has been dealt with.
	sent chan struct{}
	// exiting ends with Finishing, and running with Close.
	exiting, running context.Context
	hurry, stop      context.CancelFunc

	mutex sync.Mutex
	// waitingSince is when the request in hand was made; at exit, first made.
	waitingSince time.Time
	fault        string

	// These belong to the reading that is being sent.
	toldFailure, toldRefusal, unwanted, abandoned bool
}

// Metrics returns a sender with this exporter's resource. The options must have metrics.
func (e *Exporter) Metrics() *Metrics {
	m := &Metrics{exporter: e, sent: make(chan struct{})}
	close(m.sent)
	m.client = sync.OnceValue(func() *client { return newClient(e.options.Metrics.Collector, true) })
	m.running, m.stop = context.WithCancel(context.Background())
	m.exiting, m.hurry = context.WithCancel(m.running)
	return m
}

// Idle reports that no reading waits.
func (m *Metrics) Idle() bool {
	select {
	case <-m.sent:
		return true
	default:
		return false
	}
}

// Send queues the requests of one reading.
func (m *Metrics) Send(requests iter.Seq[[]metricdata.Metrics]) {
	if m.Idle() {
		m.note(awake.Now(), "")
	}
	attributes, before, sent := m.exporter.identity.resource, m.sent, make(chan struct{})
	m.sent = sent
	go func() {
		defer close(sent)
		<-before
		scope := instrumentation.Scope{Name: spans.ScopeName, Version: m.exporter.options.Version}
		whose := sdkResource(attributes)
		for metrics := range requests {
			if m.unwanted || m.abandoned {
				return
			}
			m.deliver(&metricdata.ResourceMetrics{Resource: whose, ScopeMetrics: []metricdata.ScopeMetrics{{Scope: scope, Metrics: metrics}}})
		}
	}()
}

func sdkResource(attributes []spans.Attribute) *resource.Resource {
	list := make([]attribute.KeyValue, len(attributes))
	for i, a := range attributes {
		if list[i] = attribute.String(a.Key, a.Text); a.Type == spans.IntValue {
			list[i] = attribute.Int64(a.Key, int64(a.Bits))
		}
	}
	return resource.NewSchemaless(list...)
}

func (m *Metrics) note(waitingSince time.Time, fault string) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.waitingSince, m.fault = cmp.Or(waitingSince, m.waitingSince), fault
}

func (m *Metrics) deliver(metrics *metricdata.ResourceMetrics) {
	var atExit bool
	var cause string
	for failures := 1; m.running.Err() == nil; failures++ {
		if !atExit {
			m.note(awake.Now(), cause)
			if atExit = m.exiting.Err() != nil; atExit {
				failures = 1
			}
		}
		result := m.client().upload(m.running, request{metrics: metrics})
		if result.verdict == accepted || result.verdict == refused {
			m.note(awake.Now(), "")
			m.tellRefusal(result)
			return
		}
		cause = result.cause
		m.note(time.Time{}, cause)
		if atExit && result.verdict == unreachable {
			break
		}
		wake := m.running
		if !atExit {
			wake = m.exiting
			m.tellFailure(cause)
		}
		select {
		case <-wake.Done():
			m.note(awake.Now(), cause)
		case <-time.After(max(backoff(failures), result.pause)):
		}
	}
	m.abandoned = true
}

func (m *Metrics) say(format, cause string) {
	options := &m.exporter.options
	options.Notify(fmt.Sprintf(format, options.Metrics.Collector.Endpoint, cause))
}

func (m *Metrics) tellFailure(cause string) {
	if !m.toldFailure && m.exiting.Err() == nil && m.exporter.options.Speaks() {
		m.toldFailure = true
		m.say("cannot send metrics to %s (%s): omptel keeps counting, and will try again", cause)
	}
}

func (m *Metrics) tellRefusal(result outcome) {
	switch {
	case result.unsupported:
		if m.unwanted = true; m.exporter.options.Speaks() {
			m.say("%s takes no metrics (%s), so none are sent", result.cause)
		}
	case !m.toldRefusal && (result.verdict == refused || result.rejected > 0):
		m.toldRefusal = true
		m.say("metrics were lost: refused by %s (%s)", result.cause)
	}
}

// Finishing ends any backoff. From now on a receiver that cannot be reached is not tried again.
func (m *Metrics) Finishing() {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.fault != "" && m.fault != noAnswer {
		m.waitingSince = awake.Now() // it answers at once or not at all, and may be back
	}
	m.hurry()
}

// Close waits for the readings until the deadline, on the clock of package awake. A receiver that
// is down must not hold up the program's exit, so no one request gets more than a fifth of the
// exit timeout.
func (m *Metrics) Close(deadline time.Time) {
	defer m.stop()
	for {
		idle := m.Idle()
		m.mutex.Lock()
		giveUp, fault := m.waitingSince.Add(m.exporter.options.ExitTimeout/5), m.fault
		m.mutex.Unlock()
		left := min(giveUp.Sub(awake.Now()), deadline.Sub(awake.Now()))
		switch {
		case idle && !m.abandoned:
			return
		case idle || left <= 0:
			m.say("the last metrics were lost: not sent to %s (%s)", cmp.Or(fault, noAnswer))
			return
		}
		select {
		case <-m.sent:
		case <-time.After(left):
		}
	}
}

// TryMetrics is Try for a request of no metrics.
func TryMetrics(ctx context.Context, collector *config.Collector) error {
	client := newClient(collector, true)
	defer client.close()
	if result := client.upload(ctx, request{metrics: &metricdata.ResourceMetrics{}}); result.verdict != accepted {
		return errors.New(result.cause)
	}
	return nil
}
