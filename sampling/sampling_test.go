package sampling

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/omptel/omptel/testkit/expect"
)

func TestMappingsAreToldApart(t *testing.T) {
	m := modules{mappings: parseMappings(`1000-2000 r--p 00000000 fe:00 11     /home/a b/app
2000-3000 r-xp 00001000 fe:00 11     /home/a b/app
4000-5000 r-xp 00000000 fe:00 12     /usr/lib/libomp.so.5
5000-6000 r-xp 00000000 fe:00 13     /usr/lib/libmpfr.so.6
7000-8000 rwxp 00000000 00:00 0
`)}
	for address, want := range map[uint64]mapping{
		0x1800: {},
		0x2000: {0x2000, 0x3000, 0x1000, "/home/a b/app", false},
		0x3000: {},
		0x4fff: {0x4000, 0x5000, 0, "/usr/lib/libomp.so.5", true},
		0x5000: {0x5000, 0x6000, 0, "/usr/lib/libmpfr.so.6", false},
		0x7000: {0x7000, 0x8000, 0, "[generated code]", false},
	} {
		if got, _ := m.find(address); got != want {
			t.Errorf("%#x is in %+v, want %+v", address, got, want)
		}
	}
}

func TestARefusalHasItsTrueReason(t *testing.T) {
	const open = "perf_event_open"
	for _, c := range []struct {
		policy policy
		call   string
		err    error
		want   string
	}{
		{policy{paranoid: 4}, open, unix.EACCES, "kernel.perf_event_paranoid is 4"},
		{policy{paranoid: 2, filtered: true}, open, unix.EPERM, "seccomp"},
		{policy{paranoid: 2, filtered: true}, open, unix.ENOSYS, "seccomp"},
		{policy{paranoid: 2, filtered: true}, open, unix.EACCES, "denies access"},
		{policy{paranoid: 2, filtered: true}, "mmap", unix.EPERM, "locked memory"},
		{policy{paranoid: 2}, open, unix.ENOSYS, "no perf events"},
	} {
		got := c.policy.explain(os.NewSyscallError(c.call, c.err))
		expect.Equal(t, got.Reason+" holds "+c.want, strings.Contains(got.Reason, c.want) && got.Fix != "", true)
	}
}
