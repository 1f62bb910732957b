package shim_test

import (
	"testing"

	"github.com/omptel/omptel/shim"
	"github.com/omptel/omptel/shim/shimtest"
)

func TestGoMirrorsTheDeviceRecords(t *testing.T) {
	shimtest.Mirror{
		Structs: map[string]any{
			"device_progress": &shim.DeviceProgress{}, "device_call": &shim.DeviceCall{}, "device_work": &shim.DeviceWork{},
			"device_kernel": &shim.DeviceKernel{}, "device_copy": &shim.DeviceCopy{},
		},
		Constants: map[string]any{
			"RECORD_DEVICE_PROGRESS": shim.RecordDeviceProgress, "RECORD_DEVICE_CALL": shim.RecordDeviceCall,
			"RECORD_DEVICE_KERNEL": shim.RecordDeviceKernel, "RECORD_DEVICE_COPY": shim.RecordDeviceCopy, "RECORD_DEVICE_MEMSET": shim.RecordDeviceMemset,
			"COPY_UNKNOWN": shim.CopyUnknown, "COPY_TO_DEVICE": shim.CopyToDevice, "COPY_FROM_DEVICE": shim.CopyFromDevice,
			"COPY_BETWEEN_DEVICES": shim.CopyBetweenDevices, "COPY_WITHIN_DEVICE": shim.CopyWithinDevice,
			"HOST_MEMORY_UNKNOWN": shim.HostMemoryUnknown, "HOST_MEMORY_PAGEABLE": shim.HostMemoryPageable,
			"HOST_MEMORY_PINNED": shim.HostMemoryPinned,
		},
	}.Check(t, "cupti/records.h")
}
