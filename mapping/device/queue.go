package device

// queue is a list whose items carry their own links, so that it allocates nothing and any item can
// leave at once. The zero value is empty, and it must not be copied after a push.
type queue[T any] struct{ ends link[T] }

// link is an item's position in at most one queue.
type link[T any] struct {
	item           *T
	previous, next *link[T]
}

// first returns nil if the queue is empty.
func (q *queue[T]) first() *T {
	if q.ends.next == nil {
		return nil
	}
	return q.ends.next.item
}

// push moves an item to the end, from wherever it was.
func (q *queue[T]) push(p *link[T]) {
	p.leave()
	if q.ends.next == nil {
		q.ends.previous, q.ends.next = &q.ends, &q.ends
	}
	p.previous, p.next = q.ends.previous, &q.ends
	p.previous.next, p.next.previous = p, p
}

func (p *link[T]) leave() {
	if p.next != nil {
		p.previous.next, p.next.previous = p.next, p.previous
		p.previous, p.next = nil, nil
	}
}
