package sidecar

import (
	"strings"
	"testing"
	"time"

	"github.com/omptel/omptel/awake"
	"github.com/omptel/omptel/config"
	"github.com/omptel/omptel/shim"
	"github.com/omptel/omptel/shim/shimtest"
	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

// startPipeline reads one ring, and sends to a receiver that only counts.
func startPipeline(t testing.TB, settings ...string) (*pipeline, *shimtest.Memory, *testkit.Receiver) {
	collector := testkit.StartReceiver(t, testkit.ReceiverOptions{CountOnly: true})
	for _, setting := range append(append(collector.Env(testkit.GRPC), "OMPTEL_SPOOL_DIR="+t.TempDir()), settings...) {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
	process := config.Process{PID: 1}
	cfg, problems := config.Load(process)
	expect.Equal(t, "problems", problems, nil)
	memory := shimtest.NewMemory(1)
	reader, err := shim.NewReader(memory.Bytes)
	testkit.Must(t, err)
	return newPipeline(reader, cfg, newExporter(cfg, process, process.PID, "", func(line string) { t.Error(line) }), func(string) {}), memory, collector
}

// A workload writes what a program declares once, and returns what it does again and again.
type workload func(*shimtest.Thread) (again func())

func tinyRegions(t *shimtest.Thread) func() {
	const host, device, bytes = 0x7ffd12345670, 0x55d0c0ffee00, 128
	t.Init(0, "generic-64bit")
	t.Put(shimtest.Record(shim.RecordName, 0, 0, shim.Label{Address: 2}), ";a;src/launch.c;9;10;;")
	return func() {
		t.Put(shimtest.Record(shim.RecordItems, 0, 1, shim.Item{Address: host, Bytes: bytes, Name: 2}), "")
		t.MapToFrom(host, device, bytes)
	}
}

func pingPong(t *shimtest.Thread) func() {
	const world, send, receive = 1, 0, 1
	t.Put(shim.Record{Kind: shim.RecordMPIFunction, Code: int32(shim.RoleSend)}, "MPI_Send")
	t.Put(shim.Record{Kind: shim.RecordMPIFunction, Code: int32(shim.RoleReceive)}, "MPI_Recv")
	t.Put(shimtest.Record(shim.RecordMPIWorld, 0, shim.SightAll, shim.MPIWorld{World: world, Self: 2, Size: 2}), "")
	module := shim.Module{Start: t.Code, End: t.Code + 4096}
	t.Put(shimtest.Record(shim.RecordModule, 0, 0, module), "/nowhere/pingpong")
	return func() {
		t.Put(shimtest.Record(shim.RecordMPIBegin, shimtest.Begin, send, shim.MPIBegin{Code: t.Code + 8, Comm: world, Dest: 1}), "")
		t.Put(shimtest.Record(shim.RecordMPIEnd, shimtest.End, 0, shim.MPIEnd{Bytes: 8}), "")
		t.Put(shimtest.Record(shim.RecordMPIBegin, shimtest.Begin, receive, shim.MPIBegin{Code: t.Code + 64, Comm: world, Source: 1}), "")
		t.Put(shimtest.Record(shim.RecordMPIEnd, shimtest.End, 0, shim.MPIEnd{Arrival: shim.MPIArrival{Bytes: 8, Source: 1}}), "")
	}
}

func emptyParallelRegions(t *shimtest.Thread) func() {
	return func() {
		region := shim.Parallel{ID: t.NewID() << shim.ParallelRingBits, Code: t.Code, Location: t.Location, WaitTicks: 10}
		t.Put(shimtest.Record(shim.RecordParallel, shimtest.Begin, 0, region), "")
		t.Put(shimtest.Record(shim.RecordParallel, shimtest.End, 2, region), "")
	}
}

// BenchmarkFolded is the sidecar's work at its defaults, where nearly every event is folded.
func BenchmarkFolded(b *testing.B) {
	for name, start := range map[string]workload{"region": tinyRegions, "round-trip": pingPong, "parallel": emptyParallelRegions} {
		b.Run(name+"/irregular", func(b *testing.B) { benchmarkFolded(b, name, start, false) })
		b.Run(name+"/loop", func(b *testing.B) { benchmarkFolded(b, name, start, true) })
	}
}

// Noticed says that the library finds the loop, and writes only the times of its records.
func benchmarkFolded(b *testing.B, name string, start workload, noticed bool) {
	const passes = 1000 // of one reading
	p, memory, _ := startPipeline(b)
	defer func() { p.exporter.Close(awake.Now().Add(testkit.Patience)) }()
	var now uint64 // read once for many records, or the system call would be most of a profile
	thread := shimtest.Thread{Code: 0x401000, Location: 1, Put: func(record shim.Record, text string) {
		now++
		record.Time = now
		memory.Put(0, record, text)
	}}
	thread.Put(shimtest.Record(shim.RecordLocation, 0, 0, shim.Label{Address: 1}), ";src/launch.c;main;12;1;;")
	again, fastest := start(&thread), time.Hour
	for b.Loop() {
		now = uint64(shim.Monotonic())
		if noticed {
			memory.Repeat(0, passes, again)
		} else {
			for range passes {
				again()
			}
		}
		began := time.Now()
		p.drain(false)
		fastest = min(fastest, time.Since(began))
	}
	b.ReportMetric(float64(fastest)/passes, "fastest-ns/"+name)
}
