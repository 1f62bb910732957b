package sidecar

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/omptel/omptel/analysis"
	"github.com/omptel/omptel/analysis/devices"
	"github.com/omptel/omptel/analysis/hostcode"
	"github.com/omptel/omptel/analysis/profile"
	"github.com/omptel/omptel/config"
	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/exporter"
	"github.com/omptel/omptel/mapping"
	"github.com/omptel/omptel/sampling"
	"github.com/omptel/omptel/shim"
	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/totals"
)

// pipeline is the stages from the rings to the encoded batches. One goroutine runs them all.
type pipeline struct {
	reader   *shim.Reader
	mapper   *mapping.Mapper
	feed     *mapping.Feed
	stepLine *mapping.StepLine // nil unless a line begins the steps
	totals   *totals.Table
	analysis *analysis.Analysis
	devices  *devices.Recorder
	profile  *profile.Recorder
	hostCode *hostcode.Recorder
	sampler  *sampling.Sampler // nil if host code is not sampled
	builder  *spans.Builder
	exporter *exporter.Exporter
	meter    *meter
	announce func(line string)
	coverage *coverage
	waits    waits
	cores    cores
	beat     beat
	// heartbeat is for `omptel status`, while beat times the readings of the rings.
	heartbeat heartbeat
	// contents is the trace to open first, once the run has ended as several.
	contents spans.TraceID
	// flushing says that the program has asked for its spans to be sent.
	flushing bool
	added    uint
	// seldom sends the findings only with the sums.
	seldom  bool
	revised int64 // when the findings were last sent
}

const (
	diskCheckSpans = 16
	reviseEvery    = int64(2 * time.Second)
)

// newPipeline gives announce the lines that would be the same on every rank.
func newPipeline(reader *shim.Reader, cfg config.Config, out *exporter.Exporter, announce func(line string)) *pipeline {
	recorder := profile.New(reader.Start())
	p := &pipeline{
		reader: reader, totals: totals.New(), analysis: analysis.New(), profile: recorder, exporter: out,
		beat: newBeat(cfg), announce: announce, seldom: cfg.OutliersOnly && cfg.File == "",
	}
	p.devices = devices.New(reader.Start(), func() bool { return p.mapper.HasDeviceTime() })
	options := spans.Options{
		Sink: p, Lost: out.Lost, Notify: announce, Totals: p.totals, Profile: recorder.Encode, FoundSteps: recorder.FoundSteps, ToFile: cfg.File != "",
		Service: cfg.ServiceName, RunID: cfg.Launch.RunID + cfg.Launch.World, Seed: rand.Uint64(),
		Launched: cfg.Launch.Launcher != "", Rank: cfg.Launch.Rank, Size: cfg.Launch.Size, Traces: cfg.Traces,
		SampleRatio: cfg.Sampler.Ratio, ParentBased: cfg.Sampler.ParentBased,
		Rate: cfg.SpanRate, OutliersOnly: cfg.OutliersOnly, TraceSpans: cfg.TraceSpans, StepsBySite: cfg.Step.Line != 0,
	}
	if parent := cfg.Parent; parent.IsValid() {
		options.Parent = event.Outside{Trace: parent.TraceID(), Span: spans.NumberOf(parent.SpanID()), Sampled: parent.IsSampled()}
		options.TraceState = parent.TraceState().String()
	}
	p.meter = newMeter(cfg, &options, recorder, out, reader.Start())
	p.builder = spans.NewBuilder(options)
	p.heartbeat = newHeartbeat(cfg, p.builder.Rate(), reader.Start())
	if options.StepsBySite {
		p.stepLine = &mapping.StepLine{File: cfg.Step.File, Line: cfg.Step.Line}
	}
	if h := p.totals.Histograms; h != nil {
		h.Lengths = reader.Lengths
	}
	p.mapper = mapping.New(mapping.Options{
		Handler: event.Join(&p.waits, &p.waits.meetings, &p.cores, &p.heartbeat, p.analysis, p.devices, recorder, p.followHostCode(), p.builder, controls{p: p, cfg: cfg}),
		Start:   reader.Start(), Nanos: reader.Nanos, Notify: announce, Damaged: reader.Damaged, StepLine: p.stepLine,
		FindSteps: cfg.FindSteps, Steps: stepWatcher{recorder, p.builder, &p.heartbeat}, HasPeers: cfg.Launch.Size > 1,
	})
	if cfg.Content {
		p.analysis.ExpectContent()
	}
	p.feed = mapping.NewFeed(reader, p.mapper, p.builder)
	p.builder.Start(p.mapper.Process())
	return p
}

// controls is the stage for what the program tells the sidecar itself.
type controls struct {
	p   *pipeline
	cfg config.Config
}

func (c controls) Flush() { c.p.flushing = true }

func (c controls) World(rank, size int) {
	if adoptRank(c.p.exporter, c.cfg, c.p.reader.PID(), rank, size); size > 1 {
		c.p.builder.SetRank(rank)
	}
}

