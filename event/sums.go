package event

// Past so many classes, further operations are summed up by their kind alone.
const maxClasses = 1000

// Amount returns how many events a Timing stands for, and the time that they took.
func (t *Timing) Amount() (count, busy int64) {
	if t.Count > 0 {
		return t.Count, t.Busy
	}
	return t.Times(), t.End - t.Start
}

// Sums adds operations up by class. The zero value is empty.
type Sums struct {
	list []classSum // in the order of first appearance
	next int        // regions repeat themselves, so the class after the last one is tried first
}

// classSum has those fields of an Operation that a sum needs.
type classSum struct {
	Class
	start, end, count, busy, remapped int64
	bytes                             uint64
	hasBytes, incomplete              bool
}

// Find returns the index of a class, which gets one if it is new.
func (s *Sums) Find(class *Class) int {
	for range s.list {
		at := s.next
		if at >= len(s.list) {
			at = 0
		}
		if s.next = at + 1; s.list[at].Class == *class {
			return at
		}
	}
	if plain := class.Kind.Class(); len(s.list) >= maxClasses && *class != plain {
		return s.Find(&plain)
	}
	if count := len(s.list); count == cap(s.list) && count < 8 { // most sites have few, and append would double
		s.list = append(make([]classSum, 0, count+1), s.list...)
	}
	s.list, s.next = append(s.list, classSum{Class: *class}), 0
	return len(s.list) - 1
}

// ClassAt gives the class that has an index.
func (s *Sums) ClassAt(index int) *Class { return &s.list[index].Class }

// Add counts an operation, or a sum of them, in its class.
func (s *Sums) Add(op *Operation) { s.AddTo(s.Find(&op.Class), op) }

// AddTo counts an operation in the class that has this index.
func (s *Sums) AddTo(index int, op *Operation) {
	sum := &s.list[index]
	if sum.count == 0 || op.Start < sum.start {
		sum.start = op.Start
	}
	count, busy := op.Amount()
	sum.end, sum.count, sum.busy = max(sum.end, op.End), sum.count+count, sum.busy+busy
	sum.bytes, sum.remapped = sum.bytes+op.Bytes*uint64(op.Times()), sum.remapped+op.Remapped*op.Times()
	sum.hasBytes, sum.incomplete = sum.hasBytes || op.HasBytes, sum.incomplete || op.Incomplete
}

// MoveTo appends the sums that are not empty to operations, and empties them. Each class keeps its index.
func (s *Sums) MoveTo(operations []Operation) []Operation {
	for i := range s.list {
		if sum := &s.list[i]; sum.count > 0 {
			operations = append(operations, Operation{
				Class: sum.Class, Bytes: sum.bytes, HasBytes: sum.hasBytes, Remapped: sum.remapped,
				Timing: Timing{Start: sum.start, End: sum.end, Count: sum.count, Busy: sum.busy, Incomplete: sum.incomplete},
			})
			*sum = classSum{Class: sum.Class}
		}
	}
	return operations
}

// Reset forgets the classes, and keeps the memory.
func (s *Sums) Reset() { s.list = s.list[:0] }

// Class returns the class of all the kind's operations, whatever their name and devices.
func (k Kind) Class() Class { return Class{Kind: k, Src: NoDevice, Dest: NoDevice} }

// LastEnd is when the region and all that it started were over. A kernel may outlive a nowait region.
func (r *Region) LastEnd() int64 {
	end := r.End
	for i := range r.Operations {
		end = max(end, r.Operations[i].End)
	}
	return end
}
