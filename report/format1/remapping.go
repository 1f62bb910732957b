package format1

import "cmp"

const remappingsPerRange = 10

// repeatedMappings returns the items that map an array again and again. With each come the items
// that make up its cost: itself, and the lines that allocate nothing and mostly copy or free
// buffers that were mapped again, such as `target exit data`.
func repeatedMappings(items []*traffic) map[*traffic][]*traffic {
	mostRanges := map[int64]int64{} // by size
	var mappings, users []*traffic
	for _, t := range items {
		size := t.allocations.meanBytes()
		mostRanges[size] = max(mostRanges[size], t.newRanges())
		if t.remappings > 0 && !t.private {
			mappings = append(mappings, t)
		}
		if t.allocations.Count == 0 && t.uses > 0 && 2*t.remappedUses >= t.uses {
			users = append(users, t)
		}
	}
	parts := map[*traffic][]*traffic{}
	for _, t := range items {
		// A line with no new range of its own may be a second pass over another line's.
		size := t.allocations.meanBytes()
		if size >= arrayBytes && t.mapsAgainAndAgain(cmp.Or(t.newRanges(), mostRanges[size])) {
			parts[t] = []*traffic{t}
		}
	}
	for user, mapping := range match(users, mappings) {
		if parts[mapping] != nil {
			parts[mapping] = append(parts[mapping], user)
		}
	}
	return parts
}

// mapsAgainAndAgain goes by the mean over the ranges, since a folded span does not say which repeat.
func (t *traffic) mapsAgainAndAgain(ranges int64) bool {
	return t.remappings/max(1, ranges) >= remappingsPerRange
}
