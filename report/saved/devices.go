package saved

import (
	"encoding/json"
	"slices"

	"github.com/omptel/omptel/analysis/devices"
	"github.com/omptel/omptel/spans"
)

// DeviceUses gives what a process span says of each device, with printable text. It gives nothing
// if the attribute is absent or was cut short.
func (s *Span) DeviceUses() (uses []devices.Use) {
	if json.Unmarshal([]byte(s.Text(spans.KeyDeviceUse)), &uses) != nil {
		return nil
	}
	clean := func(h *devices.Holder) {
		h.Variable, h.File, h.Function, h.Module = printable(h.Variable), printable(h.File), printable(h.Function), printable(h.Module)
		h.Line, h.Bytes = max(0, h.Line), max(0, h.Bytes)
	}
	for _, use := range uses {
		moments := []devices.Moment{use.Peak}
		if use.Failure != nil {
			clean(&use.Failure.Wanted)
			moments = append(moments, use.Failure.Moment)
		}
		for _, moment := range moments {
			for i := range moment.Holders {
				clean(&moment.Holders[i])
			}
		}
	}
	return slices.DeleteFunc(uses, func(use devices.Use) bool { return use.Device < 0 })
}
