package offload

import (
	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/pool"
)

// maxDevices bounds the table. A higher number is passed on, with nothing known about it.
const maxDevices = 1024

// deviceState is what is known of one number of a device() clause.
type deviceState struct {
	typeName   string
	local      int32 // the number that init gave it
	live       bool  // between init and fini
	used       bool
	renumbered bool // its number is deduced
	bytes      uint64
	peakBytes  uint64
}

type devices struct {
	table []deviceState
	// host is the runtime's number for the host, once an operation has shown it.
	host int32
	// latest is the device of the last init, until it is first used.
	latest int32
	// usedInstead is a device without a type that was first used while latest was not.
	usedInstead int32
}

func newDevices() devices {
	return devices{host: event.NoDevice, latest: event.NoDevice, usedInstead: event.NoDevice}
}

// find returns nil for a number that is out of range. LLVM 18's host plugin announces none of
// its devices, so any other appears on first use. The pointer lasts until the next call.
func (d *devices) find(number int32) *deviceState {
	if number < 0 || number >= maxDevices {
		return nil
	}
	return pool.At(&d.table, int(number))
}

func (d *devices) known(number int32) bool {
	return number >= 0 && int(number) < len(d.table) && (d.table[number].used || d.table[number].typeName != "")
}

func (d *devices) initialize(local int32, typeName string) {
	if d.find(local) == nil || typeName == "" || d.reopened(local, typeName) {
		return
	}
	number := d.numberOfRepeatedInit(local)
	if entry := d.find(number); entry != nil {
		entry.typeName, entry.local, entry.live, entry.renumbered = typeName, local, true, number != local
		d.latest, d.usedInstead = number, event.NoDevice
	}
}

// finalize keeps the type: regions that are still held back need it.
func (d *devices) finalize(local int32) {
	for i := len(d.table) - 1; i >= 0; i-- {
		if entry := &d.table[i]; entry.live && entry.local == local {
			entry.live = false
			return
		}
	}
}

func (d *devices) typeOnUse(number int32) (typeName string, inferred bool) {
	entry := d.find(number)
	if entry == nil {
		return "", false
	}
	if !entry.used {
		d.moveLatestInitToFirstUse(number)
		entry.used = true
	}
	return entry.typeName, entry.renumbered
}

// Peaks gives the most memory that was in use at once, by device number.
func (m *Decoder) Peaks() []uint64 {
	peaks := make([]uint64, len(m.devices.table))
	for number := range peaks {
		peaks[number] = m.devices.table[number].peakBytes
	}
	return peaks
}

// MemoryInUse gives the bytes that are allocated now, on each device that ever had any.
func (m *Decoder) MemoryInUse() map[int32]uint64 {
	inUse := map[int32]uint64{}
	for number, device := range m.devices.table {
		if device.peakBytes > 0 {
			inUse[int32(number)] = device.bytes
		}
	}
	return inUse
}

func (d *devices) addBytes(number int32, bytes uint64) {
	if entry := d.find(number); entry != nil {
		entry.bytes += bytes
		entry.peakBytes = max(entry.peakBytes, entry.bytes)
	}
}

func (d *devices) subtractBytes(number int32, bytes uint64) {
	if entry := d.find(number); entry != nil {
		entry.bytes -= bytes
	}
}
