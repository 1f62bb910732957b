package supervise

import (
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

// inherited is how this process's caller left its signals, which is how the program must find them.
type inherited struct {
	// Each has bit n-1 for signal n.
	ignored, blocked uint64
}

func (s inherited) ignores(number syscall.Signal) bool { return s.ignored>>(number-1)&1 != 0 }

// inheritedSignals reads what the Go runtime noted before it replaced the actions and the mask.
// No function tells that, so its two variables are found by name in this executable.
func inheritedSignals() inherited {
	var actions [lastSignal + 1]uint64
	var signals inherited
	if readOwnVariables(map[string]any{"runtime.fwdSig": &actions, "runtime.initSigmask": &signals.blocked}) != nil {
		return withoutSymbols()
	}
	for bit, action := range actions[1:] {
		if action == actionIgnore {
			signals.ignored |= 1 << bit
		}
	}
	return signals
}

// withoutSymbols is for a stripped or position-independent executable.
// It gives what the runtime has left as it was: an ignored SIGHUP or SIGINT, and most of the mask.
func withoutSymbols() (signals inherited) {
	for number := syscall.Signal(1); number <= lastSignal; number++ {
		if signal.Ignored(number) {
			signals.ignored |= 1 << (number - 1)
		}
	}
	var mask unix.Sigset_t
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, nil, &mask)
	signals.blocked = mask.Val[0]
	return signals
}
