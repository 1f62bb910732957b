package sidecar

import (
	"testing"
	"testing/fstest"

	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/testkit/expect"
)

func TestCoresAreKnownAfterTheProgramIsKilled(t *testing.T) {
	for version, group := range map[string]struct {
		files               map[string]string
		stat, before, after string
	}{
		"cgroups 2": {
			map[string]string{
				"proc/7/cgroup": "0::/job/step/task\n", "sys/fs/cgroup/job/cpu.max": "150000 100000\n",
				"sys/fs/cgroup/job/step/cpu.max": "400000 100000\n", "sys/fs/cgroup/job/step/task/cpu.max": "max 100000\n",
			},
			"sys/fs/cgroup/job/cpu.stat", "nr_throttled 1\nthrottled_usec 5\n", "nr_throttled 2\nthrottled_usec 8\n",
		},
		"cgroups 1 in a container": {
			map[string]string{
				"proc/7/cgroup": "5:cpuset:/x\n4:cpu,cpuacct:/docker/abc\n",
				"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "150000\n", "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000\n",
			},
			"sys/fs/cgroup/cpu,cpuacct/cpu.stat", "throttled_time 5000\n", "throttled_time 8000\n",
		},
	} {
		root := fstest.MapFS{}
		write := func(files map[string]string) {
			for name, content := range files {
				root[name] = &fstest.MapFile{Data: []byte(content)}
			}
		}
		write(group.files)
		write(map[string]string{"sys/devices/system/cpu/online": "0-15\n", "proc/7/schedstat": "10 20 1\n", group.stat: group.before})
		c := &cores{root: root, folder: "proc/7/", launcher: "Slurm"}
		c.World(0, 2)
		c.tick(firstLookAtCores)
		write(map[string]string{
			"proc/7/schedstat": "110 320 9\n", group.stat: group.after,
			"proc/7/task/7/schedstat": "110 320 9\n", "proc/7/task/7/status": "Cpus_allowed:\t4\nCpus_allowed_list:\t2\n",
			"proc/7/task/8/schedstat": "100 200 9\n", "proc/7/task/8/status": "Cpus_allowed_list:\t3\n",
			"proc/7/task/9/schedstat": "1 1 1\n", "proc/7/task/9/status": "Cpus_allowed_list:\t0-15\n",
		})
		c.tick(2 * firstLookAtCores)
		delete(root, "proc/7/schedstat")
		c.tick(3 * firstLookAtCores)
		expect.Equal(t, version, c.attributes(false), []spans.Attribute{
			spans.Int(spans.KeyCoreWait, 300), spans.Int(spans.KeyCoreUse, 100), spans.Int(spans.KeyBusyThreads, 2),
			spans.String(spans.KeyAllowedCores, "2-3"), spans.String(spans.KeyOnlineCores, "0-15"), spans.String(spans.KeyLauncher, "Slurm"),
			spans.Int(spans.KeyCoreLimit, 1500), spans.Int(spans.KeyThrottled, 3000),
		})
	}
}
