package timeline

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/storage/tracefile"
	"github.com/omptel/omptel/testkit/expect"
)

const epoch = 1_800_000_000_000_000_000

func call(p *saved.Process, start, length int64) *saved.Span {
	return &saved.Span{Process: p, Name: "MPI_Send", MPIOperation: "MPI_Send", Count: 1, Duration: length, Window: saved.Window{Start: epoch + start, End: epoch + start + length}}
}

// timeInCalls adds up what the page would draw.
func timeInCalls(row Row) (time float64) {
	for i := 0; i < len(row.Spans); i += 5 {
		time += float64(row.Spans[i+1] - row.Spans[i+2])
	}
	for i, share := range row.Shares[calls] {
		start := row.BinStart + int64(i)*row.BinWidth
		time += float64(share) / 255 * float64(min(start+row.BinWidth, row.End)-max(start, row.Start))
	}
	return time
}

func TestAnyRunKeepsItsTimeInABoundedPicture(t *testing.T) {
	const all, pace = 600_000, 1000
	for _, ranks := range []int64{1, 1000} {
		random, b := rand.New(rand.NewPCG(1, 2)), NewBuilder()
		want := make([]float64, ranks)
		for rank := range ranks {
			p := &saved.Process{Rank: rank}
			for _, i := range random.Perm(int(all / ranks)) {
				span := call(p, int64(i)*pace, random.Int64N(pace/2))
				if span.Folded = i%10 == 0; span.Folded {
					span.End += 10 * pace
				}
				b.Add(span)
				want[rank] += float64(span.Duration)
			}
		}
		picture := b.Pictures(nil)[""]
		if encoded, _ := json.Marshal(picture); len(encoded) > 3e6 {
			t.Errorf("%d ranks take %d bytes", ranks, len(encoded))
		}
		for rank, row := range picture.Rows {
			if got := timeInCalls(row); math.Abs(got/want[rank]-1) > 0.02 {
				t.Fatalf("rank %d of %d has %.0f ns in calls, not %.0f", rank, ranks, got, want[rank])
			}
		}
	}
}

func TestClocksAreAlignedAndAHungCallIsDrawn(t *testing.T) {
	const ahead = 5e9
	b, ranks := NewBuilder(), []*saved.Process{{Rank: 0}, {Rank: 1}}
	b.Add(call(ranks[0], 0, 100))
	b.Add(call(ranks[1], ahead+10, 50))
	for _, age := range []int64{900, 300} {
		notice := call(ranks[1], ahead+100, age)
		notice.Role, notice.MPIOperation = spans.RoleOpen, ""
		notice.All = []tracefile.Attribute{{Key: spans.KeyOpenOperation, Text: "MPI_Send"}}
		b.Add(notice)
	}
	picture := b.Pictures(map[*saved.Process]int64{ranks[1]: -ahead})[""]
	expect.Equal(t, "length", picture.Length, 1000)
	expect.Equal(t, "rank 1", picture.Rows[1].Spans, []int64{10, 50, 0, 0, 0, 90, 900, 0, 1, 0})
}

func TestTheLastStepEndsAtFinalize(t *testing.T) {
	b, p := NewBuilder(), &saved.Process{}
	step, finalize := call(p, 0, 1000), call(p, 100, 850)
	step.Role, step.MPIOperation, finalize.MPIOperation = spans.RoleStep, "", "MPI_Finalize"
	b.Add(step)
	b.Add(finalize)
	picture := b.Pictures(nil)[""]
	expect.Equal(t, "the lengths of the run and of its step", []int64{picture.Length, picture.Rows[0].Spans[1]}, []int64{1000, 100})
}
