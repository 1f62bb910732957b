package totals

import "github.com/omptel/omptel/event"

// Past so many classes, further operations are summed up by their kind alone.
const maxClasses = 1000

// Sums adds operations up by class. The zero value is empty.
type Sums struct {
	// Operations has one sum for each class, in the order of first appearance.
	Operations []event.Operation
	next       int // regions repeat themselves, so the class after the last one is tried first
}

// Reset empties the sums and keeps their memory.
func (s *Sums) Reset() { s.Operations, s.next = s.Operations[:0], 0 }

// Add counts an operation, or another sum.
func (s *Sums) Add(op *event.Operation) {
	sum := s.find(&op.Class)
	if sum == nil && len(s.Operations) >= maxClasses {
		s.AddByKind(op)
		return
	}
	s.absorb(sum, &op.Class, op)
}

// AddByKind counts an operation without its name and devices.
func (s *Sums) AddByKind(op *event.Operation) {
	class := event.Class{Kind: op.Kind, Src: event.NoDevice, Dest: event.NoDevice}
	s.absorb(s.find(&class), &class, op)
}

func (s *Sums) find(class *event.Class) *event.Operation {
	at := s.next
	for range s.Operations {
		if at >= len(s.Operations) {
			at = 0
		}
		sum := &s.Operations[at]
		at++
		if sum.Kind == class.Kind && sum.Src == class.Src && sum.Dest == class.Dest &&
			sum.Direction == class.Direction && sum.Name == class.Name {
			s.next = at
			return sum
		}
	}
	return nil
}

func (s *Sums) absorb(sum *event.Operation, class *event.Class, op *event.Operation) {
	if sum == nil {
		s.Operations = append(s.Operations, event.Operation{Class: *class})
		sum, s.next = &s.Operations[len(s.Operations)-1], 0
	}
	Absorb(&sum.Timing, &op.Timing)
	sum.Bytes += op.Bytes
	sum.HasBytes = sum.HasBytes || op.HasBytes
	sum.Remapped += op.Remapped
}

// Absorb makes sum, which is zero or a sum already, stand for other as well.
func Absorb(sum, other *event.Timing) {
	if sum.Count == 0 || other.Start < sum.Start {
		sum.Start = other.Start
	}
	sum.End = max(sum.End, other.End)
	if other.Count == 0 {
		sum.Count++
		sum.Busy += other.End - other.Start
	} else {
		sum.Count += other.Count
		sum.Busy += other.Busy
	}
}
