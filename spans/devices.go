package spans

import "github.com/omptel/omptel/analysis/devices"

// KeyDeviceUse is on the process span. It holds a list of devices.Use as JSON.
const KeyDeviceUse = "omptel.device_use"

// DeviceAttributes are for the process span.
func DeviceAttributes(uses []devices.Use) []Attribute {
	if len(uses) == 0 {
		return nil
	}
	return []Attribute{String(KeyDeviceUse, devices.Encode(uses))}
}
