package shim

// The kinds of records that libomptel-cupti.so writes. cupti/records.h defines them.
const (
	RecordDeviceProgress = RecordFirstDeviceTime + iota
	RecordDeviceCall
	RecordDeviceKernel
	RecordDeviceCopy
	RecordDeviceMemset
)

// DeviceProgress is the payload of RecordDeviceProgress.
type DeviceProgress struct {
	DeliveredUntil, Lost, Now, Ticks uint64
}

// DeviceCall is the payload of RecordDeviceCall.
type DeviceCall struct {
	Operation   uint64
	Correlation uint32
}

// DeviceWork is what kernels and copies have in common.
type DeviceWork struct {
	Start, End          uint64
	Correlation, Stream uint32
}

// DeviceKernel is the payload of RecordDeviceKernel.
type DeviceKernel struct {
	Work             DeviceWork
	Name, Grid       uint64
	SharedMemory     uint32
	Block, Registers uint16
}

// DeviceCopy is the payload of RecordDeviceCopy and RecordDeviceMemset.
type DeviceCopy struct {
	Work                  DeviceWork
	Bytes                 uint64
	Direction, HostMemory uint8
}

// The directions of a DeviceCopy.
const (
	CopyUnknown = iota
	CopyToDevice
	CopyFromDevice
	CopyBetweenDevices
	CopyWithinDevice
)

// The host memory of a DeviceCopy.
const (
	HostMemoryUnknown = iota
	HostMemoryPageable
	HostMemoryPinned
)
