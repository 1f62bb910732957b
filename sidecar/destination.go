package sidecar

import (
	"io"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	"github.com/google/uuid"
	"go.opentelemetry.io/otel"
	"google.golang.org/grpc/grpclog"

	"github.com/omptel/omptel/config"
	"github.com/omptel/omptel/exporter"
	"github.com/omptel/omptel/spans"
)

// newExporter starts the exporter of one traced process. Notify must be safe for concurrent use.
// A forked child writes the trace file in its parent's name, so that they share it.
func newExporter(cfg config.Config, process config.Process, fileOwner int, version string, notify func(line string)) *exporter.Exporter {
	return exporter.New(exporter.Options{
		Config: cfg, PID: fileOwner, ResourceAttributes: resourceOf(cfg, process, version), Version: version, Notify: notify,
	})
}

// adoptRank gives the resource and the trace file the rank that MPI reports, where the launcher's
// variables did not. A world of one says nothing of the launch: its process may be one of many.
func adoptRank(out *exporter.Exporter, cfg config.Config, pid, rank, size int) {
	if known := cfg.Launch; size > 1 && (known.Rank != rank || known.Size != size || known.SizeUnknown) {
		out.Identify(cfg.FileOf(pid, config.Launch{Launcher: "MPI", Rank: rank, World: known.World}),
			spans.Int(spans.KeyMPIRank, int64(rank)), spans.Int(spans.KeyMPISize, int64(size)))
	}
}

// SilenceLibraries keeps stderr, which is the traced program's, for omptel's own lines. The OTLP
// clients would complain a second time of each bad setting.
func SilenceLibraries() {
	otel.SetLogger(logr.Discard())
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(error) {}))
	grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, io.Discard, io.Discard))
	log.SetOutput(io.Discard)
}

// resourceOf lets OTEL_RESOURCE_ATTRIBUTES replace what is detected, except what tells one
// process of a run from another.
func resourceOf(cfg config.Config, process config.Process, version string) []spans.Attribute {
	attributes := map[string]spans.Attribute{}
	setText := func(key, value string) {
		key = strings.ToValidUTF8(key, "\uFFFD")
		attributes[key] = spans.String(key, strings.ToValidUTF8(value, "\uFFFD"))
	}
	setInt := func(key string, value int) { attributes[key] = spans.Int(key, int64(value)) }

	setText("service.instance.id", uuid.NewString())
	setText("telemetry.sdk.language", "go")
	setText("telemetry.sdk.name", "omptel")
	setText("telemetry.sdk.version", version)
	if host, err := os.Hostname(); err == nil {
		setText("host.name", host)
	}
	if process.Executable != "" {
		setText("process.executable.name", filepath.Base(process.Executable))
	}
	for key, value := range map[string]string{
		spans.KeyUser: config.UserName(), spans.KeyScheduler: cfg.Job.Scheduler,
		spans.KeyJobID: cfg.Job.ID, spans.KeyJobAccount: cfg.Job.Account, spans.KeyJobPartition: cfg.Job.Partition,
	} {
		if value != "" {
			setText(key, value)
		}
	}
	for key, value := range cfg.Resource {
		setText(key, value)
	}
	setText("service.name", cfg.ServiceName)
	// Jaeger takes service.name out of the tags, and its links need it for a search.
	setText("omptel.run.service", cfg.ServiceName)
	setText(spans.KeyRunID, cfg.Launch.RunID)
	setInt("process.pid", process.PID)
	setInt(spans.KeyFormat, spans.Format)
	if cfg.Launch.Task != "" {
		setText(spans.KeyLaunchTask, cfg.Launch.Task)
	}
	if cfg.Launch.World != "" {
		setText(spans.KeyMPIWorld, cfg.Launch.World)
	}
	if cfg.Launch.Launcher != "" {
		setInt(spans.KeyMPIRank, cfg.Launch.Rank)
		if !cfg.Launch.SizeUnknown {
			setInt(spans.KeyMPISize, cfg.Launch.Size)
		}
	}
	return slices.SortedFunc(maps.Values(attributes), func(a, b spans.Attribute) int { return strings.Compare(a.Key, b.Key) })
}
