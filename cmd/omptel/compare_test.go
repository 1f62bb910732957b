package main

import (
	"errors"
	"testing"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/report/compare"
)

func TestAnUnfinishedRunIsNeitherSlowerNorFaster(t *testing.T) {
	gate := percentage{"10", 0.1}
	for _, runs := range []compare.Pair[compare.Run]{{Before: compare.Run{Unfinished: true}}, {After: compare.Run{Unfinished: true}}} {
		for _, after := range []report.Duration{50, 200} {
			err := gate.judge(&compare.Comparison{Runs: runs, WallTime: compare.Pair[report.Duration]{Before: 100, After: after}})
			if err == nil || errors.As(err, &exitError{}) {
				t.Errorf("%+v, from 100 to %d: got %v", runs, after, err)
			}
		}
	}
}
