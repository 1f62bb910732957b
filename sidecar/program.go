package sidecar

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/omptel/omptel/launch/supervise"
	"github.com/omptel/omptel/spans"
)

// statusWait allows for a large process, which takes a while from its death to its parent's wait.
const statusWait = 2 * time.Second

// tracedProgram is the process whose spans are exported. It is not the sidecar's child, so
// how it ended must be asked of others.
type tracedProgram struct {
	folder     string // in /proc; empty if that shows another PID namespace
	pidfd      int
	forked     bool
	supervisor *supervise.Link
}

type programEnd struct {
	program *tracedProgram
	// exited says that it ran its exit handlers, and interrupted that it did not end by choice.
	exited, interrupted bool
	// forked says that it is a forked child that never called exec.
	forked     bool
	failure    string
	attributes []spans.Attribute
}

func watchProgram(pid int, forked bool, supervisor *supervise.Link) *tracedProgram {
	program := &tracedProgram{pidfd: -1, forked: forked, supervisor: supervisor}
	if self, _ := os.Readlink("/proc/self"); self == strconv.Itoa(os.Getpid()) {
		program.folder = fmt.Sprintf("/proc/%d/", pid)
	}
	if pidfd, err := unix.PidfdOpen(pid, 0); err == nil {
		program.pidfd = pidfd
	}
	return program
}

func (p *tracedProgram) exited(code int) programEnd {
	end := endOfStatus(syscall.WaitStatus(code << 8))
	end.program, end.exited, end.forked = p, true, p.forked
	return end
}

func endOfStatus(status syscall.WaitStatus) programEnd {
	if status.Signaled() {
		name := unix.SignalName(status.Signal())
		if name == "" {
			name = "signal " + strconv.Itoa(int(status.Signal()))
		}
		return programEnd{
			interrupted: true, failure: "the process was killed by " + name,
			attributes: []spans.Attribute{spans.String(spans.KeyExitSignal, name)},
		}
	}
	end := programEnd{attributes: []spans.Attribute{spans.Int(spans.KeyExitCode, int64(status.ExitStatus()))}}
	if status.ExitStatus() != 0 {
		end.failure = fmt.Sprintf("the process ended with status %d", status.ExitStatus())
	}
	return end
}

// howItEnded is for a program that is gone without its exit handlers.
func (p *tracedProgram) howItEnded() programEnd {
	status, exiting, known := p.readStat()
	if known && !exiting {
		return programEnd{interrupted: true, forked: p.forked} // it called exec
	} else if !known {
		status, known = p.reapedStatus()
	}
	// A forked worker is meant to end by _exit, or by the SIGTERM with which its parent closes a pool.
	if p.forked && (!known || status.Signal() == unix.SIGTERM) {
		return programEnd{forked: true, interrupted: !known}
	}
	end := programEnd{interrupted: true, failure: "the process died, or left without running its exit handlers"}
	if known {
		end = endOfStatus(status)
	}
	end.forked = p.forked
	return end
}

// reapedStatus is for after the parent has waited, when /proc no longer knows. A pidfd does, on Linux 6.15 and later.
func (p *tracedProgram) reapedStatus() (status syscall.WaitStatus, known bool) {
	info := unix.PidfdInfo{Mask: unix.PIDFD_INFO_EXIT}
	if unix.IoctlPidfdInfo(p.pidfd, &info) == nil && info.Mask&unix.PIDFD_INFO_EXIT != 0 {
		return syscall.WaitStatus(info.Exit_code), true
	}
	return p.supervisor.Status(statusWait)
}

// readStat reads the fields "flags" and "exit_code" of proc_pid_stat(5).
func (p *tracedProgram) readStat() (status syscall.WaitStatus, exiting, found bool) {
	const firstField, flagsField, exitCodeField, flagExiting = 3, 9, 52, 0x4
	stat := p.read("stat")
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= exitCodeField-firstField {
		return 0, false, false
	}
	flags, _ := strconv.ParseUint(fields[flagsField-firstField], 10, 64)
	code, _ := strconv.Atoi(fields[exitCodeField-firstField])
	return syscall.WaitStatus(code), flags&flagExiting != 0, true
}

func (p *tracedProgram) read(name string) []byte {
	if p.folder == "" {
		return nil
	}
	content, _ := os.ReadFile(p.folder + name) // empty once the process is gone
	return content
}

// died says that what was open was cut off by a failure.
func (e programEnd) died() bool { return !e.exited && e.failure != "" }
