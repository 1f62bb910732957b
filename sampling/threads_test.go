package sampling

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

// ownBuffer samples the test's thread, and returns its id too.
func ownBuffer(t *testing.T) (*buffer, int) {
	runtime.LockOSThread()
	t.Cleanup(runtime.UnlockOSThread)
	b, err := openBuffer(0)
	if err != nil {
		testkit.Missing(t, "host code cannot be sampled: %v", err)
	}
	return b, unix.Gettid()
}

func TestABufferCountsItsThreadsSwitches(t *testing.T) {
	b, _ := ownBuffer(t)
	defer b.close()
	const naps = 20
	before := b.switches()
	for range naps {
		_ = unix.Nanosleep(&unix.Timespec{Nsec: int64(time.Millisecond)}, nil) // a signal may cut one short
	}
	if got := b.switches() - before; got < naps/2 {
		t.Errorf("%d naps gave %d switches", naps, got)
	}
}

// Each update seems to come an hour after the last, so the test's real time does not matter.
func TestAThreadRestsFromSamplingWhileItKeepsLeavingItsCore(t *testing.T) {
	const tooMany, few = 2 * maxSwitchRate * 3600, maxSwitchRate * 3600 / 2
	b, id := ownBuffer(t)
	folder := filepath.Join(t.TempDir(), fmt.Sprint(id))
	testkit.Must(t, os.Mkdir(folder, 0o700))
	s := Sampler{threads: threads{folder: filepath.Dir(folder) + "/", byID: map[int]*thread{id: {b, b.switches() - few}}, anyOpened: true}}
	isSampledAfter := func(switches int) bool {
		testkit.Must(t, os.WriteFile(folder+"/schedstat", fmt.Append(nil, 0, 0, switches), 0o600))
		s.threads.updated = time.Now().Add(-time.Hour)
		s.threads.update(func(*buffer) {})
		return s.threads.byID[id].buffer != nil
	}
	expect.Equal(t, "a calm thread is sampled", isSampledAfter(0), true)
	expect.Equal(t, "the problem", s.Problem(), "")

	s.threads.byID[id].switches -= tooMany
	expect.Equal(t, "a restless thread is sampled", isSampledAfter(0), false)
	expect.Equal(t, "it is sampled while it stays restless", isSampledAfter(tooMany), false)
	if !isSampledAfter(tooMany + few) {
		t.Fatal("it is not sampled once it is calm again")
	}
	s.threads.byID[id].buffer.close()
	expect.Contains(t, s.Problem(), "was not sampled for about 72", "sampling would have slowed them")
}
