package backends

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

func TestStatusListsTheUsersRunsInJaeger(t *testing.T) {
	t.Parallel()
	jaeger, mpi := newJaeger(t).start(), testkit.OpenMPI4
	endpoint := "OTEL_EXPORTER_OTLP_ENDPOINT=" + jaeger.grpc
	traceJacobi(t, 3, endpoint, "OMPTEL_RUN_ID=short")
	traceJacobi(t, 3, endpoint, "OMPTEL_RUN_ID=foreign", "OTEL_RESOURCE_ATTRIBUTES=process.owner=somebody")
	job := mpi.Run(t, 2, mpi.Compile(t, "../status/testdata/troubled.c")).Env(endpoint, "OMPTEL_RUN_ID=long").Start()
	status := func(args ...string) *testkit.Cmd {
		return testkit.Command(t, testkit.Omptel(t), append([]string{"status", "--jaeger", jaeger.web}, args...)...)
	}

	watch := status("--watch").Start()
	watch.WaitForOutput("steps a second")
	testkit.Must(t, os.WriteFile(filepath.Join(job.Dir, "stuck"), nil, 0o600))
	watch.WaitForOutput("deadlock")
	list := status().MustRun().Stdout
	if !strings.HasPrefix(list, "stalled  troubled on 2 ranks, run long\n") || !strings.Contains(list, "ended    jacobi, run short\n") ||
		strings.Contains(list, "foreign") {
		t.Errorf("want this user's two runs, the newest first:\n%s", list)
	}
	expect.Contains(t, status("--run", "foreign").MustRun().Stdout, "ended    jacobi, run foreign\n")
}
