// Command dashboard prints deploy/prometheus/dashboard.json. It is not a public API.
//
//	go run -C tools/dashboard . >deploy/prometheus/dashboard.json
package main

import (
	"encoding/json"
	"log"
	"os"

	"github.com/grafana/grafana-foundation-sdk/go/cog"
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/table"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
)

const (
	ofRun  = `{omptel_run_id="$run"}`
	byRun  = "by (omptel_run_id, job, hpc_job_id, process_owner)"
	site   = "code_file_path, code_line_number, omptel_code_module, omptel_code_offset, otel_metric_overflow"
	search = "${jaeger}/search?service=${service:percentencode}&start=1&limit=200&tags=%7B%22omptel.run.id%22%3A%22${run:percentencode}%22"
)

var source = common.DataSourceRef{Type: new("prometheus"), Uid: new("${datasource}")}

func main() {
	// The first schema is the one that Grafana 12 provisions from a file.
	board := dashboard.NewDashboardBuilder("omptel").Uid("omptel").Time("now-6h", "now").Tooltip(dashboard.DashboardCursorSyncCrosshair).
		WithVariable(dashboard.NewDatasourceVariableBuilder("datasource").Label("Prometheus").Type("prometheus")).
		WithVariable(labelVariable("run", "label_values(run:omptel_processes:count, omptel_run_id)").Label("Run")).
		WithVariable(labelVariable("service", "label_values(run:omptel_processes:count"+ofRun+", omptel_run_service)").Label("Program")).
		WithVariable(dashboard.NewTextBoxVariableBuilder("jaeger").Label("Jaeger").DefaultValue(dashboard.StringOrMap{String: new("http://localhost:16686")})).
		Link(link("The run's traces", search+"%7D").TargetBlank(true)).
		Link(link("Its table of contents", search+"%2C%22omptel.role%22%3A%22contents%22%7D").TargetBlank(true))
	addCluster(board)
	addRun(board)
	built, err := board.Build()
	if err != nil {
		log.Fatal(err)
	}
	out := json.NewEncoder(os.Stdout)
	out.SetIndent("", " ")
	if err := out.Encode(built); err != nil {
		log.Fatal(err)
	}
}

func addCluster(board *dashboard.DashboardBuilder) {
	choose := link("Show this run", "/d/omptel?var-run=${__data.fields.omptel_run_id:percentencode}&${jaeger:queryparam}&${datasource:queryparam}&${__url_time_range}")
	board.WithRow(dashboard.NewRowBuilder("Jobs on the cluster")).
		WithPanel(list("Runs",
			column{"Processes", "none", "max " + byRun + " (max_over_time(run:omptel_processes:count[$__range]))"},
			column{"Step", "s", "max " + byRun + " (last_over_time(run:omptel_step_seconds:mean15m[$__range]))"},
			column{"Time in MPI", "percentunit", "avg " + byRun + " (avg_over_time(rank:mpi_seconds:rate15m[$__range]))"},
			column{"Time in target regions", "percentunit", "avg " + byRun + " (avg_over_time(rank:omp_target_seconds:rate15m[$__range]))"},
		).Span(16).DataLinks([]cog.Builder[dashboard.DashboardLink]{choose})).
		WithPanel(graph("Processes by user", "none", "{{process_owner}}", "sum by (process_owner) (run:omptel_processes:count)").Span(8))
}

