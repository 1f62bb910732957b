package saved

// hashSet holds hashes in half the memory of a map. Its tables grow one by one, so that growing
// needs little more.
type hashSet struct {
	tables [256]hashTable
	count  int
}

// hashTable is open-addressed, with 0 for a free slot. Its length is a power of two.
type hashTable struct {
	slots []uint64
	used  int
}

// add says whether the hash is new.
func (s *hashSet) add(hash uint64) bool {
	t := &s.tables[hash>>56]
	if 4*t.used >= 3*len(t.slots) {
		old := t.slots
		*t = hashTable{slots: make([]uint64, max(8, 2*len(old)))}
		for _, known := range old {
			if known != 0 {
				t.add(known)
			}
		}
	}
	added := t.add(max(hash, 1))
	if added {
		s.count++
	}
	return added
}

func (t *hashTable) add(hash uint64) bool {
	for at := hash; ; at++ {
		switch slot := &t.slots[at&uint64(len(t.slots)-1)]; *slot {
		case hash:
			return false
		case 0:
			*slot, t.used = hash, t.used+1
			return true
		}
	}
}
