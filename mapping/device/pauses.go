package device

import "slices"

// maxPauses is how many pauses and resumes are remembered. It is even.
const maxPauses = 1 << 16

// pauses holds the times at which the program paused and resumed tracing, in turn. CUPTI goes on
// recording meanwhile, and that work has no operation.
type pauses []int64

// Pause notes that the program paused tracing, or resumed it.
func (d *Decoder) Pause(paused bool, now int64) {
	if !d.Announced() && !paused {
		d.pauses = d.pauses[:0]
	} else if wasPaused := len(d.pauses)%2 == 1; paused != wasPaused {
		if len(d.pauses) == maxPauses {
			d.pauses = slices.Delete(d.pauses, 0, maxPauses/2)
		}
		d.pauses = append(d.pauses, now)
	}
}

func (p pauses) cover(time int64) bool {
	before, _ := slices.BinarySearch(p, time)
	return before%2 == 1
}
