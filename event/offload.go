package event

import "math"

// Kind is what a region or an operation does.
type Kind uint8

// The kinds of regions and operations.
const (
	// NoRegion is the kind of a Region that only carries an operation outside any region.
	NoRegion Kind = iota
	Unknown
	Target
	TargetEnterData
	TargetExitData
	TargetUpdate
	Alloc
	Delete
	ToDevice
	FromDevice
	BetweenDevices
	Memset
	Associate
	Disassociate
	Submit
	DeviceLoad
	Kernel
	DeviceCopy
	DeviceMemset
	Parallel
	Kinds
)

// names gives each kind's value of omp.operation, and how its spans' names begin.
var names = [Kinds]struct{ operation, title string }{
	Unknown:         {"unknown", "unknown operation"},
	Target:          {"target", "target"},
	TargetEnterData: {"target_enter_data", "target enter data"},
	TargetExitData:  {"target_exit_data", "target exit data"},
	TargetUpdate:    {"target_update", "target update"},
	Alloc:           {"alloc", "alloc"},
	Delete:          {"delete", "delete"},
	ToDevice:        {"transfer_to_device", "copy to device"},
	FromDevice:      {"transfer_from_device", "copy from device"},
	BetweenDevices:  {"transfer_between_devices", "copy between devices"},
	Memset:          {"memset", "memset"},
	Associate:       {"associate", "associate"},
	Disassociate:    {"disassociate", "disassociate"},
	Submit:          {"submit", "submit"},
	DeviceLoad:      {"device_load", "load device image"},
	Kernel:          {"kernel", "kernel"},
	DeviceCopy:      {"device_copy", "device copy"},
	DeviceMemset:    {"device_memset", "device memset"},
	Parallel:        {"parallel", "parallel"},
}

// String is the value of omp.operation.
func (k Kind) String() string { return names[k].operation }

// Title is how the names of the kind's spans begin.
func (k Kind) Title() string { return names[k].title }

// IsRegion says whether the kind is a target construct, whose time includes its operations'.
func (k Kind) IsRegion() bool { return k >= Target && k <= TargetUpdate }

// IsTransfer says whether the kind is the host's side of a copy.
func (k Kind) IsTransfer() bool { return k >= ToDevice && k <= BetweenDevices }

// IsDeviceSide says whether the kind is timed by the device.
func (k Kind) IsDeviceSide() bool { return k >= Kernel && k <= DeviceMemset }

// Device numbers that name no device.
const (
	Host     int32 = -1
	NoDevice int32 = math.MinInt32
)

// Region is a target construct with all that was done for it.
type Region struct {
	Timing
	// Slot is small, and differs between all regions that have not been handed over.
	Slot int
	Kind Kind
	// Code is the runtime's number for an Unknown kind.
	Code         int32
	ID           uint64
	Thread       int32
	Device       int32
	DeviceType   string
	TypeInferred bool
	Nowait       bool
	Site         *Site
	Callers      *Callers
	Scope        *Scope
	// Operations holds the first MaxOperations, and the device's own work for them.
	Operations []Operation
	// SurplusFreed lists the allocations that were freed by the deletes past those.
	SurplusFreed []uint64
}

// MaxOperations is how many of a region's operations are kept one by one.
const MaxOperations = 1000

// Class is what operations must share to be summed up.
type Class struct {
	Kind Kind
	// Direction is a DeviceCopy's.
	Direction Direction
	// Src and Dest are a data operation's devices, or NoDevice. A DeviceLoad has its in Dest.
	Src, Dest int32
	// Name is a data operation's variable, or a kernel's symbol.
	Name string
}

// Direction is where a DeviceCopy goes.
type Direction uint8

// The directions of copies.
const (
	UnknownDirection Direction = iota
	HostToDevice
	DeviceToHost
	DeviceToDevice
	WithinDevice
)

// String is the value of omp.copy.direction.
func (d Direction) String() string {
	return [...]string{"", "to_device", "from_device", "between_devices", "within_device"}[d]
}

