package backends

import (
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/omptel/omptel/testkit"
)

func readDeployed(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(testkit.Root(t), "deploy", name))
	testkit.Must(t, err)
	return string(text)
}

// startPrometheus has the flags and a configuration of deploy/prometheus, with these strings replaced
// in the latter. It also returns the folder of its data.
func startPrometheus(t *testing.T, name string, replacements ...string) (*server, string) {
	t.Helper()
	dir := t.TempDir()
	config, data := filepath.Join(dir, "config.yaml"), filepath.Join(dir, "data")
	testkit.Must(t, os.WriteFile(config, []byte(strings.NewReplacer(replacements...).Replace(readDeployed(t, "prometheus/"+name))), 0o600))
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "rules.yaml"), []byte(readDeployed(t, "prometheus/rules.yaml")), 0o600))
	s := newServer(t, "OMPTEL_TEST_PROMETHEUS", config)
	flags := regexp.MustCompile(`--(web\.|enable-feature)\S+`).FindAllString(readDeployed(t, "prometheus/compose.yaml"), -1)
	flags = append(flags, "--config.file="+config, "--storage.tsdb.path="+data, "--web.listen-address="+strings.TrimPrefix(s.web, "http://"))
	s.process = testkit.Command(t, s.binary, flags...).Start()
	s.waitForLog("Server is ready to receive web requests")
	return s, data
}

// ask returns the data of an answer from Prometheus's API, which must come without a warning.
func ask[T any](prometheus *server, path string, parameters url.Values) T {
	t := prometheus.t
	t.Helper()
	var answer struct {
		Data     T
		Warnings []string
	}
	testkit.Must(t, json.Unmarshal(prometheus.get("/api/v1/"+path+"?"+parameters.Encode()), &answer))
	if len(answer.Warnings) > 0 {
		t.Errorf("%v: %q", parameters, answer.Warnings)
	}
	return answer.Data
}

// values leaves out NaN, which a dashboard would show as no data.
func values(prometheus *server, query string) (numbers []float64) {
	prometheus.t.Helper()
	for _, sample := range ask[struct{ Result []struct{ Value [2]any } }](prometheus, "query", url.Values{"query": {query}}).Result {
		if text, _ := sample.Value[1].(string); text != "NaN" {
			number, err := strconv.ParseFloat(text, 64)
			testkit.Must(prometheus.t, err)
			numbers = append(numbers, number)
		}
	}
	return numbers
}

func TestRulesAndAlerts(t *testing.T) {
	promtool := os.Getenv("OMPTEL_TEST_PROMTOOL")
	if promtool == "" {
		testkit.Missing(t, "OMPTEL_TEST_PROMTOOL is not set: run `make test-backends`")
	}
	root := testkit.Root(t)
	testkit.Command(t, promtool, "check", "config", "--lint=all", "--lint-fatal",
		filepath.Join(root, "deploy/prometheus/config.yaml"), filepath.Join(root, "deploy/prometheus/archive.yaml")).MustRun()
	testkit.Command(t, promtool, "test", "rules", filepath.Join(root, "e2e/backends/testdata/alerts.yaml")).MustRun()
}

func TestDashboardIsWhatItsCodeBuilds(t *testing.T) {
	built := testkit.Command(t, testkit.Need(t, "go"), "run", ".").In(filepath.Join(testkit.Root(t), "tools/dashboard")).MustRun()
	if built.Stdout != readDeployed(t, "prometheus/dashboard.json") {
		t.Error("run: go run -C tools/dashboard . >deploy/prometheus/dashboard.json")
	}
}
