package shim_test

import (
	"testing"

	"github.com/omptel/omptel/shim"
	"github.com/omptel/omptel/shim/shimtest"
)

func TestGoMirrorsTheMPIRecords(t *testing.T) {
	shimtest.Mirror{
		Structs: map[string]any{
			"mpi_world": &shim.MPIWorld{}, "mpi_begin": &shim.MPIBegin{}, "mpi_arrival": &shim.MPIArrival{},
			"mpi_request": &shim.MPIRequest{}, "mpi_end": &shim.MPIEnd{}, "mpi_polls": &shim.MPIPolls{}, "mpi_buffers": &shim.MPIBuffers{},
		},
		Constants: map[string]any{
			"RECORD_MPI_FUNCTION": shim.RecordMPIFunction, "RECORD_MPI_WORLD": shim.RecordMPIWorld,
			"RECORD_MPI_BEGIN": shim.RecordMPIBegin, "RECORD_MPI_REQUEST": shim.RecordMPIRequest,
			"RECORD_MPI_MEMBERS": shim.RecordMPIMembers, "RECORD_MPI_END": shim.RecordMPIEnd, "RECORD_MPI_POLLS": shim.RecordMPIPolls,
			"RECORD_MPI_BUFFERS": shim.RecordMPIBuffers,

			"FLAG_MPI_GAP": shim.FlagMPIGap, "FLAG_MPI_NOTHING": shim.FlagMPINothing, "FLAG_MPI_OVERTAKING": shim.FlagMPIOvertaking,
			"FLAG_MPI_PAUSED": shim.FlagMPIPaused,

			"ROLE_PLAIN": shim.RolePlain, "ROLE_INIT": shim.RoleInit, "ROLE_ROOTED": shim.RoleRooted, "ROLE_SEND": shim.RoleSend,
			"ROLE_RECEIVE": shim.RoleReceive, "ROLE_EXCHANGE": shim.RoleExchange, "ROLE_PROBE": shim.RoleProbe,
			"ROLE_MATCH": shim.RoleMatch, "ROLE_FETCH": shim.RoleFetch, "ROLE_PREPARE_SEND": shim.RolePrepareSend,
			"ROLE_PREPARE_RECEIVE": shim.RolePrepareReceive, "ROLE_START": shim.RoleStart, "ROLE_CANCEL": shim.RoleCancel,
			"ROLE_RELEASE": shim.RoleRelease, "ROLE_WAIT": shim.RoleWait, "ROLE_TEST": shim.RoleTest,
			"ROLE_CREATE": shim.RoleCreate, "ROLE_DUPLICATE": shim.RoleDuplicate, "ROLE_CONFIGURE": shim.RoleConfigure,
			"ROLE_FREE": shim.RoleFree, "ROLE_PREPARE_PLAIN": shim.RolePreparePlain, "ROLE_PREPARE_ROOTED": shim.RolePrepareRooted,
			"ROLE_PREPARE_PARTITIONED_SEND":    shim.RolePreparePartitionedSend,
			"ROLE_PREPARE_PARTITIONED_RECEIVE": shim.RolePreparePartitionedReceive, "ROLE_SPAWN": shim.RoleSpawn,
			"ROLE_OPEN_SESSION": shim.RoleOpenSession, "ROLE_FINALIZE": shim.RoleFinalize, "ROLE_CONTROL": shim.RoleControl,

			"SIGHT_ALL": shim.SightAll, "SIGHT_OTHER_ABI": shim.SightOtherABI, "SIGHT_BYPASSED": shim.SightBypassed,
			"SIGHT_STUB": shim.SightStub, "SIGHT_RIVALS": shim.SightRivals,
			"RANK_ANY": shim.RankAny, "RANK_NONE": shim.RankNone, "RANK_ROOT": shim.RankRoot, "TAG_ANY": shim.TagAny,
		},
	}.Check(t, "mpi/records.h")
}
