package sidecar

import (
	"os"
	"runtime"
	"runtime/debug"
)

// keepHeapSmall trades a few more collections for memory: the pipeline makes next to no garbage, and a node
// has a sidecar for every rank. The setting also scales the heap at which the first collection comes. So it
// is high until then, because the first spans make about 6 MB, and a short run should need no collection.
func keepHeapSmall() {
	const firstAt8MB, growthPercent = 200, 10
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(firstAt8MB)
		runtime.AddCleanup(new([32]byte), func(percent int) { debug.SetGCPercent(percent) }, growthPercent)
	}
}
