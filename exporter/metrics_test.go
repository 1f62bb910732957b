package exporter

import (
	"os"
	"slices"
	"testing"
	"time"

	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/omptel/omptel/awake"
	"github.com/omptel/omptel/config"
	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

// The request has had a fifth of the timeout already, so the test would not end if it got more.
func TestMetricsThatHangGetAFifthOfTheExitTimeout(t *testing.T) {
	const timeout = 100 * time.Hour
	receiver := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	receiver.SetHook(testkit.Hang)
	r := start(t, config.Config{File: os.DevNull, ExitTimeout: timeout, Metrics: &config.Metrics{Collector: collectorAt(receiver, testkit.GRPC)}})
	m := r.Metrics()
	m.Send(slices.Values([][]metricdata.Metrics{{{Name: "any", Data: metricdata.Gauge[int64]{}}}}))
	testkit.Eventually(t, "the request", func() bool { return len(receiver.Requests()) > 0 })
	m.note(awake.Now().Add(-timeout/5), "")
	m.Close(awake.Now().Add(timeout))
	expect.Contains(t, r.finish(), "the last metrics were lost", noAnswer)
}
