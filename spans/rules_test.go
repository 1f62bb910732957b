package spans_test

import (
	"flag"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/mapping"
	"github.com/omptel/omptel/shim"
	"github.com/omptel/omptel/shim/shimtest"
	"github.com/omptel/omptel/spans"
)

// TestMain fixes the seed, unless -rapid.seed gives another.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

func drawOptions(t *rapid.T) spans.Options {
	options := defaults()
	options.TraceSpans = rapid.SampledFrom([]int{16, 40, 500}).Draw(t, "limit")
	options.Rate = rapid.SampledFrom([]float64{0, 10, 1000}).Draw(t, "rate")
	if rapid.Bool().Draw(t, "outside parent") {
		options.Parent = event.Outside{Trace: [16]byte{1}, Span: outsideSpan, Sampled: true}
	}
	return options
}

// player is a thread whose callbacks come in any order. It counts what it reports.
type player struct {
	*shimtest.Thread
	regionOpen bool
	operations []playedOperation
	spans      []playedSpan
}

type playedOperation struct {
	data shimtest.Data
	slot *uint64
}

type playedSpan struct {
	id, step uint64
	atHome   bool
}

// play is a process whose threads offload, open spans and step, as the library would report it.
type play struct {
	*run
	want       map[string]total
	step       uint64
	stepAtHome bool
	quota      int
	tasks      []uint64
}

func (p *play) count(operation string, bytes uint64) {
	p.want[operation] = total{p.want[operation].Count + 1, p.want[operation].Bytes + bytes}
}

func (p *play) moves(t *rapid.T, on *player) []func() {
	return []func(){
		func() { // an open one then never ends
			on.Task = 0
			if last := len(p.tasks) - 1; last >= 0 {
				on.Task, p.tasks = p.tasks[last], p.tasks[:last]
			}
			on.TargetEMI(shimtest.Begin, shimtest.Update, rapid.Int32Range(-1, 2).Draw(t, "device"), &on.TargetData)
			on.regionOpen, on.Task = true, 0
			p.count("target_update", 0)
		},
		func() { // perhaps with no begin
			on.TargetEMI(shimtest.End, shimtest.Update, -1, &on.TargetData)
			if !on.regionOpen {
				p.count("target_update", 0)
			}
			on.regionOpen = false
		},
		func() { p.beginOperation(t, on) },
		func() {
			if last := len(on.operations) - 1; last >= 0 {
				on.DataEMI(shimtest.End, &on.TargetData, on.operations[last].slot, on.operations[last].data)
				on.operations = on.operations[:last]
			}
		},
		func() {
			for range rapid.SampledFrom([]int{1, 30, 1100}).Draw(t, "submits") {
				on.Submit()
				p.count("submit", 0)
			}
		},
		func() { p.beginSpan(t, on) },
		func() {
			if last := len(on.spans) - 1; last >= 0 {
				record := shim.Scope{ID: on.spans[last].id}
				if on.spans = on.spans[:last]; last > 0 {
					record.Enclosing = on.spans[last-1].id
				}
				on.Put(shimtest.Record(shim.RecordSpan, shim.FlagEnd, 0, record), "")
			}
		},
		func() {
			p.tasks = append(p.tasks, on.NewID())
			on.Put(shimtest.Record(shim.RecordTask, 0, 0, shim.Region{Task: on.LastID}), "")
		},
		func() { p.nextStep(on) },
		func() { p.wait(rapid.SampledFrom([]time.Duration{time.Millisecond, 2 * time.Second}).Draw(t, "wait")) },
		func() { p.builder.FoldEverything(rapid.Bool().Draw(t, "disk")) },
	}
}

func (p *play) beginOperation(t *rapid.T, on *player) {
	address := rapid.SampledFrom([]uint64{0, 0xd000, 0xe000}).Draw(t, "address")
	bytes := rapid.Uint64Range(0, 64).Draw(t, "bytes")
	choices := map[string]shimtest.Data{
		"alloc":                {Type: shimtest.Alloc, Src: 0xa000, SrcDevice: 4, Dest: address, Bytes: bytes},
		"transfer_to_device":   {Type: shimtest.ToDevice, Src: 0xa000, SrcDevice: 4, Dest: address, Bytes: bytes},
		"transfer_from_device": {Type: shimtest.FromDevice, Src: address, Dest: 0xa000, DestDevice: 4, Bytes: bytes},
		"delete":               {Type: shimtest.Delete, Src: address, DestDevice: -1},
		"unknown":              {Type: 99, Bytes: bytes},
	}
	name := rapid.SampledFrom([]string{"alloc", "transfer_to_device", "transfer_from_device", "delete", "unknown"}).Draw(t, "operation")
	played := playedOperation{choices[name], new(uint64)}
	on.DataEMI(shimtest.Begin, &on.TargetData, played.slot, played.data)
	on.operations = append(on.operations, played)
	p.count(name, played.data.Bytes)
}

