package packaging

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/omptel/omptel/testkit"
)

func composeConfig(t *testing.T, stack string) *testkit.Cmd {
	t.Helper()
	file := filepath.Join(testkit.Root(t), "deploy", stack, "compose.yaml")
	return testkit.Command(t, fromConda(t, "OMPTEL_TEST_COMPOSE"), "--file", file, "config", "--format", "json")
}

// publishedPorts returns the address of each port that a stack opens on the host.
func publishedPorts(t *testing.T, stack string, env ...string) map[string]string {
	t.Helper()
	result := composeConfig(t, stack).Env("BACKEND_ENDPOINT=http://jaeger:4317").Env(env...).MustRun()
	if result.Stderr != "" {
		t.Errorf("docker-compose warns: %s", result.Stderr)
	}
	var config struct {
		Services map[string]struct {
			Ports []struct {
				Address   string `json:"host_ip"`
				Published string
			}
			Volumes []struct{ Type, Source string }
		}
	}
	testkit.Must(t, json.Unmarshal([]byte(result.Stdout), &config))

	ports := map[string]string{}
	for _, service := range config.Services {
		for _, port := range service.Ports {
			ports[port.Published] = port.Address
		}
		for _, volume := range service.Volumes {
			if _, err := os.Stat(volume.Source); volume.Type == "bind" && err != nil {
				t.Errorf("a mounted file is missing: %v", err)
			}
		}
	}
	return ports
}

func TestComposePortsAreOnLoopbackUnlessAsked(t *testing.T) {
	const loopback, cluster = "127.0.0.1", "10.0.0.5"
	for stack, other := range map[string]string{"jaeger": "16686", "tempo": "3000", "gateway": "8888"} {
		t.Run(stack, func(t *testing.T) {
			want := map[string]string{"4317": loopback, "4318": loopback, other: loopback}
			if diff := cmp.Diff(want, publishedPorts(t, stack)); diff != "" {
				t.Errorf("by default (-want +got):\n%s", diff)
			}
			want = map[string]string{"4317": cluster, "4318": cluster, other: loopback}
			if diff := cmp.Diff(want, publishedPorts(t, stack, "OTLP_ADDRESS="+cluster)); diff != "" {
				t.Errorf("with OTLP_ADDRESS (-want +got):\n%s", diff)
			}
		})
	}
}

func TestGatewayAsksForItsBackend(t *testing.T) {
	result := composeConfig(t, "gateway").Run()
	if result.ExitCode == 0 || !strings.Contains(result.Stderr, "BACKEND_ENDPOINT") {
		t.Errorf("without a back end: %v", result)
	}
}
