// What the MPI library writes to the rings. shim/mpi.go mirrors it. Nothing here depends on
// which MPI it is: handles are plain numbers, and wildcards have our own values.
#ifndef OMPTEL_MPI_RECORDS_H
#define OMPTEL_MPI_RECORDS_H

#include "../memory/layout.h"

// Each comment gives the record's code, payload and text. A call is a BEGIN, any REQUEST,
// MEMBERS or BUFFERS records, and an END, all on one ring.
enum mpi_record_kind {
  RECORD_MPI_FUNCTION = RECORD_FIRST_MPI, // enum mpi_role; text: the next function's name
  RECORD_MPI_WORLD,                       // enum mpi_sight; struct mpi_world
  RECORD_MPI_BEGIN,                       // the function's number; struct mpi_begin
  RECORD_MPI_REQUEST,                     // whether it was cancelled; struct mpi_request
  RECORD_MPI_MEMBERS,                     // 1 for a remote group; text: its world ranks, as int32_t
  RECORD_MPI_END,                         // the return code; struct mpi_end; text: the error
  RECORD_MPI_POLLS,                       // the function's number; struct mpi_polls
  RECORD_MPI_BUFFERS,                     // struct mpi_buffers
};

enum mpi_record_flags {
  FLAG_MPI_PAUSED = 8,      // the begin of a call that only keeps the counts true
  FLAG_MPI_GAP = 32,        // some record before this one, of any thread, found no space
  FLAG_MPI_NOTHING = 64,    // the end of a poll that found nothing, or of a stub's MPI_Init
  FLAG_MPI_OVERTAKING = 128 // the communicator's messages may overtake one another from now on
};

// What a function does. Whether it blocks shows in mpi_end.request.
enum mpi_role {
  ROLE_PLAIN,
  ROLE_INIT,
  ROLE_ROOTED, // a collective with a root
  ROLE_SEND,
  ROLE_RECEIVE,
  ROLE_EXCHANGE,
  ROLE_PROBE,
  ROLE_MATCH, // takes a message out of the queue,
  ROLE_FETCH, // and receives it
  ROLE_PREPARE_SEND,
  ROLE_PREPARE_RECEIVE,
  ROLE_START,
  ROLE_CANCEL,
  ROLE_RELEASE,
  ROLE_WAIT,
  ROLE_TEST,
  ROLE_CREATE, // a communicator
  ROLE_DUPLICATE,
  ROLE_CONFIGURE,
  ROLE_FREE,
  ROLE_PREPARE_PLAIN, // a persistent collective
  ROLE_PREPARE_ROOTED,
  ROLE_PREPARE_PARTITIONED_SEND,
  ROLE_PREPARE_PARTITIONED_RECEIVE,
  ROLE_SPAWN,
  ROLE_OPEN_SESSION,
  ROLE_FINALIZE,
  ROLE_CONTROL,
};

// How much of the program's communication passes through the wrappers.
enum mpi_sight {
  SIGHT_ALL,
  SIGHT_OTHER_ABI, // none: it uses another MPI than ours
  SIGHT_BYPASSED,  // none: it initialized MPI without the wrappers
  SIGHT_STUB,      // none: its MPI_Init was not that of the MPI that is loaded
  SIGHT_RIVALS,    // some or none, since it opened a second library with the same functions
};

enum { RANK_ANY = -1, RANK_NONE = -2, RANK_ROOT = -3, TAG_ANY = -1 };

struct mpi_world {
  uint64_t world;
  uint64_t self;
  int32_t rank;
  int32_t size;
};

// Ranks are the communicator's own.
struct mpi_begin {
  uint64_t code; // the return address
  uint64_t comm;
  uint64_t handle; // the message to fetch, or the only request of a wait
  int32_t dest;    // or the root
  int32_t tag;
  int32_t source;
  int32_t source_tag;
  uint64_t path; // the id of the call path, or 0
};

struct mpi_arrival {
  int64_t bytes;
  int32_t source;
  int32_t tag;
};

struct mpi_request {
  uint64_t handle;
  struct mpi_arrival arrival; // means something only for a receive that was completed
};

// Where a call's messages lie. An address is 0 unless the data follows it without holes.
struct mpi_buffers {
  uint64_t sent, received;
};

struct mpi_end {
  uint64_t started; // a poll's clock reading at its start, if its begin was written late
  uint64_t request; // 0 from a blocking call
  uint64_t made;    // a communicator or a matched message, or 0
  int64_t bytes;    // of the calling rank's own data, or -1
  struct mpi_arrival arrival;
};

// A run of polls that found nothing, so far. Its first record has FLAG_BEGIN and is on the ring
// of the polling thread. Its last has FLAG_END.
struct mpi_polls {
  uint32_t run;  // no other open run has this number
  uint32_t path; // the id of the first poll's call path, or 0
  uint64_t code;
  uint64_t started, ended; // clock readings
  uint64_t count;
  uint64_t ticks; // spent inside the polls
};

_Static_assert(sizeof(struct mpi_end) <= PAYLOAD_BYTES, "the largest payload does not fit");

#endif
