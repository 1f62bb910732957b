package offload

import "github.com/omptel/omptel/event"

// The rules that make device numbers mean what a device() clause means.

// takeDeviceFromEitherEnd is for LLVM 18, AOMP and NVHPC, whose regions on the default device
// say -1 at begin, at end or both. That -1 is not the host.
func (r *region) takeDeviceFromEitherEnd(number int32) {
	if r.Device == event.NoDevice && number >= 0 {
		r.Device = number
	}
}

// takeDeviceFromOperations is for LLVM 18's data regions, which say -1 at both ends.
func (r *region) takeDeviceFromOperations() {
	if r.Device == event.NoDevice {
		r.Device = r.operationsDevice
	}
}

// deviceOr reads a number that must be a device's: if it is negative, the region's is meant.
func (r *region) deviceOr(number int32) int32 {
	if number >= 0 {
		return number
	}
	return r.Device
}

// hostIsMinusOne is for every runtime before LLVM's of 2026: the host has been 0, 1, 4 and 8,
// and not what the tool's initializer was told.
func (d *devices) hostIsMinusOne(number int32) int32 {
	if number < 0 || number == d.host {
		return event.Host
	}
	return number
}

// deviceOfAlloc learns the host's number from the source, except from AOMP's legacy callbacks,
// which have source and destination the wrong way round.
func (m *Decoder) deviceOfAlloc(open *openOperation) int32 {
	src, dest, region := open.SrcDevice, open.DestDevice, open.region.Device
	if src >= 0 && src != dest && (src == region || (open.legacy && region == event.NoDevice && dest == m.devices.host)) {
		return src
	}
	if !open.legacy {
		m.devices.host = max(src, event.Host)
	}
	return open.region.deviceOr(dest)
}

// directionFromTypeAndNumbers believes the type about which side is the host, and remembers
// that number. But LLVM reports a direct copy between devices as "from device", and the
// transfers of OpenMP 6.0 have no direction at all.
func (m *Decoder) directionFromTypeAndNumbers(open *openOperation, op *event.Operation) {
	src, dest := open.SrcDevice, open.DestDevice
	srcOnDevice, destOnDevice := true, true
	switch open.kind {
	case event.ToDevice:
		srcOnDevice = src != m.devices.host && m.allocations.containing(src, open.SrcAddress) != nil
	case event.FromDevice:
		destOnDevice = m.isDeviceSide(dest, open.DestAddress, src, open.legacy)
	default:
		srcOnDevice = m.isDeviceSide(src, open.SrcAddress, dest, open.legacy)
		destOnDevice = m.isDeviceSide(dest, open.DestAddress, src, open.legacy)
		if !srcOnDevice && !destOnDevice { // a host is numbered below or above all devices
			srcOnDevice = src >= 0 && (dest < 0 || src < dest)
		}
	}
	switch r := open.region; {
	case !srcOnDevice:
		op.Kind, op.Src, op.Dest, m.devices.host = event.ToDevice, event.Host, r.deviceOr(dest), max(src, event.Host)
	case !destOnDevice:
		op.Kind, op.Src, op.Dest, m.devices.host = event.FromDevice, r.deviceOr(src), event.Host, max(dest, event.Host)
	default:
		op.Kind, op.Src, op.Dest = event.BetweenDevices, r.deviceOr(src), r.deviceOr(dest)
	}
}

// isDeviceSide weighs what is known of one side of a transfer. AOMP calls the host 0, like its
// first GPU, so there only the address can tell.
func (m *Decoder) isDeviceSide(number int32, address uint64, other int32, legacy bool) bool {
	switch host := m.devices.host; {
	case number < 0:
		return false
	case number == host:
		return m.devices.known(number) && m.allocations.containing(number, address) != nil
	case m.allocations.containing(number, address) != nil:
		return true
	case host == event.NoDevice:
		return !legacy && number != other && m.devices.known(number)
	default:
		return host == event.Host || number < host || m.devices.known(number)
	}
}

// reopened is for LLVM, which initializes its devices again when an offload library is reopened.
func (d *devices) reopened(local int32, typeName string) bool {
	for i := range d.table {
		if entry := &d.table[i]; entry.local == local && entry.typeName == typeName {
			entry.live = true
			return true
		}
	}
	return false
}

// numberOfRepeatedInit is for LLVM 18, where each plugin counts its devices from 0 in init,
// load and fini. A repeated number never renames a device that is in use.
func (d *devices) numberOfRepeatedInit(local int32) int32 {
	if !d.table[local].live {
		return local
	}
	if local == d.latest && d.usedInstead != event.NoDevice { // the holder was the other plugin's
		d.move(local, d.usedInstead)
		return local
	}
	number := local
	for int(number) < len(d.table) && d.table[number].typeName != "" {
		number++
	}
	return number
}

// moveLatestInitToFirstUse corrects that guess: LLVM 18 initializes a device when it is first
// used, so the next new number in a region is the device's true one.
func (d *devices) moveLatestInitToFirstUse(number int32) {
	switch {
	case d.latest == event.NoDevice:
	case d.latest == number:
		d.latest = event.NoDevice
	case d.table[number].typeName != "" || d.table[d.latest].used || number < d.table[d.latest].local:
	case d.table[d.latest].renumbered:
		d.move(d.latest, number)
		d.latest = event.NoDevice
	default:
		d.usedInstead = number
	}
}

func (d *devices) move(from, to int32) {
	source, target := &d.table[from], &d.table[to]
	target.typeName, target.local, target.live, target.renumbered = source.typeName, source.local, true, true
	source.typeName, source.live, source.renumbered = "", false, false
}

// globalNumber reads the plugin's number in a load, which follows its device's init.
func (d *devices) globalNumber(local int32) int32 {
	if local < 0 {
		return event.NoDevice
	}
	if d.latest != event.NoDevice && d.table[d.latest].local == local {
		return d.latest
	}
	return local
}