func (p *play) admit(parentAtHome bool) shim.Flags {
	if !parentAtHome || p.quota == 0 {
		return 0
	}
	p.quota--
	return shim.FlagHome
}

func (p *play) beginSpan(t *rapid.T, on *player) {
	parent := playedSpan{atHome: p.stepAtHome}
	if last := len(on.spans) - 1; last >= 0 && on.spans[last].step == p.step {
		parent = on.spans[last]
	}
	id, home := on.NewID(), p.admit(parent.atHome)
	record := shim.Scope{ID: id, Enclosing: parent.id, Step: p.step}
	on.Put(shimtest.Record(shim.RecordSpan, shim.FlagBegin|home, 0, record), rapid.SampledFrom([]string{"a", "b", ""}).Draw(t, "name"))
	on.spans = append(on.spans, playedSpan{id, p.step, home != 0})
	p.count(spans.RoleApplication, 0)
}

func (p *play) nextStep(on *player) {
	home := shim.FlagHome
	if homes := p.builder.Homes(); homes.OneHome {
		home = p.admit(true)
	} else {
		p.quota = homes.Home.Spans
	}
	p.step, p.stepAtHome = p.step+1, home != 0
	on.Put(shimtest.Record(shim.RecordStep, home, 0, shim.Scope{Step: p.step}), "")
	p.count(spans.RoleStep, 0)
}

func TestAnyOrderOfCallbacksKeepsTheTraceRules(t *testing.T) {
	foldedRuns := 0
	rapid.Check(t, func(t *rapid.T) {
		p := &play{run: start(drawOptions(t)), want: map[string]total{spans.RoleProcess: {Count: 1}}, stepAtHome: true}
		p.quota = p.builder.Homes().Home.Spans
		players := []*player{{Thread: p.thread(1)}, {Thread: p.thread(2)}, {Thread: p.thread(3)}}
		if rapid.Bool().Draw(t, "the free spans are spent") {
			for range 10_000 {
				p.Submit()
				p.count("submit", 0)
			}
		}
		for range rapid.IntRange(20, 200).Draw(t, "moves") {
			moves := p.moves(t, rapid.SampledFrom(players).Draw(t, "thread"))
			moves[rapid.IntRange(0, len(moves)-1).Draw(t, "move")]()
		}
		unrecorded := rapid.Uint64Range(0, 3).Draw(t, "unrecorded")
		ending := mapping.Ending{Time: p.now + 1, Died: rapid.Bool().Draw(t, "died")}
		ending.Unrecorded[shim.TallySubmit].Count = unrecorded
		for range unrecorded {
			p.count("submit", 0)
		}
		p.feed.Drain(true)
		summary := p.mapper.Finish(ending)
		p.builder.Finish(nil, nil, nil, "")

		if err := breach(p.sent, p.options.TraceSpans); err != nil {
			t.Fatal(err)
		}
		got := totalsOf(p.sent)
		delete(got, spans.RoleContinuation)
		delete(got, spans.RoleContents)
		delete(got, spans.RoleWindow)
		if deletes, found := got["delete"]; found { // their bytes are the allocations', which no runtime reports
			got["delete"] = total{Count: deletes.Count}
		}
		if diff := cmp.Diff(p.want, got); diff != "" || summary.Lost[event.LostDetails] != int64(unrecorded) {
			t.Fatalf("lost %v, totals (-reported +sent):\n%s", summary.Lost, diff)
		}
		foldedRuns += len(p.notices)
	})
	if foldedRuns == 0 {
		t.Error("no run folded")
	}
}

// FuzzRecords gives the stages records that passed the reader's checks but hold anything.
func FuzzRecords(f *testing.F) {
	for seed := range uint64(8) {
		random := rand.NewChaCha8([32]byte{byte(seed)})
		input := make([]byte, 12*2000)
		_, _ = random.Read(input)
		f.Add(input)
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		options := defaults()
		options.TraceSpans, options.Rate = 1<<20, 0 // the records' claims to a home are not to be trusted
		r := start(options)
		threads := []*shimtest.Thread{r.thread(0), r.thread(1)}
		for ; len(input) >= 12; input = input[12:] {
			record := shim.Record{Kind: 2 + shim.Kind(input[0])%(shim.RecordKinds-2), Flags: shim.Flags(input[1]), Code: int32(int8(input[2])) / 8}
			if input[3]&6 != 0 {
				record.Kind = 2 + shim.Kind(input[0])%(shim.RecordAttribute-1)
			}
			words := shim.PayloadOf[[6]int64](&record)
			for i := range words {
				words[i] = int64(int8(input[4+i])) / 32
			}
			threads[input[3]&1].Put(record, string(input[10:10+input[10]%3]))
			if input[11] == 0 {
				r.wait(time.Minute)
			}
		}
		for _, span := range r.finish(len(input)%2 == 0) {
			if span.ID == 0 || span.Trace == (spans.TraceID{}) || span.End < span.Start || span.Name == "" {
				t.Fatalf("malformed: %+v", span)
			}
		}
	})
}
