package supervise

import (
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/omptel/omptel/awake"
	"github.com/omptel/omptel/launch/untraced"
)

// addressVariable names the supervisor's abstract socket. It is no setting.
const addressVariable = "_OMPTEL_SUPERVISOR"

// linkTimeout keeps a stopped supervisor from holding up a sidecar.
const linkTimeout = time.Second

// message is what a sidecar says, or shim/preload/exit.c. Each has one field set.
type message struct {
	Traced    int    `json:",omitempty"`
	Wrote     []byte `json:",omitempty"` // a path need not be UTF-8
	AskStatus bool   `json:",omitempty"`
	// Exiting comes from a process that has loaded OpenMP or MPI. It waits for the link to close.
	Exiting *struct{ MPI untraced.MPIState } `json:",omitempty"`
}

// answer follows Traced, to say that the supervisor will wait, and AskStatus.
type answer struct {
	Status syscall.WaitStatus
	Known  bool
	// First says that no sidecar has joined before.
	First bool
}

// Link is a sidecar's end. Without a supervisor its methods do nothing. Wrote may be called
// from any goroutine.
type Link struct {
	conn    *net.UnixConn
	answers *json.Decoder
	first   bool
}

// Join tells the supervisor, if there is one, that this process exports the spans of another.
// The supervisor then waits for Close, or for this process to end. Call it before the traced
// process is told to go on, which may die at once.
func Join(tracedPID int) *Link { return join(os.Getenv(addressVariable), tracedPID) }

func join(address string, tracedPID int) *Link {
	if address == "" {
		return &Link{}
	}
	// A launcher copies the variable to other hosts, where nobody listens.
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: "@" + address})
	if err != nil {
		return &Link{}
	}
	if _, sameUser := peer(conn); !sameUser {
		_ = conn.Close()
		return &Link{}
	}
	link := &Link{conn: conn, answers: json.NewDecoder(conn)}
	link.first = link.ask(message{Traced: tracedPID}, linkTimeout).First
	return link
}

// IsFirst says that there is a supervisor, and that no other sidecar joined it before this one.
func (l *Link) IsFirst() bool { return l.first }

// Wrote reports a trace file that this sidecar writes.
func (l *Link) Wrote(path string) {
	if full, err := filepath.Abs(path); err == nil {
		l.send(message{Wrote: []byte(full)})
	}
}

// Status returns how the traced process ended. It waits for that up to the timeout, but not at
// all unless the supervisor is that process's parent.
func (l *Link) Status(timeout time.Duration) (status syscall.WaitStatus, known bool) {
	reply := l.ask(message{AskStatus: true}, timeout)
	return reply.Status, reply.Known
}

// Close says that all spans are sent or saved.
func (l *Link) Close() {
	if l.conn != nil {
		_ = l.conn.Close()
	}
}

// ask returns the zero answer if none comes. A decoder that has timed out stays failed, so a late
// answer is never taken for the next one.
func (l *Link) ask(m message, timeout time.Duration) (reply answer) {
	if l.send(m) {
		defer limit(l.conn, timeout)()
		_ = l.answers.Decode(&reply)
	}
	return reply
}

func (l *Link) send(m message) bool {
	if l.conn == nil {
		return false
	}
	defer limit(l.conn, linkTimeout)()
	return json.NewEncoder(l.conn).Encode(m) == nil
}

// limit is a deadline that does not count time during which the job is suspended.
func limit(conn interface{ SetDeadline(time.Time) error }, timeout time.Duration) (stop func()) {
	_ = conn.SetDeadline(time.Time{})
	return awake.AfterFunc(timeout, func() { _ = conn.SetDeadline(time.Now()) })
}

// peer gives the pid at the other end, and whether its user is ours: an abstract socket has no
// file permissions.
func peer(conn *net.UnixConn) (pid int, sameUser bool) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			if other, err := syscall.GetsockoptUcred(int(fd), syscall.SOL_SOCKET, syscall.SO_PEERCRED); err == nil {
				pid, sameUser = int(other.Pid), int(other.Uid) == os.Geteuid()
			}
		})
	}
	return pid, sameUser
}
