package sampling

// This file tells which file an address of the program belongs to.

import (
	"cmp"
	"os"
	"path"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"
)

// A library may be closed, and another take its addresses. So the list is read again at this age.
const staleModules = int64(5 * time.Second)

// Files whose names begin like these belong to an OpenMP runtime, to MPI or to omptel. Their time is not host code
// even between regions and calls, where idle threads spin in them and polls run.
var foreignFiles = []string{
	"libomp", "libiomp5", "libgomp", "libnvomp", "libcraymp", "libLLVMOffload",
	"libmpi.", "libmpi_", "libmpich", "libmpifort", "libopen-pal", "libopen-rte", "libpmix", "mca_", "libmca_",
	"libucp.", "libucs.", "libuct", "libucc.", "libfabric", "libpsm",
}

// mapping is an executable part of the program's memory.
type mapping struct {
	start, end, offset uint64
	path               string
	foreign            bool
}

type modules struct {
	// file is the process's list in /proc.
	file     string
	mappings []mapping
	readAt   int64
}

// around returns the mapping that a sample of this time fell into. If there is none, that has no path.
func (m *modules) around(address uint64, sampledAt, now int64) mapping {
	found, known := m.find(address)
	if sampledAt > m.readAt && (!known || now-m.readAt > staleModules) {
		m.read(now)
		found, _ = m.find(address)
	}
	return found
}

func (m *modules) find(address uint64) (mapping, bool) {
	at := sort.Search(len(m.mappings), func(i int) bool { return m.mappings[i].end > address })
	if at == len(m.mappings) || m.mappings[at].start > address {
		return mapping{}, false
	}
	return m.mappings[at], true
}

// read keeps the last list once the process is gone.
func (m *modules) read(now int64) {
	content, _ := os.ReadFile(m.file)
	if m.readAt = now; len(content) > 0 {
		m.mappings = parseMappings(string(content))
	}
}

// parseMappings reads the format of proc_pid_maps(5).
func parseMappings(content string) (all []mapping) {
	for line := range strings.Lines(content) {
		addresses, rest, _ := strings.Cut(line, " ")
		if len(rest) < 4 || rest[2] != 'x' {
			continue
		}
		fields := strings.SplitN(rest, " ", 5) // permissions, offset, device, inode and path
		if len(fields) < 5 {
			fields = append(fields, make([]string, 5)...)
		}
		start, end, _ := strings.Cut(addresses, "-")
		m := mapping{start: hexadecimal(start), end: hexadecimal(end), offset: hexadecimal(fields[1])}
		m.path = strings.Clone(cmp.Or(strings.TrimSpace(fields[4]), "[generated code]"))
		m.foreign = slices.ContainsFunc(foreignFiles, func(name string) bool { return strings.HasPrefix(path.Base(m.path), name) })
		all = append(all, m)
	}
	return all
}

func hexadecimal(digits string) uint64 {
	number, _ := strconv.ParseUint(digits, 16, 64)
	return number
}
