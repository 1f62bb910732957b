package exporter

import (
	"errors"
	"hash/crc32"
	"os"

	"golang.org/x/sys/unix"
)

var errInUse = errors.New("another process is writing to it")

// lockFor locks a trace file on behalf of a traced process, or gives errInUse if a live one has it.
//
// A sidecar outlasts a program that crashes or calls exec, and must not drive the next program to
// another file. So the lock says whose it is: it runs to infinity from an offset that holds the
// machine and the process id. If that process is gone, or is this one, the file may be used at
// once, and locked later. A file system without locks counts as locked.
func lockFor(file *os.File, pid int) (locked bool, err error) {
	const pidBits = 22 // Linux's PID_MAX_LIMIT
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	machine := 1<<32 | int64(crc32.ChecksumIEEE([]byte(hostName()+namespace)))
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: machine<<pidBits | int64(pid)}
	if err := unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &lock); !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EACCES) {
		return true, nil
	}
	if unix.FcntlFlock(file.Fd(), unix.F_OFD_GETLK, &lock) != nil || lock.Start>>pidBits != machine {
		return false, errInUse
	}
	if holder := int(lock.Start & (1<<pidBits - 1)); holder == pid || errors.Is(unix.Kill(holder, 0), unix.ESRCH) {
		return false, nil
	}
	return false, errInUse
}
