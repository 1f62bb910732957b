package mpi

// queue holds the open receives of one envelope, in order of posting. Programs complete them in
// any order, so it is a treap, in which every operation takes logarithmic time.
type queue struct{ root *receive }

// node is a receive's part in its queue.
type node struct {
	left, right *receive
	// These two count the subtree.
	size, cancellations int
	// owed is yet to be added to the passes of the whole subtree.
	owed passes
}

// passes counts the receives that were posted later than one, fit it, and completed sooner.
type passes struct {
	count uint64
	// repeats is how many more they stand for, where they were sums.
	repeats uint64
	on      *channel
	mixed   bool // they were not all on one channel
}

func (p *passes) add(more passes) {
	if more.count > 0 {
		p.mixed = p.mixed || more.mixed || p.count > 0 && p.on != more.on
		p.count, p.repeats, p.on = p.count+more.count, p.repeats+more.repeats, more.on
	}
}

// with takes the receive that was posted last.
func (q queue) with(r *receive) queue { return queue{join(q.root, r.recount())} }

// without leaves r with all of its passes.
func (q queue) without(r *receive) queue { return queue{without(q.root, r)} }

// withCancellation follows the setting of r.cancelling.
func (q queue) withCancellation(r *receive) queue {
	for n := q.root; n != r; {
		if n.cancellations++; r.order < n.order {
			n = n.left
		} else {
			n = n.right
		}
	}
	r.cancellations++
	return q
}

// pass tells the receives that were posted before order that a later one has completed. It
// returns how many they are, and whether any is being cancelled.
func (q queue) pass(order uint64, one passes) (earlier int, cancelling bool) {
	for n := q.root; n != nil; {
		if n.order > order {
			n = n.left
			continue
		}
		n.passed.add(one)
		earlier, cancelling = earlier+1, cancelling || n.cancelling
		if n.left != nil {
			n.left.owed.add(one)
			earlier, cancelling = earlier+n.left.size, cancelling || n.left.cancellations > 0
		}
		n = n.right
	}
	return earlier, cancelling
}

func join(early, late *receive) *receive {
	switch {
	case early == nil:
		return late
	case late == nil:
		return early
	case scramble(early.order) > scramble(late.order):
		early.settle()
		early.right = join(early.right, late)
		return early.recount()
	default:
		late.settle()
		late.left = join(early, late.left)
		return late.recount()
	}
}

func without(n, r *receive) *receive {
	switch n.settle(); {
	case n == r:
		return join(n.left, n.right)
	case r.order < n.order:
		n.left = without(n.left, r)
	default:
		n.right = without(n.right, r)
	}
	return n.recount()
}

// settle hands what is owed down one level.
func (r *receive) settle() {
	if r.owed.count == 0 {
		return
	}
	r.passed.add(r.owed)
	for _, child := range [...]*receive{r.left, r.right} {
		if child != nil {
			child.owed.add(r.owed)
		}
	}
	r.owed = passes{}
}

func (r *receive) recount() *receive {
	r.size, r.cancellations = 1, 0
	if r.cancelling {
		r.cancellations = 1
	}
	for _, child := range [...]*receive{r.left, r.right} {
		if child != nil {
			r.size, r.cancellations = r.size+child.size, r.cancellations+child.cancellations
		}
	}
	return r
}
