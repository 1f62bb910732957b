package mapping

import "github.com/omptel/omptel/event"

// MemoryInUse gives the bytes that are allocated now, on each device that ever had any.
func (m *Mapper) MemoryInUse() map[int32]uint64 { return m.offload.MemoryInUse() }

// HasDeviceTime says whether a device has said that it will report its own work.
func (m *Mapper) HasDeviceTime() bool { return m.offload.DeviceTime.Announced() }

// Lost counts what is known to be missing so far.
func (m *Mapper) Lost() event.Losses { return m.lost }

// StepsInRings counts the steps that have begun, but whose records still wait in the rings.
func (m *Mapper) StepsInRings() uint64 { return uint64(len(m.steps.ahead.marks) - m.steps.ahead.next) }

// HasGaps says whether anything has been lost so far, or tracing has ever been paused.
func (m *Mapper) HasGaps() bool { return len(m.lost) > 0 || m.pauses != (pauses{}) }
