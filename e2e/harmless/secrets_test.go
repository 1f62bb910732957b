package harmless_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/testkit"
)

const (
	endpointVariable = "OTEL_EXPORTER_OTLP_ENDPOINT"
	overHTTP         = "OTEL_EXPORTER_OTLP_PROTOCOL=" + testkit.HTTPProtobuf
)

// The settings are the rank's own, so the launcher cannot hand them to the spawned rank.
func TestASpawnedRankGetsItsSecretsOffTheCommandLine(t *testing.T) {
	t.Parallel()
	for _, mpi := range []testkit.MPI{testkit.OpenMPI4, testkit.MPICH5} {
		t.Run(mpi.Name, func(t *testing.T) {
			t.Parallel()
			collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
			server := collector.Address(testkit.HTTPProtobuf)
			program := mpi.Compile(t, "testdata/spawner.c", mpi.Compile(t, "testdata/spawn_printer.c", "-shared", "-fPIC"))
			result := mpi.Launch(t, 1, "env", overHTTP, endpointVariable+"=http://user:hush@"+server, "OTEL_EXPORTER_OTLP_HEADERS=key=hush",
				"OTEL_EXPORTER_JAEGER_PASSWORD=hush", testkit.Omptel(t), "run", "--", program,
			).Env("MPIR_CVAR_CH4_NETMOD=ofi").MustRun()

			if !strings.Contains(result.Stdout, endpointVariable+"=http://"+server) || strings.Contains(result.Stdout, "hush") {
				t.Errorf("the command line is:\n%s", result.Stdout)
			}
			if processes := collector.Spans().Role(spans.RoleProcess); len(processes) != 2 || len(result.Notices()) > 0 {
				t.Errorf("%d of 2 processes arrived: %v", len(processes), result)
			}
			for _, request := range collector.Requests() {
				if request.Header.Get("Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte("user:hush")) || request.Header.Get("key") != "hush" {
					t.Errorf("a request has the headers %v", request.Header)
				}
			}
		})
	}
}

// There the path of the secrets leads to nothing, or to another file.
func TestASpawnedRankOnAnotherHostFallsBackOnTheLauncher(t *testing.T) {
	t.Parallel()
	const public = "https://collector.invalid:4318/otlp"
	for launchers, want := range map[string]string{
		"https://user:hush@collector.invalid:4318/otlp": "https://user:hush@collector.invalid:4318/otlp",
		"https://user:hush@elsewhere.invalid":           public,
		"":                                              public,
	} {
		result := testkit.Command(t, testkit.Omptel(t), "run", "--", "printenv", endpointVariable, "_OMPTEL_HANDED_DOWN").
			Env(endpointVariable+"="+launchers, "_OMPTEL_HANDED_DOWN=/proc/self/fd/0 "+endpointVariable+"="+public, "OTEL_SDK_DISABLED=true").Run()
		if result.Stdout != want+"\n" || strings.Contains(result.Stderr, "without its password") != (want == public) {
			t.Errorf("with %q from the launcher, got %v", launchers, result)
		}
	}
}
