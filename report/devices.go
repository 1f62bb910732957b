package report

// This file has what held each device's memory, and when each device was idle.

import (
	"fmt"
	"slices"

	"github.com/omptel/omptel/analysis/devices"
	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/report/waits"
)

// DeviceUse is the part of a Device that the sidecars followed over time.
type DeviceUse struct {
	// These are of the process with the highest peak. Their times count from that process's start.
	PeakHolders []Holder `json:"peak_holders,omitempty"`
	PeakTime    Duration `json:"peak_at_seconds,omitempty"`
	PeakRank    *int64   `json:"peak_rank,omitempty"`
	Memory      *Memory  `json:"memory,omitempty"`
	// Idle is nil where the run has no device time.
	*Idle
}

// Holder is the memory that one line had allocated for one variable.
type Holder struct {
	Variable string `json:"variable,omitempty"`
	saved.Site
	Bytes int64 `json:"bytes"`
	// Rest says that it sums up the holders that were too many to list.
	Rest bool `json:"rest,omitempty"`
}

// Memory has the most bytes that were in use in each interval of a run.
type Memory struct {
	Interval Duration `json:"interval_seconds"`
	Bytes    []int64  `json:"bytes"`
}

// Idle is the time in which a device did no work for a process, summed over the processes that used it.
type Idle struct {
	IdleTime Duration `json:"idle_seconds"`
	// These split it by what the host did meanwhile.
	Launching Duration `json:"idle_launching_seconds"`
	InMPI     Duration `json:"idle_mpi_seconds"`
	InHost    Duration `json:"idle_host_seconds"`
	// Of is the wall time of those processes, and Processes their number.
	Of        Duration `json:"-"`
	Processes int64    `json:"-"`
}

// addDeviceUses comes before the process's peaks are added.
func (s *summary) addDeviceUses(p *process) {
	for _, use := range p.deviceUses {
		device := entry(s.devices, int64(use.Device))
		if use.Peak.Bytes() > device.PeakDeviceBytes {
			device.setPeak(&s.run, p, &use)
		}
		if use.Idle != nil && p.hasAllDeviceTime() {
			device.addIdle(use.Idle, Duration(p.window.Length()))
		}
	}
}

// hasAllDeviceTime is false where work that was not timed would pass for idle time.
func (p *process) hasAllDeviceTime() bool {
	for a := range p.tallies {
		if a.kind == event.Submit && !p.timedByDevice(a) {
			return false
		}
	}
	for cause := range p.lost {
		if cause != "spans" { // those are lost after the sidecar has seen them
			return false
		}
	}
	return true
}

func (d *DeviceUse) setPeak(run *Run, p *process, use *devices.Use) {
	d.PeakHolders, d.PeakTime, d.PeakRank = nil, Duration(max(0, use.Peak.Time)), p.rank()
	d.Memory = &Memory{Duration(max(0, use.Interval)), use.Levels}
	for _, h := range use.Peak.Holders {
		site := saved.Site{File: h.File, Line: h.Line, Function: h.Function, Module: h.Module}
		site.File = run.FileOf(site).File
		if h.Module != "" {
			site.Offset = fmt.Sprintf("%#x", h.Offset)
		}
		d.PeakHolders = append(d.PeakHolders, Holder{h.Variable, site, h.Bytes, h.Rest})
	}
}

func (d *DeviceUse) addIdle(idle *devices.Idle, of Duration) {
	if d.Idle == nil {
		d.Idle = &Idle{}
	}
	d.Launching += Duration(max(0, idle.Launching))
	d.InMPI += Duration(max(0, idle.MPI))
	d.InHost += Duration(max(0, idle.Host))
	d.IdleTime, d.Of, d.Processes = d.Launching+d.InMPI+d.InHost, d.Of+of, d.Processes+1
}

// failedAllocation is a remark for noteOnFirst.
func (p *process) failedAllocation() string {
	for i := range p.deviceUses {
		if text := p.deviceUses[i].FailureText(); text != "" {
			return text + "."
		}
	}
	return ""
}

// explainFailure tells a run's failure of the allocation that its process could not make.
func explainFailure(failure *waits.Failure, processes []*process) {
	for _, p := range processes {
		if failure != nil && p.Process == failure.Process && p.failedAllocation() != "" {
			failure.Summary = slices.Insert(failure.Summary, min(1, len(failure.Summary)), "It "+p.failedAllocation())
		}
	}
}
