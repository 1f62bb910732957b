package shim

// The records of the MPI libraries. mpi/records.h says what each holds.
const (
	RecordMPIFunction = RecordFirstMPI + iota
	RecordMPIWorld
	RecordMPIBegin
	RecordMPIRequest
	RecordMPIMembers
	RecordMPIEnd
	RecordMPIPolls
	RecordMPIBuffers
)

// The flags of MPI records.
const (
	FlagMPIPaused     Flags = 8
	FlagMPIGap        Flags = 32
	FlagMPINothing    Flags = 64
	FlagMPIOvertaking Flags = 128
)

// MPIRole is what an MPI function does.
type MPIRole int32

// The code of a RecordMPIFunction.
const (
	RolePlain MPIRole = iota
	RoleInit
	RoleRooted
	RoleSend
	RoleReceive
	RoleExchange
	RoleProbe
	RoleMatch
	RoleFetch
	RolePrepareSend
	RolePrepareReceive
	RoleStart
	RoleCancel
	RoleRelease
	RoleWait
	RoleTest
	RoleCreate
	RoleDuplicate
	RoleConfigure
	RoleFree
	RolePreparePlain
	RolePrepareRooted
	RolePreparePartitionedSend
	RolePreparePartitionedReceive
	RoleSpawn
	RoleOpenSession
	RoleFinalize
	RoleControl
)

// The code of a RecordMPIWorld: how much of the program's communication the library sees.
const (
	SightAll = iota
	SightOtherABI
	SightBypassed
	SightStub
	SightRivals
)

// What stands for MPI_ANY_SOURCE, MPI_PROC_NULL, MPI_ROOT and MPI_ANY_TAG.
const (
	RankAny  = -1
	RankNone = -2
	RankRoot = -3
	TagAny   = -1
)

// MPIWorld is the payload of RecordMPIWorld.
type MPIWorld struct {
	World, Self uint64
	Rank, Size  int32
}

// MPIBegin is the payload of RecordMPIBegin.
type MPIBegin struct {
	Code, Comm, Handle           uint64
	Dest, Tag, Source, SourceTag int32
	Path                         uint64
}

// MPIArrival is what a status says.
type MPIArrival struct {
	Bytes       int64
	Source, Tag int32
}

// MPIRequest is the payload of RecordMPIRequest.
type MPIRequest struct {
	Handle  uint64
	Arrival MPIArrival
}

// MPIPolls is the payload of RecordMPIPolls.
type MPIPolls struct {
	Run, Path                          uint32
	Code, Started, Ended, Count, Ticks uint64
}

// MPIBuffers is the payload of RecordMPIBuffers.
type MPIBuffers struct{ Sent, Received uint64 }

// MPIEnd is the payload of RecordMPIEnd.
type MPIEnd struct {
	Started, Request, Made uint64
	Bytes                  int64
	Arrival                MPIArrival
}
