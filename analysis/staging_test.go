package analysis_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/testkit/expect"
)

// exchange plays copies and messages, each of which stands for as many passes as it is told.
type exchange struct {
	*program
	repeats int64
}

func (x *exchange) copy(kind event.Kind, name string, host, bytes uint64) {
	op := x.op(kind, name, host, bytes)
	op.Repeats, op.End = x.repeats, 100*(x.repeats+1)
	x.HostDone(&event.Region{Kind: event.TargetUpdate, Operations: []event.Operation{op}})
	x.run(kernel)
}

func (x *exchange) send(host uint64, bytes int64) {
	x.Call(&event.Call{Timing: event.Timing{Repeats: x.repeats}, Sent: true, Message: event.Message{Address: host, Bytes: bytes}})
}

func (x *exchange) receive(host uint64, bytes int64) {
	x.Call(&event.Call{Timing: event.Timing{Repeats: x.repeats}, Received: []event.Message{{Address: host, Bytes: bytes}}})
}

func TestStagingCopies(t *testing.T) {
	const out, in, size = 1 << 20, 2 << 20, 30_000
	for name, test := range map[string]struct {
		pass     func(x *exchange)
		findings []string
		says     string
	}{
		"a part of each buffer": {func(x *exchange) {
			for _, bytes := range []int64{5000, 15_000} {
				x.copy(event.FromDevice, "out", out, size)
				x.send(out, bytes)
				x.receive(in, bytes)
				x.copy(event.ToDevice, "in", in, size)
			}
		}, []string{"oversized_transfer in: 40, 1200000 B", "oversized_transfer out: 40, 1200000 B"}, "Only 33.3% of what this line copies is sent by MPI: 400 kB of 1.20 MB"},
		"several messages that fill the buffer": {pass: func(x *exchange) {
			x.copy(event.FromDevice, "out", out, size)
			for at := uint64(0); at < size; at += size / 10 {
				x.send(out+at, size/10)
				x.receive(in+at, size/10)
			}
			x.copy(event.ToDevice, "in", in, size)
		}},
		"the same part to many peers": {func(x *exchange) {
			x.copy(event.FromDevice, "out", out, size)
			for range 10 {
				x.send(out, 3000)
			}
		}, []string{"oversized_transfer out: 20, 600000 B"}, "Only 10.0%"},
		"the rest may be in strided messages": {pass: func(x *exchange) {
			x.copy(event.FromDevice, "out", out, size)
			x.send(out, 3000)
			x.send(0, 25_000)
		}},
		"copies that no message touches": {pass: func(x *exchange) {
			x.copy(event.FromDevice, "out", out, size)
			x.send(in, 3000)
		}},
		"a whole field goes both ways": {func(x *exchange) {
			x.copy(event.FromDevice, "down", out, size)
			x.send(out+3000, 3000)
			x.receive(out, 3000)
			x.copy(event.ToDevice, "up", out, size)
		}, []string{"oversized_transfer down: 20, 600000 B", "oversized_transfer up: 20, 600000 B"}, "Before that, reduce the copy to the device"},
		"the host sends the rest back": {func(x *exchange) {
			x.copy(event.FromDevice, "down", out, size)
			x.send(out, 3000)
			x.copy(event.ToDevice, "up", out, size)
		}, []string{"oversized_transfer down: 20, 600000 B"}, "No edit is known to be safe"},
	} {
		for _, passes := range [][]int64{make([]int64, 20), {0, 0, 16, 0}} {
			x := &exchange{program: start()}
			x.send(8, 8)
			for _, x.repeats = range passes {
				test.pass(x)
			}
			found := x.Revise(true)
			got := brief(found)
			slices.Sort(got)
			expect.Equal(t, name, got, test.findings)
			expect.Contains(t, fmt.Sprint(found), test.says)
		}
	}
}
