package waits

import (
	"hash/fnv"
	"math/bits"
	"slices"
	"strconv"
)

// Past this many spans of one kind, only every second id is followed, then every fourth, and so on.
// Both ends of a message, and all members of a collective, share the id and so its fate.
const maxFollowed = 1 << 18

type sampler struct{ halvings int }

func (s sampler) follows(id uint64) bool { return bits.TrailingZeros64(id) >= s.halvings }

// thin drops what is no longer followed.
func thin[T any](s sampler, all []T, id func(*T) uint64) []T {
	return slices.DeleteFunc(all, func(one T) bool { return !s.follows(id(&one)) })
}

// parseID takes 16 hex digits, or else anything that a backend has made of them.
func parseID(text string) uint64 {
	if id, err := strconv.ParseUint(text, 16, 64); err == nil {
		return id
	}
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(text)) // a hash takes all it is given
	return hash.Sum64()
}