// Operation is a data operation, a kernel launch, or the device's own work for one of these.
// Unknown addresses and ids are 0.
type Operation struct {
	Class
	Timing
	// ID is the host_op_id. A Kernel or DeviceCopy has that of the operation that issued it.
	ID                      uint64
	SrcAddress, DestAddress uint64
	Bytes                   uint64
	// Item is a data operation's own. Allocation, Origin and Host are those of its Buffer.
	Item, Origin     *Item
	Allocation, Host uint64
	// Remapped counts the operations on a buffer whose host range was mapped and freed before.
	Remapped int64
	// Code is a Submit's teams, or the runtime's number for an Unknown kind.
	Code            int32
	HasBytes        bool
	AddressInferred bool
	// Global says that the buffer is a declare target variable's, and Runtime that it is the runtime's own.
	Global, Runtime bool
	Activity        Activity
	// Content is nil unless a copy was hashed. It lasts only while the region is shown in the host's order.
	Content *Content
}

// HostSide is the host's address in a copy to or from a device.
func (op *Operation) HostSide() uint64 {
	if op.Kind == FromDevice {
		return op.DestAddress
	}
	return op.SrcAddress
}

// Content is what a copy between the host and a device held.
type Content struct {
	// Copied is its bytes. Replaced is the host's bytes that a copy from a device wrote over.
	Copied, Replaced Digest
}

// MaxBlocks is the most blocks that a Digest has.
const MaxBlocks = 256

// Digest stands for some bytes. It has Blocks only if they fill more than one.
type Digest struct {
	Hash, BlockBytes uint64
	Blocks           []uint64
}

// Set makes d equal to other, in memory of its own.
func (d *Digest) Set(other *Digest) {
	d.Hash, d.BlockBytes, d.Blocks = other.Hash, other.BlockBytes, append(d.Blocks[:0], other.Blocks...)
}

// Activity is what only the device knows of a Kernel or a DeviceCopy.
type Activity struct {
	Grid                      uint64
	Block, Stream             uint32
	Registers, SharedMemory   uint32
	Pinned, HostMemoryIsKnown bool
	// StreamIsKnown holds for SharedMemory too.
	StreamIsKnown bool
}

// Item is one variable at one site. Equal items are equal pointers.
type Item struct {
	Site     *Site
	Variable string
	// Index counts a process's items from 0.
	Index int
	// Map is how the variable came to be mapped there.
	Map MapType
}

// MapType is what the compiler says of a mapped variable. It is 0 where the compiler said nothing.
type MapType uint8

// The parts of a MapType.
const (
	// MapKnown is set for every variable that the compiler listed.
	MapKnown MapType = 1 << iota
	// MapAlways and MapDelete are the words `always` and `delete` of a map clause.
	MapAlways
	MapDelete
	// MapImplicit says that no clause names the variable.
	MapImplicit
	// MapPrivate says that it is firstprivate.
	MapPrivate
	// MapByMapper says that a `declare mapper` has a say in how it is mapped.
	MapByMapper
	// MapMembers says that it is a struct of which the clauses name only members.
	MapMembers
	// MapDescriptor says that a small descriptor goes by the same name, as with a Fortran allocatable.
	MapDescriptor
)

// Has says whether any of the parts is set.
func (m MapType) Has(parts MapType) bool { return m&parts != 0 }

// Buffer is an allocation on a device. The zero value is none.
type Buffer struct {
	ID, Address, Bytes uint64
	// Host is the address that it mirrors: the one that was mapped, else that of its first copy.
	Host uint64
	// Origin is the item that allocated it.
	Origin *Item
	Device int32
	// Explicit says that it was allocated for no host range, as by omp_target_alloc.
	Explicit, Remapped, Global, Runtime bool
}

// MemoryChange is a buffer that takes or gives up its memory.
type MemoryChange struct {
	Buffer *Buffer
	// Freed says that it gives the memory up, and Failed that the device had none to give.
	Freed, Failed bool
	Time          int64
	// Repeated says that the change is part of a pass with Repeats, and so has no true Time.
	Repeated bool
}
