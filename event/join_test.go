package event_test

import (
	"testing"

	"github.com/omptel/omptel/event"
)

type flushes int

func (f *flushes) Flush() { *f++ }

type misspelt struct{ *flushes }

func (misspelt) Pause(bool) {}

func TestAStageGetsTheEventsThatItHasMethodsFor(t *testing.T) {
	var first, second flushes
	handler := event.Join(&first, &second)
	handler.Flush()
	handler.Pause(true, 0)
	if first != 1 || second != 1 {
		t.Errorf("the stages got %d and %d flushes", first, second)
	}
}

func TestAStageThatWouldMissItsEventsIsRefused(t *testing.T) {
	for _, stage := range []any{flushes(0), misspelt{}} {
		func() {
			defer func() {
				if recover() == nil {
					t.Errorf("%T was accepted", stage)
				}
			}()
			event.Join(stage)
		}()
	}
}
