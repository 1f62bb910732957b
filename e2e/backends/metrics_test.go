package backends

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/omptel/omptel/testkit"
)

// siteSettings are the module file's, with time for a busy machine.
func siteSettings(t *testing.T) []string {
	defaults, err := os.ReadFile(filepath.Join(testkit.Root(t), "packaging/defaults.env"))
	testkit.Must(t, err)
	return append(regexp.MustCompile(`(?m)^\w+=.*`).FindAllString(string(defaults), -1), "OMPTEL_EXIT_TIMEOUT=100s")
}

func TestJobReachesPrometheusAndJaeger(t *testing.T) {
	const ranks, steps, rowBytes, run = 2, 700, 256 * 8, "the-run" // enough steps to be folded
	jaeger := newJaeger(t).start()
	prometheus, _ := startPrometheus(t, "config.yaml", "evaluation_interval: 2m", "evaluation_interval: 1s")
	archive, _ := startPrometheus(t, "archive.yaml", "2m", "2s", "1m", "2s", "prometheus:9090", strings.TrimPrefix(prometheus.web, "http://"))
	gateway := newGateway(t, jaeger.grpc)
	gateway.env = append(gateway.env, "PROMETHEUS_ENDPOINT="+prometheus.web)
	gateway.flags = []string{"--config", filepath.Join(testkit.Root(t), "deploy/gateway/metrics.yaml")}
	gateway.start()

	mpi := testkit.OpenMPI4
	program := mpi.CompileOffload(t, filepath.Join(testkit.Root(t), "examples/mpi-jacobi/mpi-jacobi.c"))
	for id, env := range map[string][]string{
		run:     nil,
		"delta": {"OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE=delta", "OTEL_TRACES_EXPORTER=none"},
		"other": {"OTEL_EXPORTER_OTLP_METRICS_DEFAULT_HISTOGRAM_AGGREGATION=explicit_bucket_histogram", "OTEL_TRACES_EXPORTER=none"},
	} {
		const noSlowRank = "9"
		result := mpi.Run(t, ranks, program, fmt.Sprint(steps), noSlowRank).Env(siteSettings(t)...).Env(env...).
			Env("OTEL_EXPORTER_OTLP_ENDPOINT="+gateway.grpc, "OTEL_METRIC_EXPORT_INTERVAL=500", "OMPTEL_RUN_ID="+id, "OMP_NUM_THREADS=1",
				"OTEL_RESOURCE_ATTRIBUTES=hpc.job.id=77").MustRun()
		if len(result.Notices()) > 0 {
			t.Errorf("the run had trouble: %v", result)
		}
		for query, want := range map[string]float64{
			`run:omptel_processes:count{RUN, hpc_job_id="77", process_owner!=""}`:                             ranks,
			`histogram_count(omptel_step_duration_seconds{RUN})`:                                              ranks * steps,
			`site:omp_operations:sum{RUN, omp_operation="target"}`:                                            ranks * steps,
			`site:omp_operations:sum{RUN, omp_operation="target_update"}`:                                     ranks * steps * 4,
			`site:omp_operation_io_bytes:sum{RUN, omp_operation="transfer_from_device", omp_variable=~"u.*"}`: ranks * steps * 2 * rowBytes,
			`site:mpi_operations:sum{RUN, mpi_operation="MPI_Allreduce"}`:                                     ranks * steps,
			`site:mpi_operation_io_bytes:sum{RUN, mpi_operation="MPI_Isend"}`:                                 2 * (ranks - 1) * steps * rowBytes,
			`omp_device_memory_usage_bytes{RUN}`:                                                              0,
			`omptel_lost_total{RUN}`:                                                                          0,
		} {
			query = "sum(" + strings.Replace(query, "RUN", `omptel_run_id="`+id+`"`, 1) + ")"
			for giveUp := time.Now().Add(testkit.Patience); !slices.Equal(values(prometheus, query), []float64{want}); time.Sleep(100 * time.Millisecond) {
				if time.Now().After(giveUp) {
					t.Fatalf("%s is %v, want %v", query, values(prometheus, query), want)
				}
			}
		}
	}
	checkDashboard(t, prometheus, archive, jaeger, run)
	if log := gateway.process.Stderr(); strings.Contains(log, "Dropping data") {
		t.Errorf("Prometheus refused some:\n%s", log)
	}
}

func checkDashboard(t *testing.T, prometheus, archive, jaeger *server, run string) {
	var board struct {
		Templating struct {
			List []struct{ Name, Type, Query string }
		}
		Links  []struct{ URL string }
		Panels []struct {
			Targets []struct {
				Expr     string
				Exemplar bool
			}
		}
	}
	testkit.Must(t, json.Unmarshal([]byte(readDeployed(t, "prometheus/dashboard.json")), &board))
	const service = "mpi-jacobi"
	fill := strings.NewReplacer("$run", run, "$__range", "6h", "${run:percentencode}", run, "${service:percentencode}", service).Replace

	for _, variable := range board.Templating.List {
		if variable.Type == "query" {
			parts := regexp.MustCompile(`^label_values\((.*), (\w+)\)$`).FindStringSubmatch(fill(variable.Query))
			choices := ask[[]string](prometheus, "label/"+parts[2]+"/values", url.Values{"match[]": {parts[1]}})
			if want := fill("${" + variable.Name + ":percentencode}"); !slices.Contains(choices, want) {
				t.Errorf("the choices for %s are %q, without %q", variable.Name, choices, want)
			}
		}
	}
	var exemplars int
	for _, panel := range board.Panels {
		for _, target := range panel.Targets {
			testkit.Eventually(t, "data from "+target.Expr, func() bool { return len(values(prometheus, fill(target.Expr))) > 0 })
			if target.Exemplar {
				exemplars++
				checkExemplar(t, prometheus, jaeger, fill(target.Expr))
			} else {
				testkit.Eventually(t, "archived data from "+target.Expr, func() bool { return len(values(archive, fill(target.Expr))) > 0 })
			}
		}
	}
	if exemplars == 0 || len(board.Links) == 0 {
		t.Error("the dashboard does not lead to traces")
	}
	for _, link := range board.Links {
		search := strings.Replace(fill(link.URL), "${jaeger}/search", "/api/traces", 1)
		search = strings.Replace(search, "limit=200", "limit=1", 1)
		testkit.Eventually(t, "a trace from "+search, func() bool { return strings.Contains(string(jaeger.get(search)), `"traceID"`) })
	}
}

func checkExemplar(t *testing.T, prometheus, jaeger *server, query string) {
	found := ask[[]struct {
		Exemplars []struct{ Labels map[string]string }
	}](prometheus, "query_exemplars", url.Values{"query": {query}})
	if len(found) == 0 {
		t.Fatalf("%s has no exemplar", query)
	}
	ids := found[0].Exemplars[len(found[0].Exemplars)-1].Labels
	testkit.Eventually(t, fmt.Sprint("Jaeger to have ", ids), func() bool {
		return strings.Contains(string(jaeger.get("/api/traces/"+ids["trace_id"])), `"spanID":"`+ids["span_id"]+`","`)
	})
}
