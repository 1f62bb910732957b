package totals_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/totals"
)

func TestASampleOfMeetingsKeepsTheLongOnesAndAddsUp(t *testing.T) {
	const long, short = 10_000_000, 5000
	var meetings totals.Meetings
	var now int64
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 100_000 {
		work := int64(short)
		if i%1000 == 0 {
			work = long
		}
		now += work
		meetings.Meeting(event.Meeting{ID: random.Uint64(), Size: 2, Work: work}, now, now)
	}
	longOnes, sum := 0, 0.0
	for _, m := range meetings.Sample() {
		if sum += m.StandsFor * float64(m.Work); m.Work == long {
			longOnes++
		}
	}
	if len(meetings.Sample()) > 256 || longOnes != 100 || math.Abs(sum/float64(now)-1) > 0.1 {
		t.Errorf("got %d meetings, %d long ones, and %.0f of %d ns", len(meetings.Sample()), longOnes, sum, now)
	}
}
