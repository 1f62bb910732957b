package exporter

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// claim keeps other nodes away from a trace file. Lines that two nodes append to one file can
// overwrite each other, and on some cluster file systems a lock holds on one node only. But making
// a symbolic link is atomic on all of them. So a hidden link beside the file names the node that
// writes to it, and lockFor decides between the processes of that node.
type claim struct{ file, link string }

// claimLife is how long a claim holds after the last write. A node that dies cannot remove its own.
const claimLife = 10 * time.Minute

// thisNode has the boot id, as containers on several nodes can have one host name.
var thisNode = sync.OnceValue(func() string {
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return hostName() + "-" + strings.TrimSpace(string(boot))
})

func claimOn(path string) claim {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	return claim{path, filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".writer")}
}

// take gives errInUse if another node has the claim. Call it before each write, since a claim can
// expire. A folder that takes no links counts as claimed.
func (c claim) take() (made bool, err error) {
	node, err := os.Readlink(c.link)
	switch {
	case err != nil:
	case node == thisNode():
		return false, nil
	case c.expired():
		_ = os.Remove(c.link) // else the link cannot be made below
	default:
		return false, errInUse
	}
	err = os.Symlink(thisNode(), c.link)
	if errors.Is(err, fs.ErrExist) && !c.isOurs() {
		return false, errInUse
	}
	return err == nil, nil
}

func (c claim) isOurs() bool {
	node, _ := os.Readlink(c.link)
	return node == thisNode()
}

func (c claim) expired() bool {
	for _, path := range []string{c.link, c.file} {
		if info, err := os.Lstat(path); err == nil && time.Since(info.ModTime()) < claimLife {
			return false
		}
	}
	return true
}

// release must come after the file is closed, since only that shows other nodes its last lines.
func (c claim) release() {
	if c.isOurs() {
		_ = os.Remove(c.link) // else it expires
	}
}