func (p *pipeline) plan(cfg config.Config) shim.Plan {
	homes := p.builder.Homes()
	plan := shim.Plan{
		Flags: shim.PlanTrace, ExitTimeoutMS: uint64(cfg.ExitTimeout.Milliseconds()),
		SpanSeed: homes.SpanSeed, TraceSeed: homes.TraceSeed, SampleBelow: homes.SampleBelow,
		HomeSpans: uint32(homes.Home.Spans), HomeBytes: uint32(homes.Home.Bytes),
		OutsideSpans: uint32(homes.Outside.Spans), OutsideBytes: uint32(homes.Outside.Bytes),
	}
	if len(cfg.Launch.RunID) < len(plan.RunID) { // a longer one is the user's, and in the environment
		copy(plan.RunID[:], cfg.Launch.RunID)
	}
	plan.TraceHigh, plan.TraceLow = homes.Process.Halves()
	for flag, set := range map[uint32]bool{
		shim.PlanCompilerSource: cfg.CompilerSource, shim.PlanDeviceTime: cfg.DeviceTime, shim.PlanCallers: cfg.Callers,
		shim.PlanHost: cfg.Host, shim.PlanPaused: cfg.StartPaused, shim.PlanContent: cfg.Content,
		shim.PlanOneHome: homes.OneHome || p.stepLine != nil, shim.PlanStepLine: p.stepLine != nil, shim.PlanSampled: homes.Sampled, shim.PlanParentBased: cfg.Sampler.ParentBased,
	} {
		if set {
			plan.Flags |= flag
		}
	}
	return plan
}

// Add implements spans.Sink. It asks after the disk often enough that a burst cannot run from "near the
// limit" to past it.
func (p *pipeline) Add(span *spans.Span) {
	p.exporter.Add(span)
	if p.added++; p.added%diskCheckSpans == 0 {
		p.builder.FoldEverything(p.exporter.NearDiskLimit())
	}
}

// drain decodes what the program has written. Over says that it will write no more.
func (p *pipeline) drain(over bool) {
	p.builder.FoldEverything(p.exporter.NearDiskLimit())
	decoded := p.feed.Drain(over)
	p.tick(p.reader.Now(), decoded)
}

// tick does what is due by now. The records from the time decoded on are still in the rings.
func (p *pipeline) tick(now, decoded int64) {
	p.mapper.Tick(decoded)
	p.hostCode.Tick(decoded)
	p.announceOpen(decoded)
	p.cores.tick(now)
	summed := p.builder.Tick(now, decoded)
	if summed || !p.seldom && now-p.revised > reviseEvery {
		p.revised = now
		p.builder.SendFindings(p.analysis.Revise(false), now)
	}
	if p.beatIfDue(now, decoded, summed) || summed || p.flushing {
		p.flushing = false
		p.exporter.Flush()
	}
	p.exporter.Tick(time.Now())
	p.meter.tick(now, p.mapper)
}

// finish sends what was open and the closing spans, and says what was lost.
func (p *pipeline) finish(end programEnd, deadline time.Time) (lost string) {
	unrecorded := p.reader.Unrecorded()
	p.builder.DiedOf(end.failure)
	p.announceLast(end, p.reader.Now())
	summary := p.mapper.Finish(mapping.Ending{
		Time: p.reader.Now(), Exited: end.exited, Interrupted: end.interrupted, Died: end.died(),
		Unrecorded: unrecorded, Damaged: p.reader.Damaged(),
	})
	p.profile.Finish(p.mapper.Process().End)
	causes, untraced := p.coverage.explain(summary.Seen, end, p.reader.MPIState())
	if p.stepLine != nil && !p.mapper.HasSteps() {
		causes = append(causes, whyNoSteps(p.stepLine, p.totals))
	}
	for _, cause := range causes {
		p.announce(cause)
	}

	p.exporter.Finishing()
	if summary.Lost[event.LostDetails]+summary.Lost[event.LostRecords] > 0 {
		p.analysis.Lose()
	}
	p.builder.SendFindings(p.analysis.Revise(true), p.reader.Now())
	uses := p.devices.Finish(p.mapper.Process().End)
	attributes := slices.Concat(p.sendWaits(), p.cores.attributes(end.exited), end.attributes, spans.WasteAttributes(p.analysis.Waste()), spans.DeviceAttributes(uses))
	if untraced != "" {
		attributes = append(attributes, spans.List(spans.KeyUntraced, untraced))
	}
	if summary.Paused > 0 {
		attributes = append(attributes, spans.Int(spans.KeyPausedDuration, summary.Paused))
	}
	var phrases []string
	for cause, count := range summary.Lost {
		attributes = append(attributes, spans.Int(spans.KeyLostPrefix+cause.Key, count))
		phrases = append(phrases, fmt.Sprintf("%d %s", count, cause.Phrase))
	}
	p.contents = p.builder.Finish(analysis.Leaks(summary.Unfreed), summary.Peaks, attributes, devices.Explain(end.failure, uses))
	p.meter.closeWithExporter(p.exporter, p.reader.Now(), p.mapper, deadline)
	slices.Sort(phrases)
	return strings.Join(phrases, "; ")
}
