package cupti_test

import (
	"path/filepath"
	"testing"

	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

func TestStepsWithDeviceTimeKeepToTheBudget(t *testing.T) {
	t.Parallel()
	program := testkit.Compile(t, "../bursts/testdata/trouble.c", "-I"+filepath.Join(testkit.Prefix(t), "include"))
	ended := newRig(t, "13", "13").trace(t, program, "even 4000")
	testkit.CheckBudget(t, ended.spans, 1000)
	ended.checkSums(t)
	expect.Equal(t, "kernels", ended.spans.Totals()["kernel"].Count, 4000)
}
