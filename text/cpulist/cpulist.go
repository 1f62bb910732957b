// Package cpulist reads and writes sets of cores in the kernel's list format, such as "0-3,8".
//
// The package is a part of the omptel program, not a public API: it may change in any release.
package cpulist

import (
	"math/bits"
	"strconv"
	"strings"
)

// maxCores is the most that Linux can be built for.
const maxCores = 8192

// Set has a bit for each core.
type Set [maxCores / 64]uint64

// Parse leaves out whatever is not a core or a range of cores.
func Parse(list string) (set Set) {
	for item := range strings.SplitSeq(strings.TrimSpace(list), ",") {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, badFirst := strconv.ParseUint(from, 10, 16)
		last, badLast := strconv.ParseUint(to, 10, 16)
		for core := first; badFirst == nil && badLast == nil && core <= min(last, maxCores-1); core++ {
			set[core/64] |= 1 << (core % 64)
		}
	}
	return set
}

// Add adds the other set's cores.
func (s *Set) Add(other *Set) {
	for i, word := range other {
		s[i] |= word
	}
}

// Overlaps says whether some core is in both sets.
func (s *Set) Overlaps(other *Set) bool {
	for i, word := range other {
		if s[i]&word != 0 {
			return true
		}
	}
	return false
}

// Count returns the number of cores.
func (s *Set) Count() (count int64) {
	for _, word := range s {
		count += int64(bits.OnesCount64(word))
	}
	return count
}

func (s *Set) has(core int) bool { return core < maxCores && s[core/64]&(1<<(core%64)) != 0 }

func (s *Set) String() string {
	var items []string
	for core := 0; core < maxCores; core++ {
		if !s.has(core) {
			continue
		}
		first := core
		for s.has(core + 1) {
			core++
		}
		item := strconv.Itoa(first)
		if core > first {
			item += "-" + strconv.Itoa(core)
		}
		items = append(items, item)
	}
	return strings.Join(items, ",")
}
