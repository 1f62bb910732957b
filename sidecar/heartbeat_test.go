package sidecar

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/omptel/omptel/awake"
	"github.com/omptel/omptel/config"
	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/mapping"
	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
	"github.com/omptel/omptel/totals"
)

const second = int64(time.Second)

func TestHeartbeatsKeepToTheSpanRate(t *testing.T) {
	for _, c := range []struct {
		setting  string
		duration time.Duration
		want     int
	}{
		{"OMPTEL_SPAN_RATE=1000", 4 * time.Second, 0},
		{"OMPTEL_SPAN_RATE=1000", 90 * time.Second, 20},
		{"OMPTEL_SPAN_RATE=0.1", 1000 * time.Second, 5},
		{"OMPTEL_SPAN_RATE=0", 24 * time.Hour, 48},
		{"OTEL_BSP_SCHEDULE_DELAY=60000", 130 * time.Second, 2},
	} {
		t.Run(c.setting, func(t *testing.T) {
			p, _, collector := startPipeline(t, c.setting)
			for age := int64(0); age <= int64(c.duration); age += second / 2 {
				p.beatIfDue(p.reader.Start()+age, p.reader.Start()+age, false)
			}
			p.exporter.Close(awake.Now().Add(testkit.Patience))
			expect.Equal(t, "heartbeats", collector.Count(), c.want)
		})
	}
}

func TestThePaceComesFromWholeSteps(t *testing.T) {
	var h heartbeat
	now, number := second, uint64(0)
	take := func(steps int, length int64) {
		for range steps {
			number++
			h.ScopeBegin(&event.Scope{Kind: event.StepScope, Step: number, Timing: event.Timing{Start: now}})
			now += length
		}
		h.measureSteps(now)
	}
	take(41, second/10)
	expect.Equal(t, "at first", h.pace, spans.Pace{Now: 10})
	take(1, 3*second)
	take(1, 3*second)
	expect.Equal(t, "with slow steps", h.pace, spans.Pace{Now: 0.3333, Earlier: 10})
	h.measureSteps(now + 97*second)
	expect.Equal(t, "100 s into a step", h.pace.Now, 0.01)
}

func TestALongWaitIsCountedAsItGoes(t *testing.T) {
	h, table, site := heartbeat{}, totals.New(), &event.Site{File: "src/a.c", Line: 9}
	open := []event.Open{{Start: 3 * second, Operation: "MPI_Recv", Site: site}}
	h.measureShares(table, open, 4*second)
	expect.Equal(t, "as it begins", h.pace.Shares, []spans.Share{{Name: "host code", Share: 0.75}, {Name: "MPI_Recv a.c:9", Share: 0.25}})
	h.measureShares(table, open, 8*second)
	expect.Equal(t, "while it lasts", h.pace.Shares, []spans.Share{{Name: "MPI_Recv a.c:9", Share: 1}})

	call := &event.Call{Timing: event.Timing{Start: 3 * second, End: 9 * second}, Function: "MPI_Recv", Site: site, Scope: &event.Scope{}}
	table.AddCall(table.OfCall(call), call, false)
	h.measureShares(table, nil, 13*second)
	expect.Equal(t, "once it is over", h.pace.Shares, []spans.Share{{Name: "host code", Share: 0.8}, {Name: "MPI_Recv a.c:9", Share: 0.2}})
}

func TestTheGreetingNamesAllFilesOfTheLaunch(t *testing.T) {
	t.Setenv("OMPTEL_RUN_ID", "r")
	t.Setenv("OMPI_COMM_WORLD_RANK", "0")
	for _, c := range []struct{ size, file, want string }{
		{"1", "/a/t.jsonl", "/a/t.0.jsonl"}, {"2", "/a/t.jsonl", "/a"}, {"2", "/a/%r/t.jsonl", "/a"}, {"2", "/it's here/", `'/it'\''s here'`},
	} {
		t.Setenv("OMPI_COMM_WORLD_SIZE", c.size)
		t.Setenv("OMPTEL_FILE", c.file)
		cfg, _ := config.Load(config.Process{PID: 1})
		expect.Contains(t, greeting(cfg, 1), "run r has begun", "`omptel status "+c.want+"`", "`omptel report "+c.want+"`")
	}
}

func TestLaterHeartbeatsLeaveTheHomeTraceAlone(t *testing.T) {
	file := filepath.Join(t.TempDir(), "t.jsonl")
	p, _, _ := startPipeline(t, "OMPTEL_FILE="+file)
	now := p.reader.Start()
	for range 3 * 12 {
		now += usualHeartbeat
		p.tick(now, now)
	}
	p.mapper.Finish(mapping.Ending{Time: now, Exited: true})
	p.builder.Finish(nil, nil, nil, "")
	p.exporter.Close(awake.Now().Add(testkit.Patience))

	all := testkit.ReadFiles(t, file)
	testkit.CheckRules(t, all, testkit.Rules{})
	process, beats := all.Role(spans.RoleProcess).Only(t), all.Role(spans.RoleHeartbeat).Traces()
	expect.Equal(t, "heartbeats in the process's trace", len(beats[process.Trace]), 12)
	expect.Equal(t, "traces", []int64{int64(len(beats)), process.Attributes.Int(spans.KeyTraces)}, []int64{3, 3})
}
