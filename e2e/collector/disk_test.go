package collector

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/omptel/omptel/testkit"
)

func TestNearTheDiskLimitSpansFoldAndTotalsHold(t *testing.T) {
	t.Parallel()
	const limit = 2 << 20
	for name, env := range map[string][]string{"t.jsonl": {"OMPTEL_FILE=t.jsonl"}, "omptel-spool/*": stopped(t).Env(testkit.GRPC)} {
		// The pause lets the sidecar find out that its spans go to disk.
		program, input := pause(t, regions(t, 1, 20_000).Env(env...).Env(fmt.Sprint("OMPTEL_DISK_LIMIT=", limit)))
		var files []string
		testkit.Eventually(t, name, func() bool {
			files, _ = filepath.Glob(filepath.Join(program.Dir, name))
			return len(files) > 0
		})
		_ = input.Close()
		requireSaid(t, program.Wait(), "OMPTEL_DISK_LIMIT")
		requireWholeRun(t, testkit.ReadFiles(t, files...), 20_001)
		if info, err := os.Stat(files[0]); err != nil || info.Size() > limit {
			t.Errorf("%s is over the limit: %v", name, err)
		}
	}
}

func TestPastTheDiskLimitLossIsCounted(t *testing.T) {
	t.Parallel()
	r := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	// With the times of steps, the process span alone may be over this limit.
	result := regions(t, 1000).To(r).Env("OMPTEL_FILE=t.jsonl", "OMPTEL_DISK_LIMIT=6KiB", "OMPTEL_STEP=off").MustRun()
	requireWholeRun(t, r.Spans(), 1000)
	written := testkit.ReadFiles(t, filepath.Join(result.Dir, "t.jsonl"))
	lost := r.Count() - len(written)
	requireSaid(t, result, fmt.Sprintf("%d spans were lost", lost), "OMPTEL_DISK_LIMIT is reached")

	var counted int64
	process := written.Role("process").Only(t)
	for key := range process.Attributes {
		if strings.HasPrefix(key, "omptel.lost.") {
			counted += process.Attributes.Int(key)
		}
	}
	if counted != int64(lost) {
		t.Errorf("%d spans were lost, but the process span has %v", lost, process.Attributes)
	}
}

func TestDiskThatFailsIsNamedAndLossIsCounted(t *testing.T) {
	t.Parallel()
	r := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	regions(t, 10).To(r).MustRun()
	lost := fmt.Sprintf("%d spans were lost", r.Count())

	// Root may write to any folder, but not to one under a file.
	const unwritable = os.DevNull + "/folder"
	requireSaid(t, regions(t, 10).Env("OMPTEL_FILE=/dev/full").MustRun(), lost, "/dev/full", "no space left on device")
	requireSaid(t, regions(t, 10).Env("OMPTEL_FILE="+unwritable+"/t.jsonl").MustRun(), lost, unwritable, "not a directory")
	requireSaid(t, regions(t, 10).To(stopped(t)).Env("OMPTEL_SPOOL_DIR="+unwritable).MustRun(), lost, unwritable, "not a directory")
}
