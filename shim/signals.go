package shim

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	futexWait = 0
	futexWake = 1
)

// Attach maps the memory that the library handed to this process.
func Attach() (*Reader, error) {
	var status unix.Stat_t
	if err := unix.Fstat(FDMemory, &status); err != nil {
		return nil, fmt.Errorf("no shared memory: %w", err)
	}
	memory, err := unix.Mmap(FDMemory, 0, int(status.Size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_NORESERVE)
	if err != nil {
		return nil, fmt.Errorf("mapping the shared memory: %w", err)
	}
	return NewReader(memory)
}

// Pulse shows the program that the sidecar lives. Call it four times a second, and not from the
// reading goroutine, which a disk may block. After Release it does nothing.
func (r *Reader) Pulse() {
	r.pulse.Lock()
	defer r.pulse.Unlock()
	if r.pulse.count != PulseDone {
		r.pulse.count = (r.pulse.count + 1) % PulseDone
		r.header.Pulse.Store(r.pulse.count)
	}
}

// Send lets the program, which has been waiting for the plan, go on.
func (plan Plan) Send(to io.Writer) error {
	plan.Version = LayoutVersion
	return binary.Write(to, binary.NativeEndian, plan)
}

// AwaitProgramEnd returns once the program has exited, died or called exec. Each of them
// removes the mapping that holds the lock.
func AwaitProgramEnd() {
	for errors.Is(unix.Flock(FDMemory, unix.LOCK_EX), unix.EINTR) {
		continue
	}
}

// Wait sleeps until a writer has asked for a Drain since the last one began, or for the timeout.
func (r *Reader) Wait(timeout time.Duration) {
	// The library gives the sidecar's timers a wide slack, but the ranks of a launch must wake together.
	// The slack belongs to a thread, and this goroutine may be on another each time.
	const slack = 50 * time.Microsecond
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(slack), 0, 0, 0)
	limit := unix.NsecToTimespec(timeout.Nanoseconds())
	futex(&r.header.Wake, futexWait, r.wakes, &limit)
}

// Wake ends a Wait.
func (r *Reader) Wake() {
	r.header.Wake.Add(1)
	futex(&r.header.Wake, futexWake, 1, nil)
}

// Exited gives the exit status, if the program is in its exit and waits for Release.
func (r *Reader) Exited() (status int, exited bool) {
	word := r.header.Exit.Load()
	return int(uint8(word)), word>>32 == ExitMark
}

// Release lets an exiting program go. It is the last call.
func (r *Reader) Release() {
	r.pulse.Lock()
	defer r.pulse.Unlock()
	r.pulse.count = PulseDone
	r.header.Pulse.Store(PulseDone)
	futex(&r.header.Pulse, futexWake, math.MaxInt32, nil)
}

func futex(word *atomic.Uint32, operation int, value uint32, timeout *unix.Timespec) {
	// Every outcome, a timeout or an interruption too, means the same to the callers: look again.
	_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), uintptr(operation), uintptr(value),
		uintptr(unsafe.Pointer(timeout)), 0, 0)
}

// MPIState says whether a program that has Exited had started MPI: enum mpi_state in startup_shared.h.
func (r *Reader) MPIState() int { return int(r.header.MpiState.Load()) }
