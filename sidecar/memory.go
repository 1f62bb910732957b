package sidecar

import (
	"os"
	"runtime"
	"runtime/debug"
)

// keepHeapSmall trades a few more collections for memory: the pipeline makes next to no garbage,
// and a node has a sidecar for every rank. It waits for the first collection, since the setting
// also lowers the heap at which that comes, and a short run should need none.
func keepHeapSmall() {
	const growthPercent = 10
	if os.Getenv("GOGC") == "" {
		runtime.AddCleanup(new([32]byte), func(percent int) { debug.SetGCPercent(percent) }, growthPercent)
	}
}
