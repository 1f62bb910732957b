package sidecar

import (
	"cmp"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/omptel/omptel/awake"
	"github.com/omptel/omptel/config"
	"github.com/omptel/omptel/launch/supervise"
	"github.com/omptel/omptel/shim"
	"github.com/omptel/omptel/spans"
)

// maxThreads is enough for the reader and the uploads, however large the node.
const maxThreads = 4

// Run serves the process that started this one. Warn writes one line to stderr, from any goroutine.
func Run(executable, version string, warn func(format string, args ...any)) error {
	reader, err := shim.Attach()
	if err != nil {
		return fmt.Errorf("only libomptel.so of this release can start the sidecar: %w", err)
	}
	awake.OnBeat(reader.Pulse)
	detachFromProgram()
	SilenceLibraries()
	process := config.Process{PID: reader.PID(), Executable: executable}
	cfg, problems := config.Load(process)
	parent, parentsRun := reader.ForkedFrom()
	forked := parent != 0
	if parentsRun != "" && cfg.Launch.Launcher == "" {
		cfg.Launch.RunID = parentsRun
	}
	announce := func(line string) {
		if cfg.Speaks() && !forked { // the parent says what holds for both
			warn("%s", line)
		}
	}
	for _, problem := range problems {
		announce(problem)
	}
	if cfg.BadMetrics && cfg.Log == config.LogErrors && cfg.Launch.Rank == 0 && len(problems) > 0 {
		warn("no metrics are sent, since their endpoint or certificate is not valid: omptel doctor says why")
	}
	supervisor := supervise.Join(process.PID)
	defer supervisor.Close()
	planPipe := os.NewFile(shim.FDPlan, "plan")
	if cfg.Disabled {
		return shim.Plan{}.Send(planPipe)
	}

	if cfg.SendsLittle() {
		keepHeapSmall()
	} else {
		// On one thread the uploads wait while the reader is busy, and batches pile up on disk.
		runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), 2))
	}
	if supervisor.IsFirst() && cfg.Launch.World == "" && !cfg.NoSpans {
		announce(greeting(cfg, process.PID))
	}
	program := watchProgram(process.PID, forked, supervisor)
	p := newPipeline(reader, cfg, newExporter(cfg, process, cmp.Or(parent, process.PID), version, func(line string) { warn("%s", line) }), announce)
	p.coverage = watchCoverage(program, cfg.Launch.Launcher != "")
	if err := p.plan(cfg).Send(planPipe); err != nil {
		return fmt.Errorf("the program stopped waiting for the sidecar to start: %w", err)
	}
	_ = planPipe.Close()

	p.cores.watch(program, cfg.Launch.Launcher, reader.Now())
	if cfg.Sampling && !cfg.NoSpans {
		p.startSampling(program)
	}
	end := p.follow(program)
	// A pipe's reader, such as tee, waits for every writer. The disk must not keep it waiting.
	awake.AfterFunc(cfg.ExitTimeout+2*time.Second, func() { _ = os.Stderr.Close() })
	if lost := p.finish(end, awake.Now().Add(cfg.ExitTimeout)); lost != "" {
		warn("the trace has lost detail: %s", lost)
	}
	if p.contents != (spans.TraceID{}) && supervise.IsSupervised() && !cfg.NoSpans && cfg.Collector != nil {
		announce(fmt.Sprintf("run %s was sent as several traces; its table of contents is the trace %v", cfg.Launch.RunID, p.contents))
	}
	if path := p.exporter.FilePath(); path != "" {
		supervisor.Wrote(path)
	}
	reader.Release()
	return nil
}

// follow reads the rings until the program is gone or waits in its exit.
func (p *pipeline) follow(program *tracedProgram) programEnd {
	var gone atomic.Bool
	ends := make(chan programEnd, 1)
	go func() {
		shim.AwaitProgramEnd()
		gone.Store(true)
		p.reader.Wake()
		ends <- program.howItEnded()
	}()
	for {
		// Both are read first, so that the drain has all that came before them.
		status, exited := p.reader.Exited()
		wasGone := gone.Load()
		p.drain(exited || wasGone)
		switch {
		case exited:
			return program.exited(status)
		case wasGone:
			return <-ends
		}
		if _, exited = p.reader.Exited(); !exited && !gone.Load() {
			p.reader.Wait(p.untilNextDrain(time.Now()))
		}
	}
}

// detachFromProgram keeps nothing of the program's but its stderr, and outlasts the signals
// that end a job: the sidecar ends by itself once the program has.
func detachFromProgram() {
	signal.Ignore(unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGPIPE)
	runtime.GOMAXPROCS(min(runtime.NumCPU(), maxThreads))
	os.Stderr = os.NewFile(shim.FDStderr, "stderr")

	// The Go runtime's own descriptors are told by their close-on-exec flag.
	entries, _ := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		descriptor, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(descriptor), unix.F_GETFD, 0); descriptor > shim.FDPlan && err == nil && flags == 0 {
			_ = unix.Close(descriptor)
		}
	}
}
