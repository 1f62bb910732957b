package backends

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

func TestComposeFilesForMetrics(t *testing.T) {
	compose := os.Getenv("OMPTEL_TEST_COMPOSE")
	if compose == "" {
		testkit.Missing(t, `OMPTEL_TEST_COMPOSE is not set; eval "$(scripts/conda-tools)" sets it`)
	}
	resolve := func(stack string, env ...string) string {
		file := filepath.Join(testkit.Root(t), "deploy", stack, "compose.yaml")
		return testkit.Command(t, compose, "--file", file, "config").Env("BACKEND_ENDPOINT=http://jaeger:4317").Env(env...).MustRun().Stdout
	}
	const argument = "- /etc/gateway/metrics.yaml"
	expect.Contains(t, resolve("gateway", "PROMETHEUS_ENDPOINT=http://prometheus:9090"), argument)
	expect.Equal(t, "metrics without a Prometheus", strings.Contains(resolve("gateway"), argument), false)
	stack := resolve("prometheus")
	expect.Equal(t, "ports on loopback", strings.Count(stack, "host_ip: 127.0.0.1"), strings.Count(stack, "published:"))
}
