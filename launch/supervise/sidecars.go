package supervise

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/omptel/omptel/launch/untraced"
)

// sidecars is the supervisor's end of every Link.
type sidecars struct {
	address  string
	listener *net.UnixListener
	// program is the pid whose status is ready once ended is closed.
	program int
	status  syscall.WaitStatus
	ended   chan struct{}

	mu       sync.Mutex
	traced   map[*net.UnixConn]int // the open links, with their pid once it is known
	joined   map[int]bool
	files    []string
	untraced map[int]untraced.Process
}

func listen() (*sidecars, error) {
	address := "omptel-" + rand.Text()
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: "@" + address})
	return &sidecars{
		address: address, listener: listener, ended: make(chan struct{}),
		traced: map[*net.UnixConn]int{}, joined: map[int]bool{}, untraced: map[int]untraced.Process{},
	}, err
}

func (s *sidecars) accept() {
	for {
		conn, err := s.listener.AcceptUnix()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // out of descriptors, until some sidecar ends
			time.Sleep(drainPoll)
		default:
			s.locked(func() { s.traced[conn] = 0 })
			go s.serve(conn)
		}
	}
}

func (s *sidecars) serve(conn *net.UnixConn) {
	defer conn.Close()
	defer s.locked(func() { delete(s.traced, conn) })
	decoder, pid := json.NewDecoder(conn), 0
	sender, sameUser := peer(conn)
	for sameUser {
		var m message
		if decoder.Decode(&m) != nil {
			return
		}
		switch {
		case m.Traced > 0:
			pid = m.Traced
			var reply answer
			s.locked(func() {
				reply.First = len(s.joined) == 0
				s.traced[conn], s.joined[pid] = pid, true
				delete(s.untraced, pid) // a library's destructor may start a sidecar
			})
			_ = json.NewEncoder(conn).Encode(reply)
		case m.Exiting != nil:
			s.noteExit(sender, m.Exiting.MPI)
			return
		case m.Wrote != nil:
			s.locked(func() { s.files = append(s.files, string(m.Wrote)) })
		case m.AskStatus && pid == s.program:
			<-s.ended
			_ = json.NewEncoder(conn).Encode(answer{Status: s.status, Known: true})
		case m.AskStatus:
			_ = json.NewEncoder(conn).Encode(answer{})
		}
	}
}

// noteExit keeps what is needed to tell later why a process had no sidecar. A script may run one
// program thousands of times, so equal ones are kept once.
func (s *sidecars) noteExit(pid int, mpi untraced.MPIState) {
	const mostPrograms = 64
	var wanted bool
	if s.locked(func() { wanted = !s.joined[pid] && len(s.untraced) < mostPrograms }); !wanted {
		return
	}
	process := untraced.Read(fmt.Sprintf("/proc/%d", pid))
	process.MPI = mpi
	s.locked(func() {
		maps.DeleteFunc(s.untraced, func(_ int, known untraced.Process) bool {
			return known.Executable == process.Executable && len(known.Libraries) == len(process.Libraries) && known.MPI == mpi
		})
		s.untraced[pid] = process
	})
}

// draining says whether the sidecar of a process that has ended is still at work. One whose
// process was left running in the background is not waited for.
func (s *sidecars) draining() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, pid := range s.traced {
		if pid == 0 || errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
			return true
		}
	}
	return false
}

func (s *sidecars) outcome() Outcome {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Outcome{
		Status:   s.status,
		Traced:   len(s.joined),
		Untraced: slices.SortedFunc(maps.Values(s.untraced), func(a, b untraced.Process) int { return strings.Compare(a.Executable, b.Executable) }),
		Files:    slices.Compact(slices.Sorted(slices.Values(s.files))),
	}
}

func (s *sidecars) locked(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}
