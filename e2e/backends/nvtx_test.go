package backends

import (
	"path/filepath"
	"testing"

	"github.com/omptel/omptel/testkit"
)

func TestJaegerShowsRegionsUnderNVTXRanges(t *testing.T) {
	program := testkit.Compile(t, "../annotations/testdata/nvtx.c", "-isystem", testkit.NVTX(t, "13")+"/include/nvtx3")
	jaeger := newJaeger(t).start()
	file := filepath.Join(t.TempDir(), "nvtx.jsonl")
	testkit.Command(t, testkit.Omptel(t), "run", "--endpoint", jaeger.grpc, "--file", file, "--", program).
		Env("OMPTEL_EXIT_TIMEOUT=60s").MustRun()

	counts := outline(checkStored(t, jaeger, testkit.ReadFiles(t, file)))
	for _, path := range []string{"nvtx > solve > target nvtx.c:", "nvtx > solve > halo > target nvtx.c:", "nvtx > thread > target nvtx.c:"} {
		if counts[path] != 1 {
			t.Errorf("%q occurs %d times, want once, in %v", path, counts[path], counts)
		}
	}
}
