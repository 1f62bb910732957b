package totals

import "github.com/omptel/omptel/event"

// AddEvenSteps counts steps that all took about the same time.
func (h *Histograms) AddEvenSteps(count, time int64) {
	h.addSum(h.series(nil, Labels{Device: event.NoDevice, Quantity: StepTime}), count, time)
}