func addRun(board *dashboard.DashboardBuilder) {
	total := func(rule, by string) string {
		return "sum by (" + by + ", " + site + ") (max_over_time(" + rule + ofRun + "[$__range]))"
	}
	percentile := func(metric, selector, by string) string {
		return "histogram_quantile(0.99, sum by (" + by + ") (rate(" + metric + selector + "[15m])))"
	}
	spread := func(title, rule string) *timeseries.PanelBuilder {
		return graph(title, "percentunit", "median", "quantile(0.5, "+rule+ofRun+")").
			WithTarget(query("B", "bottomk(3, "+rule+ofRun+") or topk(3, "+rule+ofRun+")").LegendFormat("rank {{mpi_rank}}"))
	}
	const dots = "A dot is the slowest one that was sent as a span, and leads to its trace. The archive has neither dots nor percentiles."
	board.WithRow(dashboard.NewRowBuilder("Steps of $service")).
		WithPanel(graph("Step time", "s", "mean", "run:omptel_step_seconds:mean15m"+ofRun).Description(dots).
			WithTarget(query("B", percentile("omptel_step_duration_seconds", ofRun, "job")).LegendFormat("99th percentile").Exemplar(true))).
		WithPanel(emptyGraph("Regions, 99th percentile", "s").Description(dots).
			WithTarget(query("A", percentile("omp_operation_duration_seconds", `{omptel_run_id="$run", omp_operation=~"target.*|parallel"}`, "omp_operation")).
				LegendFormat("{{omp_operation}}").Exemplar(true))).
		WithRow(dashboard.NewRowBuilder("Sites, summed over ranks since the start")).
		WithPanel(list("OpenMP",
			column{"Total time", "s", total("site:omp_operation_seconds:sum", "omp_operation")},
			column{"Count", "short", total("site:omp_operations:sum", "omp_operation")},
			column{"Bytes", "bytes", total("site:omp_operation_io_bytes:sum", "omp_operation")})).
		WithPanel(list("MPI",
			column{"Total time", "s", total("site:mpi_operation_seconds:sum", "mpi_operation")},
			column{"Count", "short", total("site:mpi_operations:sum", "mpi_operation")},
			column{"Bytes", "bytes", total("site:mpi_operation_io_bytes:sum", "mpi_operation")})).
		WithRow(dashboard.NewRowBuilder("Ranks")).
		WithPanel(spread("Time in MPI", "rank:mpi_seconds:rate15m").Description("The others wait for the lowest.")).
		WithPanel(spread("Time in target regions", "rank:omp_target_seconds:rate15m")).
		WithRow(dashboard.NewRowBuilder("Memory and losses")).
		WithPanel(graph("Device memory of the fullest rank", "bytes", "device {{omp_device_num}}", "run:omp_device_memory_bytes:max"+ofRun)).
		WithPanel(graph("Lost in 15 minutes", "short", "{{omptel_lost_cause}}", "run:omptel_lost:increase15m"+ofRun))
}

func labelVariable(name, values string) *dashboard.QueryVariableBuilder {
	return dashboard.NewQueryVariableBuilder(name).Datasource(source).Query(dashboard.StringOrMap{String: &values}).
		Refresh(dashboard.VariableRefreshOnTimeRangeChanged)
}

func link(title, url string) *dashboard.DashboardLinkBuilder {
	return dashboard.NewDashboardLinkBuilder(title).Type(dashboard.DashboardLinkTypeLink).Url(url)
}

func query(id, expression string) *prometheus.DataqueryBuilder {
	return prometheus.NewDataqueryBuilder().RefId(id).Datasource(source).Expr(expression)
}

func emptyGraph(title, unit string) *timeseries.PanelBuilder {
	return timeseries.NewPanelBuilder().Title(title).Datasource(source).Unit(unit).Min(0).Interval("2m")
}

func graph(title, unit, legend, expression string) *timeseries.PanelBuilder {
	return emptyGraph(title, unit).WithTarget(query("A", expression).LegendFormat(legend))
}

type column struct{ title, unit, expression string }

// list joins the columns by their labels, and sorts by the first.
func list(title string, columns ...column) *table.PanelBuilder {
	panel := table.NewPanelBuilder().Title(title).Datasource(source).Filterable(true).
		WithTransformation(dashboard.DataTransformerConfig{Id: "merge", Options: map[string]any{}}).
		WithTransformation(dashboard.DataTransformerConfig{Id: "organize", Options: map[string]any{"excludeByName": map[string]bool{"Time": true}}}).
		SortBy([]cog.Builder[common.TableSortByFieldState]{common.NewTableSortByFieldStateBuilder().DisplayName(columns[0].title).Desc(true)})
	for i, c := range columns {
		id := string(rune('A' + i))
		panel.WithTarget(query(id, c.expression).Instant().Format(prometheus.PromQueryFormatTable)).
			OverrideByName("Value #"+id, []dashboard.DynamicConfigValue{{Id: "displayName", Value: c.title}, {Id: "unit", Value: c.unit}})
	}
	return panel
}
