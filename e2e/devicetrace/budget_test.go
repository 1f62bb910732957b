package devicetrace_test

import (
	"path/filepath"
	"testing"

	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

func TestStepsWithDeviceTimeKeepToTheBudget(t *testing.T) {
	t.Parallel()
	const steps = 4000
	program := testkit.Compile(t, "../bursts/testdata/trouble.c", "-I"+filepath.Join(testkit.Prefix(t), "include"))
	collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	testkit.Command(t, program, "even", "4000").To(collector).
		Env("LD_PRELOAD="+double(t), "AMD_TOOL="+testkit.Library(t), "AMD_LEDGER=ledger").MustRun()
	all := collector.Spans()
	testkit.CheckRules(t, all, testkit.Rules{})
	testkit.CheckBudget(t, all, 1000)
	totals := all.Totals()
	expect.Equal(t, "kernels and the device's copies", []testkit.Total{totals["kernel"], totals["device_copy"]},
		[]testkit.Total{{Count: steps}, {Count: 2 * steps, Bytes: 2 * steps * 16}})
}
