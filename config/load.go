package config

import (
	"cmp"
	"context"
	"math"
	"path/filepath"
	"strings"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// Load reads the environment on behalf of a traced process. A bad value gives way to the
// default, and yields one line that names the variable and what it accepts. No line holds a
// header's value or a password.
func Load(process Process) (Config, []string) {
	e := &environment{}
	// When switched off, the rest is still read, for omptel doctor, but its problems are dropped.
	switchedOff := read(e, oneOf("true", "false"), "false", "OTEL_SDK_DISABLED") == "true"

	var c Config
	c.Launch = e.launch(process.PID)
	c.ranks = read(e, rankList(), "all", "OMPTEL_RANKS")
	if c.ranks.lowest() >= c.Launch.Size && !c.Launch.SizeUnknown {
		e.problem("OMPTEL_RANKS selects none of the ranks 0 to %d, so nothing is traced", c.Launch.Size-1)
	}
	c.Disabled = switchedOff || !c.Traces(c.Launch.Rank)

	e.destinations(&c, process)
	c.Resource = read(e, resourceAttributes(), "", "OTEL_RESOURCE_ATTRIBUTES")
	defaultName := cmp.Or(c.Resource["service.name"], filepath.Base(cmp.Or(process.Executable, "unknown_service")))
	c.ServiceName = strings.ToValidUTF8(read(e, anyText(), defaultName, "OTEL_SERVICE_NAME"), "\uFFFD")
	c.Parent = e.parent()
	if c.Sampler = e.sampler(); c.NoSpans {
		c.Sampler = Sampler{}
	}
	c.Job = findJob()
	c.Log = e.logLevel()
	c.Limits = Limits{
		Attributes:     read(e, wholeNumber(0), "128", "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT", "OTEL_ATTRIBUTE_COUNT_LIMIT"),
		Links:          read(e, wholeNumber(0), "128", "OTEL_SPAN_LINK_COUNT_LIMIT"),
		LinkAttributes: read(e, wholeNumber(0), "128", "OTEL_LINK_ATTRIBUTE_COUNT_LIMIT", "OTEL_ATTRIBUTE_COUNT_LIMIT"),
		ValueLength:    read(e, orUnlimited(wholeNumber(0), math.MaxInt), "unlimited", "OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT", "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT"),
	}
	c.BatchDelay = read(e, milliseconds(), "5000", "OTEL_BSP_SCHEDULE_DELAY")
	c.BatchSpans = read(e, wholeNumber(1), "", "OTEL_BSP_MAX_EXPORT_BATCH_SIZE")

	spanRate := number("a number of spans a second, 0 or more", 0, math.MaxFloat64)
	rate := read(e, orUnlimited(spanRate, -1), "1000", "OMPTEL_SPAN_RATE")
	c.SpanRate, c.OutliersOnly = max(rate, 0), rate == 0
	c.TraceSpans = read(e, wholeNumber(MinTraceSpans), "10000", "OMPTEL_TRACE_SPANS")
	c.ExitTimeout = read(e, duration(), "5s", "OMPTEL_EXIT_TIMEOUT")
	c.CompilerSource = read(e, oneOf("compiler", "dwarf"), "compiler", "OMPTEL_SOURCE") == "compiler"
	c.DeviceTime = read(e, oneOf("auto", "off"), "auto", "OMPTEL_DEVICE_TIME") == "auto"
	steps := read(e, stepChoices(), "auto", "OMPTEL_STEP")
	c.Step, c.FindSteps = steps.line, steps.find
	c.Callers = read(e, oneOf("on", "off"), "on", "OMPTEL_CALLERS") == "on"
	c.Sampling = read(e, oneOf("on", "off"), "on", "OMPTEL_SAMPLING") == "on"
	c.Host = read(e, oneOf("on", "off"), "on", "OMPTEL_HOST") == "on"
	c.StartPaused = read(e, oneOf("on", "paused"), "on", "OMPTEL_START") == "paused"
	c.Content = read(e, oneOf("on", "off"), "off", "OMPTEL_CONTENT") == "on"

	c.Settings = e.settings
	if switchedOff {
		return c, nil
	}
	return c, e.problems
}

func (e *environment) destinations(c *Config, process Process) {
	c.filePattern = read(e, filePath(), "", "OMPTEL_FILE")
	c.File = c.FileOf(process.PID, c.Launch)
	wantsOTLP := read(e, exporterList(), "otlp", "OTEL_TRACES_EXPORTER")
	name, endpoint := firstSet(traces.otlp("ENDPOINT")...)
	if wantsOTLP && (endpoint != "" || c.File == "") {
		c.Collector = e.collector(traces, name, endpoint)
		if c.Collector != nil && name != traces.endpoint() {
			c.EndpointFlag = maskURL(endpoint)
		}
	}
	c.NoSpans, c.Metrics = !wantsOTLP && c.File == "", e.metrics()
	if c.BadMetrics = c.Metrics != nil && c.Metrics.Collector == nil; c.BadMetrics {
		c.Metrics = nil
	}
	c.Disabled = c.Disabled || c.NoSpans && c.Metrics == nil
	c.NoSpool = read(e, oneOf("on", "off"), "on", "OMPTEL_SPOOL") == "off"
	c.SpoolDir = absolute(read(e, anyPath(), "omptel-spool", "OMPTEL_SPOOL_DIR"))
	c.DiskLimit = read(e, orUnlimited(byteSize(), mostBytes), "4GiB", "OMPTEL_DISK_LIMIT")
}

func (e *environment) parent() trace.SpanContext {
	parent := read(e, syntax[trace.SpanContext]{
		"a W3C traceparent: 00-<32 hex digits>-<16 hex digits>-<2 hex digits>",
		func(text string) (trace.SpanContext, bool) {
			carrier := propagation.MapCarrier{"traceparent": strings.ToLower(text)}
			parent := trace.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), carrier))
			return parent, parent.IsValid()
		},
	}, "", "TRACEPARENT")
	if !parent.IsValid() {
		return parent
	}
	return parent.WithTraceState(read(e, syntax[trace.TraceState]{
		"a W3C tracestate: up to 32 key=value pairs joined by commas",
		func(text string) (trace.TraceState, bool) {
			state, err := trace.ParseTraceState(text)
			return state, err == nil
		},
	}, "", "TRACESTATE"))
}

func (e *environment) sampler() Sampler {
	names := oneOf("always_on", "always_off", "traceidratio",
		"parentbased_always_on", "parentbased_always_off", "parentbased_traceidratio")
	root, parentBased := strings.CutPrefix(read(e, names, "parentbased_always_on", "OTEL_TRACES_SAMPLER"), "parentbased_")
	sampler := Sampler{ParentBased: parentBased}
	switch root {
	case "always_on":
		sampler.Ratio = 1
	case "traceidratio":
		sampler.Ratio = read(e, number("a number from 0 to 1", 0, 1), "1", "OTEL_TRACES_SAMPLER_ARG")
	}
	return sampler
}
