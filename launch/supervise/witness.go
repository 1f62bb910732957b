package supervise

import (
	"encoding/binary"
	"math"
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// witnessPatience covers a sender that signals a job's processes one by one, as Slurm does.
	witnessPatience = 50 * time.Millisecond
	// witnessTimeout is for a witness that someone has stopped.
	witnessTimeout = 5 * time.Second
)

// witness tells a signal to this process from one to the whole job. A terminal, mpirun and Slurm
// reach the program themselves, and many programs take a second SIGINT or SIGTERM as the order to
// give up their checkpoint. Nothing in a signal says how it was addressed. So the witness is one
// more process in the group, whose pid nobody knows, with every signal blocked: what is pending
// there went to all.
type witness struct {
	pid    int
	socket *os.File
}

// witnessState is all that the forked child touches.
type witnessState struct {
	socket, otherEnd uintptr
	name             [16]byte
	commandLine      [][]byte
	timeout          unix.Timespec
	set              uint64
}

// startWitness returns nil if there are no resources for one, and every signal is then passed on.
func startWitness() *witness {
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_SEQPACKET|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	state := &witnessState{socket: uintptr(ends[1]), otherEnd: uintptr(ends[0]), timeout: unix.NsecToTimespec(int64(witnessPatience))}
	copy(state.name[:], "signal-witness")
	for _, arg := range os.Args { // these strings lie in the memory that ps reads
		state.commandLine = append(state.commandLine, unsafe.Slice(unsafe.StringData(arg), len(arg)))
	}
	w := &witness{}
	withSignalMask(math.MaxUint64, func() { w.pid = forkWitness(state) })
	_ = syscall.Close(ends[1])
	_ = syscall.SetNonblock(ends[0], true) // lets os.File keep deadlines
	w.socket = os.NewFile(uintptr(ends[0]), "witness")
	if w.pid < 0 {
		_ = w.socket.Close()
		return nil
	}
	return w
}

// saw says whether the witness got the signal as well.
func (w *witness) saw(number syscall.Signal) bool {
	if w == nil {
		return false
	}
	var set [sigsetSize]byte
	binary.NativeEndian.PutUint64(set[:], 1<<(number-1))
	defer limit(w.socket, witnessTimeout)()
	_, err := w.socket.Write(set[:])
	if err == nil {
		_, err = w.socket.Read(set[:])
	}
	if err != nil {
		_ = w.socket.Close() // a late answer would be taken for the next one
	}
	return err == nil && set != [sigsetSize]byte{}
}

func (w *witness) stop() {
	if w != nil {
		_ = w.socket.Close()
		_ = syscall.Kill(w.pid, syscall.SIGKILL)
		_, _ = syscall.Wait4(w.pid, nil, unix.WCLONE, nil)
	}
}

// forkWitness forks with no exec, since the Go runtime would unblock signals, and with no exit
// signal, which hides the child from reap. Only one thread lives on in the child, so that makes
// system calls and nothing else. It ends when the supervisor does.
//
//go:nosplit
//go:norace
func forkWitness(s *witnessState) int {
	pid, _, errno := syscall.RawSyscall6(unix.SYS_CLONE, 0, 0, 0, 0, 0, 0)
	if errno != 0 {
		return -1
	}
	if pid != 0 {
		return int(pid)
	}
	_, _, _ = syscall.RawSyscall6(unix.SYS_CLOSE, s.otherEnd, 0, 0, 0, 0, 0)
	// Whoever signals omptel by its name or command line must not hit the witness too.
	_, _, _ = syscall.RawSyscall6(unix.SYS_PRCTL, unix.PR_SET_NAME, uintptr(unsafe.Pointer(&s.name)), 0, 0, 0, 0)
	for _, arg := range s.commandLine {
		clear(arg)
	}
	for {
		if size, _, _ := syscall.RawSyscall6(unix.SYS_READ, s.socket, uintptr(unsafe.Pointer(&s.set)), sigsetSize, 0, 0, 0); size != sigsetSize {
			_, _, _ = syscall.RawSyscall6(unix.SYS_EXIT, 0, 0, 0, 0, 0, 0)
		}
		if _, _, errno := syscall.RawSyscall6(unix.SYS_RT_SIGTIMEDWAIT, uintptr(unsafe.Pointer(&s.set)), 0, uintptr(unsafe.Pointer(&s.timeout)), sigsetSize, 0, 0); errno != 0 {
			s.set = 0
		}
		_, _, _ = syscall.RawSyscall6(unix.SYS_WRITE, s.socket, uintptr(unsafe.Pointer(&s.set)), sigsetSize, 0, 0, 0)
	}
}
