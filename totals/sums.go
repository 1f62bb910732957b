package totals

import "github.com/omptel/omptel/event"

// Past so many classes, further operations are summed up by their kind alone.
const maxClasses = 1000

// Sum is what some events amount to. Busy is nanoseconds.
type Sum struct {
	Count, Busy, Bytes int64
	// Remapped counts operations on a buffer that was mapped before, or the polls of MPI calls.
	// Wait is the time of parallel regions' threads at barriers.
	Remapped, Wait int64
}

// add takes a sign of 1 or -1.
func (s *Sum) add(other *Sum, sign int64) {
	s.Count += sign * other.Count
	s.Busy += sign * other.Busy
	s.Bytes += sign * other.Bytes
	s.Remapped += sign * other.Remapped
	s.Wait += sign * other.Wait
}

// Row sums up the events of one class. Each is in either Unsent or Sent.
type Row struct {
	event.Class
	HasBytes, Incomplete bool
	// Unsent is what no span stands for yet.
	Unsent, Sent Sum
	meters       meters
}

// Total returns the sum of all the row's events.
func (r *Row) Total() Sum {
	total := r.Sent
	total.add(&r.Unsent, 1)
	return total
}

// Move is an event's move between a row's two sums, or its arrival.
type Move int64

// The moves.
const (
	arrive Move = 0
	Send   Move = 1
	Recall Move = -1
)

func (r *Row) book(sum *Sum, how Move) {
	if how == arrive {
		r.Unsent.add(sum, 1)
		return
	}
	r.Unsent.add(sum, -int64(how))
	r.Sent.add(sum, int64(how))
}

func amountOf(t *event.Timing) (count, busy int64) {
	if t.Count > 0 {
		return t.Count, t.Busy
	}
	return 1, t.End - t.Start
}

// Rows adds operations up by class. The zero value is empty.
type Rows struct {
	// List is in the order of first appearance.
	List []Row
	// Start and End bound the unsent operations.
	Start, End int64
	next       int // regions repeat themselves, so the class after the last one is tried first
}

// Reset empties the rows and keeps their memory.
func (rs *Rows) Reset() { *rs = Rows{List: rs.List[:0]} }

// Add counts an operation, or a sum of them.
func (rs *Rows) Add(op *event.Operation) {
	rs.cover(op.Start, op.End)
	rs.book(&op.Class, op, arrive)
}

// AddByKind counts an operation without its name and devices.
func (rs *Rows) AddByKind(op *event.Operation) {
	rs.cover(op.Start, op.End)
	rs.book(&event.Class{Kind: op.Kind, Src: event.NoDevice, Dest: event.NoDevice}, op, arrive)
}

func (rs *Rows) cover(start, end int64) {
	if rs.End == 0 || start < rs.Start {
		rs.Start = start
	}
	rs.End = max(rs.End, end)
}

func (rs *Rows) book(class *event.Class, op *event.Operation, how Move) *Row {
	row := rs.row(class)
	count, busy := amountOf(&op.Timing)
	row.HasBytes = row.HasBytes || op.HasBytes
	if how != arrive {
		row.book(&Sum{Count: count, Busy: busy, Bytes: int64(op.Bytes), Remapped: op.Remapped}, how)
		return row
	}
	sum := &row.Unsent // field by field: a Sum on the stack would stall the hot path
	sum.Count, sum.Busy, sum.Bytes, sum.Remapped = sum.Count+count, sum.Busy+busy, sum.Bytes+int64(op.Bytes), sum.Remapped+op.Remapped
	row.Incomplete = row.Incomplete || op.Incomplete
	return row
}

func (rs *Rows) row(class *event.Class) *Row {
	at := rs.next
	for range rs.List {
		if at >= len(rs.List) {
			at = 0
		}
		row := &rs.List[at]
		at++
		if row.Kind == class.Kind && row.Src == class.Src && row.Dest == class.Dest &&
			row.Direction == class.Direction && row.Name == class.Name {
			rs.next = at
			return row
		}
	}
	if plain := (event.Class{Kind: class.Kind, Src: event.NoDevice, Dest: event.NoDevice}); len(rs.List) >= maxClasses && *class != plain {
		return rs.row(&plain)
	}
	if count := len(rs.List); count == cap(rs.List) && count < 8 { // most sites have few, and append would double
		rs.List = append(make([]Row, 0, count+1), rs.List...)
	}
	rs.List, rs.next = append(rs.List, Row{Class: *class}), 0
	return &rs.List[len(rs.List)-1]
}

// AppendUnsent appends an operation that stands for each row's unsent ones.
func (rs *Rows) AppendUnsent(operations []event.Operation) []event.Operation {
	for i := range rs.List {
		if row := &rs.List[i]; row.Unsent.Count > 0 {
			operations = append(operations, event.Operation{
				Class:  row.Class,
				Timing: event.Timing{Start: rs.Start, End: rs.End, Count: row.Unsent.Count, Busy: row.Unsent.Busy, Incomplete: row.Incomplete},
				Bytes:  uint64(row.Unsent.Bytes), HasBytes: row.HasBytes, Remapped: row.Unsent.Remapped,
			})
		}
	}
	return operations
}
