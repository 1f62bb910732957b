package exporter

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/omptel/omptel/config"
	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

// written waits until the spans so far are on disk.
func (r *run) written() *run {
	r.settle()
	return r
}

// filesIn leaves hidden files out.
func filesIn(dir string) []string {
	files, _ := filepath.Glob(filepath.Join(dir, "[^.]*"))
	return files
}

// eachDestination gives options that put all spans into one file in the folder.
func eachDestination(t *testing.T, test func(t *testing.T, dir string, options config.Config)) {
	t.Run("file", func(t *testing.T) {
		dir := filepath.Join(t.TempDir(), "out")
		test(t, dir, config.Config{File: filepath.Join(dir, "t.jsonl")})
	})
	t.Run("spool", func(t *testing.T) {
		dir := filepath.Join(t.TempDir(), "out")
		test(t, dir, config.Config{SpoolDir: dir})
	})
}

func TestWhatWasRemovedIsWrittenAgain(t *testing.T) {
	eachDestination(t, func(t *testing.T, dir string, options config.Config) {
		r := start(t, options).add(10).written()
		testkit.Must(t, os.Remove(filesIn(dir)[0]))
		r.add(10).written()
		requireEachOnce(t, testkit.ReadFiles(t, filesIn(dir)...), 20)

		testkit.Must(t, os.RemoveAll(dir)) // and no span follows
		expect.Contains(t, r.finish(), "was removed during the run")
		requireEachOnce(t, testkit.ReadFiles(t, filesIn(dir)...), 20)
		expect.Equal(t, "lost", r.Lost(), 0)
	})
}

func TestWhatCannotBeWrittenAgainIsCountedAndNotCalledKept(t *testing.T) {
	for cause, destroy := range map[string]func(dir string) error{
		"removed":   func(dir string) error { return errors.Join(os.RemoveAll(dir), os.WriteFile(dir, nil, 0o600)) },
		"truncated": func(dir string) error { return os.Truncate(filesIn(dir)[0], 0) },
	} {
		eachDestination(t, func(t *testing.T, dir string, options config.Config) {
			r := start(t, options).add(10).written()
			testkit.Must(t, destroy(dir))
			expect.Contains(t, r.finish(), "10 spans were lost", cause+" during the run")
			expect.Equal(t, "lines", len(r.lines), 1)
		})
	}
}

func TestRemovedSpoolStillReachesTheCollector(t *testing.T) {
	receiver := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	receiver.Stop()
	r := start(t, config.Config{Collector: collectorAt(receiver, testkit.GRPC), BatchSpans: 10}).add(10)
	testkit.Eventually(t, "a spool file", func() bool { return len(r.spoolFiles()) > 0 })
	testkit.Must(t, os.RemoveAll(r.options.SpoolDir))
	r.add(10).written()
	testkit.Must(t, receiver.Start())
	r.finish()
	requireEachOnce(t, receiver.Spans(), 20)
	expect.Equal(t, "files left", len(r.spoolFiles()), 0)
}

func TestRenamedFileIsFollowed(t *testing.T) {
	dir := t.TempDir()
	r := start(t, config.Config{File: dir + "/t.jsonl"}).add(10).written()
	testkit.Must(t, os.Rename(dir+"/t.jsonl", dir+"/moved.jsonl"))
	expect.Equal(t, "said", r.add(10).finish(), "")
	expect.Equal(t, "files", filesIn(dir), []string{dir + "/moved.jsonl"})
	requireEachOnce(t, testkit.ReadFiles(t, r.FilePath()), 20)
}

func TestOnlyAnotherLiveProcessKeepsOneFromAFile(t *testing.T) {
	ended := exec.Command("true")
	testkit.Must(t, ended.Run())
	for holder, files := range map[int]int{os.Getppid(): 2, ended.Process.Pid: 1, os.Getpid(): 1} {
		path := filepath.Join(t.TempDir(), "t.jsonl")
		first := startFor(t, holder, config.Config{File: path}).written()
		second := start(t, config.Config{File: path}).written()
		first.add(1).finish()
		said := second.add(2).finish()
		expect.Equal(t, "files", len(filesIn(filepath.Dir(path))), files)
		expect.Equal(t, "spans", len(testkit.ReadFiles(t, filesIn(filepath.Dir(path))...)), 3)
		expect.Equal(t, "a notice", said != "", files == 2)
	}
}

// claimElsewhere does what a sidecar on another node does, whose lock cannot be seen from here.
func claimElsewhere(t *testing.T, path string, age time.Duration) {
	link := claimOn(path).link
	_ = os.Remove(link)
	testkit.Must(t, os.Symlink("another-node", link))
	then := unix.NsecToTimeval(time.Now().Add(-age).UnixNano())
	testkit.Must(t, unix.Lutimes(link, []unix.Timeval{then, then}))
}

func TestAnotherNodesClaimKeepsOneFromAFileUntilItExpires(t *testing.T) {
	for age, diverted := range map[time.Duration]bool{0: true, 2 * claimLife: false} {
		dir := t.TempDir()
		path := filepath.Join(dir, "t.jsonl")
		claimElsewhere(t, path, age)
		r := start(t, config.Config{File: path}).add(3).written()
		expect.Equal(t, "the claim is this node's", claimOn(path).isOurs(), !diverted)
		expect.Equal(t, "a notice", r.finish() != "", diverted)
		expect.Equal(t, "another name", r.FilePath() != path, diverted)
		requireEachOnce(t, testkit.ReadFiles(t, filesIn(dir)...), 3)
		hidden, _ := filepath.Glob(filepath.Join(dir, ".*"))
		expect.Equal(t, "a claim is left", len(hidden) > 0, diverted)
	}
}

func TestWriterWhoseClaimExpiredLeavesTheFileAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "t.jsonl")
	r := start(t, config.Config{File: path}).add(3).written()
	claimElsewhere(t, path, 0)
	before, err := os.ReadFile(path)
	testkit.Must(t, err)
	theirs := string(before) + "the other node's line"
	testkit.Must(t, os.WriteFile(path, []byte(theirs), 0o600))

	expect.Contains(t, r.add(2).finish(), "another process is writing to "+path)
	requireEachOnce(t, testkit.ReadFiles(t, r.FilePath()), 5)
	after, _ := os.ReadFile(path)
	expect.Equal(t, "the first file", string(after), theirs)
}

func TestIdentifyMovesOnlyThisRunsSpans(t *testing.T) {
	for _, earlier := range []int{0, 5} {
		dir := t.TempDir()
		start(t, config.Config{File: dir + "/t.jsonl"}).add(earlier).finish()
		r := start(t, config.Config{File: dir + "/t.jsonl"}).add(10).written().add(1)
		r.Identify(dir+"/t.3.jsonl", spans.Int("mpi.rank", 3))
		expect.Equal(t, "said", r.add(1).finish(), "")

		moved := testkit.ReadFiles(t, r.FilePath())
		requireEachOnce(t, moved, 12)
		expect.Equal(t, "resource", moved[10].Resource, testkit.Attributes{"service.name": "test", "mpi.rank": int64(3)})
		expect.Equal(t, "the first file stays", len(filesIn(dir)) == 2, earlier > 0)
	}
}
