package sidecar

// This file measures how long the program waits for a core, and notes what could explain that.

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/text/cpulist"
)

// A killed program's files in /proc are gone, and so are a thread's once it ends. So they are read
// during the run: first at this age, and then whenever the run has grown by a quarter.
const firstLookAtCores = int64(200 * time.Millisecond)

// cores is the stage that watches the program's use of cores.
type cores struct {
	root     fs.FS
	folder   string // the program's, in root; empty if /proc does not show it
	launcher string

	start, due int64
	// The main thread's times count from the end of MPI_Init, since start-up is the launcher's business.
	before, main threadTimes
	busyThreads  int64
	allowed      cpulist.Set
	limit        *cpuLimit
	looked       bool
}

// threadTimes is the nanoseconds that a thread has run, and has waited on a run queue.
type threadTimes struct{ ran, waited int64 }

func (t threadTimes) wanted() int64 { return t.ran + t.waited }

func (c *cores) watch(program *tracedProgram, launcher string, now int64) {
	c.root, c.folder, c.launcher = os.DirFS("/"), strings.TrimPrefix(program.folder, "/"), launcher
	c.start, c.due, c.before = now, now+firstLookAtCores, c.times(c.folder)
}

// World implements event.Handler.
func (c *cores) World(int, int) { c.before = c.times(c.folder) }

func (c *cores) read(name string) string {
	if c.folder == "" {
		return ""
	}
	content, _ := fs.ReadFile(c.root, name) // It is empty if the thread is gone, or the kernel does not say.
	return string(content)
}

// field returns the rest of the line that begins with a key.
func field(content, key string) string {
	_, rest, _ := strings.Cut("\n"+content, "\n"+key)
	line, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(line)
}

func (c *cores) times(folder string) (t threadTimes) {
	_, _ = fmt.Sscan(c.read(path.Join(folder, "schedstat")), &t.ran, &t.waited)
	return t
}

func (c *cores) tick(now int64) {
	if c.folder != "" && now >= c.due {
		c.due = now + max(firstLookAtCores, (now-c.start)/4)
		c.look()
	}
}

func (c *cores) look() {
	main := c.times(c.folder)
	if main.wanted() == 0 {
		return
	}
	if !c.looked {
		c.looked, c.limit = true, c.findLimit()
	}
	c.main = main
	c.limit.update(c)

	var busy int64
	var allowed cpulist.Set
	threads, _ := fs.ReadDir(c.root, path.Join(c.folder, "task"))
	for _, thread := range threads {
		folder := path.Join(c.folder, "task", thread.Name())
		if 4*c.times(folder).wanted() >= main.wanted() {
			busy++
			allowed.Add(new(cpulist.Parse(field(c.read(path.Join(folder, "status")), "Cpus_allowed_list:"))))
		}
	}
	if busy >= c.busyThreads { // At the exit, the other threads have ended.
		c.busyThreads, c.allowed = busy, allowed
	}
}

// attributes is for the process span. A program that has exited is still there, waiting for the sidecar.
func (c *cores) attributes(exited bool) (all []spans.Attribute) {
	if exited && (c.looked || c.launcher != "") { // A very short program's exit is not held up.
		c.look()
	}
	if c.main.waited <= c.before.waited {
		return nil
	}
	all = append(all,
		spans.Int(spans.KeyCoreWait, c.main.waited-c.before.waited), spans.Int(spans.KeyCoreUse, c.main.ran-c.before.ran),
		spans.Int(spans.KeyBusyThreads, c.busyThreads), spans.String(spans.KeyAllowedCores, c.allowed.String()),
		spans.String(spans.KeyOnlineCores, strings.TrimSpace(c.read("sys/devices/system/cpu/online"))))
	if c.launcher != "" {
		all = append(all, spans.String(spans.KeyLauncher, c.launcher))
	}
	if c.limit != nil {
		all = append(all, spans.Int(spans.KeyCoreLimit, c.limit.millicores), spans.Int(spans.KeyThrottled, c.limit.throttled-c.limit.before))
	}
	return all
}

// cpuLimit is a cgroup's quota of CPU time.
type cpuLimit struct {
	folder            string
	millicores        int64
	before, throttled int64
}

// findLimit returns the tightest limit of the program's cgroup and those above it, or nil.
func (c *cores) findLimit() (tightest *cpuLimit) {
	for line := range strings.Lines(c.read(path.Join(c.folder, "cgroup"))) {
		parts := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(parts) < 3 || parts[1] != "" && !slices.Contains(strings.Split(parts[1], ","), "cpu") {
			continue
		}
		for group := path.Join("/", parts[2]); ; group = path.Dir(group) {
			// Version 2 of cgroups names no controller and has one file. Version 1 has the other two.
			folder := path.Join("sys/fs/cgroup", parts[1], group)
			var quota, period int64
			_, _ = fmt.Sscan(c.read(folder+"/cpu.max")+c.read(folder+"/cpu.cfs_quota_us")+c.read(folder+"/cpu.cfs_period_us"), &quota, &period)
			if quota > 0 && period > 0 && (tightest == nil || 1000*quota/period < tightest.millicores) {
				tightest = &cpuLimit{folder: folder, millicores: 1000 * quota / period}
			}
			if group == "/" {
				break
			}
		}
	}
	if tightest != nil {
		tightest.update(c)
		tightest.before = tightest.throttled
	}
	return tightest
}

func (l *cpuLimit) update(c *cores) {
	if l == nil {
		return
	}
	stat := c.read(l.folder + "/cpu.stat")
	microseconds, _ := strconv.ParseInt(field(stat, "throttled_usec "), 10, 64) // version 2
	nanoseconds, _ := strconv.ParseInt(field(stat, "throttled_time "), 10, 64)  // version 1
	l.throttled = max(l.throttled, 1000*microseconds+nanoseconds)
}
