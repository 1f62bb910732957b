package view

import (
	"fmt"
	"strconv"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/text/units"
)

// Below this peak, nobody needs to know what held the memory.
const notablePeakBytes = 1e6

// fullestDevice is the zero Device if none had a notable peak with known holders.
func (v runView) fullestDevice() (fullest report.Device) {
	for _, device := range v.Devices {
		if len(device.PeakHolders) > 0 && device.PeakDeviceBytes >= max(notablePeakBytes, fullest.PeakDeviceBytes+1) {
			fullest = device
		}
	}
	return fullest
}

func (v runView) memoryTable(limit int) table {
	device := v.fullestDevice()
	t := tableOf("memory", "Device memory at its peak", device.PeakHolders, limit, func(h report.Holder) []cell {
		variable, line := h.Variable, v.shortLocation(h.Site)
		if h.Rest {
			variable, line = "all others", ""
		}
		return []cell{
			label("Variable", variable).leadingTo(v.subjectTarget(h.Site, h.Variable)), label("Allocated at", line), size("Bytes", h.Bytes),
			shareOf(report.Duration(h.Bytes), report.Duration(device.PeakDeviceBytes)),
		}
	})
	t.Note = fmt.Sprintf("The peak of %s was on %s, %s after the start.", units.Bytes(device.PeakDeviceBytes), nameOfDevice(device), seconds(device.PeakTime))
	return t
}

func nameOfDevice(device report.Device) string {
	if device.PeakRank != nil {
		return fmt.Sprintf("device %d of rank %d", device.Number, *device.PeakRank)
	}
	return fmt.Sprintf("device %d", device.Number)
}

func (v runView) memoryChart() *chart {
	device := v.fullestDevice()
	if device.Memory == nil {
		return nil
	}
	levels := bars{Unit: "bytes", Upright: true, Axis: "Time since the start", Series: []series{{Name: "Memory in use", Color: "allocating"}}}
	for i, bytes := range device.Memory.Bytes {
		levels.add(seconds(report.Duration(i)*device.Memory.Interval), float64(bytes))
	}
	c := levels.chart(fmt.Sprintf("Each bar is the most memory in use on %s within %s.", nameOfDevice(device), seconds(device.Memory.Interval)))
	if c != nil {
		c.Description = "Device memory over time"
	}
	return c
}

func (v runView) idleTable() table {
	var timed []report.Device
	for _, device := range v.Devices {
		if device.Idle != nil {
			timed = append(timed, device)
		}
	}
	t := tableOf("idle", "Idle devices, by what the host did meanwhile", timed, 0, func(device report.Device) []cell {
		mean := func(heading string, sum report.Duration) cell {
			return duration(heading, sum/report.Duration(device.Processes))
		}
		return []cell{
			label("Device", strconv.FormatInt(device.Number, 10)), mean("Idle", device.IdleTime), shareOf(device.IdleTime, device.Of),
			mean("Host code", device.InHost), mean("MPI", device.InMPI), mean("Launching", device.Launching),
		}
	})
	if len(v.Processes) > 1 {
		t.Note = "The times are means over the processes that used the device. If processes share a GPU, each counts the others' work as idle time."
	}
	return t
}
