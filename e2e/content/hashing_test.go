package content_test

import (
	"testing"

	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

// counts gives the copies that were hashed, those that were not, and the round trips.
func counts(t *testing.T, program string, args ...string) [3]int64 {
	t.Helper()
	collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	result := testkit.Command(t, program, args...).Traced().To(collector).Env("OMPTEL_CONTENT=on").MustRun()
	expect.Equal(t, "stderr", result.Stderr, "")
	process := collector.Spans().Role("process").Only(t).Attributes
	return [...]int64{process.Int("omptel.content.hashed"), process.Int("omptel.content.unhashed"), process.Int("omptel.waste.round_trip.count")}
}

func TestHashingBehindARuntimeLikeAGPUs(t *testing.T) {
	t.Parallel()
	program := testkit.Build{Compiler: "gcc", Source: "testdata/gpu.c", Flags: []string{"-std=gnu11", "-O1"}}.Compile(t)
	for scenario, want := range map[string][3]int64{"delayed": {6, 0, 1}, "legacy": {6, 0, 1}, "bad": {0, 55, 0}, "peer": {0, 0, 0}} {
		expect.Equal(t, scenario, counts(t, program, scenario), want)
	}
}

func TestCopiesThatMayNotHaveArrivedAreOnlyCounted(t *testing.T) {
	t.Parallel()
	expect.Equal(t, "counts", counts(t, testkit.Compile(t, "testdata/late.c")), [3]int64{1, 2, 0})
}
