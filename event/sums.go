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
	// List has an operation with a Count for each class, in the order of first appearance.
	List []Operation
	next int // regions repeat themselves, so the class after the last one is tried first
}

// Find returns the index of a class in List, and adds it there if it is new.
func (s *Sums) Find(class *Class) int {
	for range s.List {
		at := s.next
		if at >= len(s.List) {
			at = 0
		}
		if s.next = at + 1; s.List[at].Class == *class {
			return at
		}
	}
	if plain := class.Kind.Class(); len(s.List) >= maxClasses && *class != plain {
		return s.Find(&plain)
	}
	if count := len(s.List); count == cap(s.List) && count < 8 { // most sites have few, and append would double
		s.List = append(make([]Operation, 0, count+1), s.List...)
	}
	s.List, s.next = append(s.List, Operation{Class: *class}), 0
	return len(s.List) - 1
}

// Add counts an operation, or a sum of them, in its class.
func (s *Sums) Add(op *Operation) { s.AddTo(s.Find(&op.Class), op) }

// AddTo counts an operation in the class that has this index.
func (s *Sums) AddTo(index int, op *Operation) {
	sum := &s.List[index]
	if sum.Count == 0 || op.Start < sum.Start {
		sum.Start = op.Start
	}
	count, busy := op.Amount()
	sum.End, sum.Count, sum.Busy = max(sum.End, op.End), sum.Count+count, sum.Busy+busy
	sum.Bytes, sum.Remapped = sum.Bytes+op.Bytes*uint64(op.Times()), sum.Remapped+op.Remapped*op.Times()
	sum.HasBytes, sum.Incomplete = sum.HasBytes || op.HasBytes, sum.Incomplete || op.Incomplete
}

// MoveTo appends the sums that are not empty to operations, and empties them. Each class keeps its index.
func (s *Sums) MoveTo(operations []Operation) []Operation {
	for i := range s.List {
		if sum := &s.List[i]; sum.Count > 0 {
			operations = append(operations, *sum)
			*sum = Operation{Class: sum.Class}
		}
	}
	return operations
}

// Reset forgets the classes, and keeps the memory.
func (s *Sums) Reset() { s.List = s.List[:0] }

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
