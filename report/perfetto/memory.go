package perfetto

import (
	"slices"

	"github.com/omptel/omptel/analysis/devices"
	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/spans"
)

// memory is the devices of one process, and the place of its process span among the slices.
type memory struct {
	slice int
	uses  []devices.Use
}

func (t *Timeline) addMemory(span *saved.Span, slice int) {
	if span.Role == spans.RoleProcess {
		t.memory = append(t.memory, memory{slice, span.DeviceUses()})
	}
}

// drawMemory writes a counter for each device of each process.
func (t *Timeline) drawMemory(out *events) {
	for _, m := range t.memory {
		process := t.slices[m.slice]
		for _, use := range slices.DeleteFunc(m.uses, func(use devices.Use) bool { return use.Interval <= 0 }) {
			time := process.start
			for i, bytes := range use.Levels {
				if i == 0 || bytes != use.Levels[i-1] {
					out.add(`"ph":"C","name":"device %d memory",%s,"args":{"bytes":%d}`, use.Device, t.position(process, time), bytes)
				}
				time += min(use.Interval, process.end-time)
			}
		}
	}
}
