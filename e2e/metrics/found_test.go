package metrics

import (
	"strconv"
	"testing"

	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

func TestEachFoundStepIsInTheMetricOnce(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		steps       int
		pause, rate string
	}{
		"no traces for steps":       {2000, "100", "0"},
		"traces for the later ones": {2000, "100", "1000"},
		"tiny steps":                {30_000, "0", "1000"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := receive(t)
			testkit.Command(t, testkit.Compile(t, "testdata/unmarked.c"), strconv.Itoa(c.steps), c.pause).Traced().Env(r.Env(testkit.GRPC)...).
				Env("OTEL_METRICS_EXPORTER=otlp", "OTEL_METRIC_EXPORT_INTERVAL=50", "OMPTEL_SPAN_RATE="+c.rate).MustRun()
			expect.Equal(t, "steps", total(r.Points(), "omptel.step.duration"), int64(c.steps))
		})
	}
}
