package mpi

import (
	"slices"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/shim"
)

// MPI keeps the messages of one communicator, sender, receiver and tag in order: the nth that
// is sent goes to the nth receive, in order of posting, that gets any of them. So both ends can
// number a message without talking, as long as each can tell which n it is.

const (
	maxChannels  = 1 << 17
	maxAbandoned = 16
	// Past this many messages in one MPI_Startall, another thread's are taken to overlap with all.
	maxRivals = 256
)

// envelope says where a message goes or may come from. Its peer is a rank of the communicator.
type envelope struct {
	comm      *communicator
	peer, tag int32
}

func (e envelope) isExact() bool { return e.peer >= 0 && e.tag >= 0 }

// meets says whether some message fits both.
func (e envelope) meets(other envelope) bool {
	return e.comm == other.comm &&
		(e.peer == other.peer || e.peer == shim.RankAny || other.peer == shim.RankAny) &&
		(e.tag == other.tag || e.tag == shim.TagAny || other.tag == shim.TagAny)
}

func (e envelope) message(bytes int64) event.Message {
	if e.peer == shim.RankNone {
		return noMessage()
	}
	return event.Message{Peer: e.comm.worldRank(e.peer), Tag: e.tag, Bytes: bytes}
}

// channel counts the messages to or from one peer with one tag.
type channel struct {
	id      uint64 // equal on both ends
	count   uint64
	pending queue // those that name this peer and tag
	unsure  bool
	users   users
}

// users notes whether several threads have used a channel, or met on a communicator.
type users struct {
	ring         int
	used, shared bool
}

// keepsOrder says whether the users' calls are decoded in their true order. With several threads they may
// not be, since one thread's call may have come in the middle of another's sum.
func (p *Decoder) keepsOrder(u *users, call *openCall) bool {
	u.shared = u.shared || u.used && u.ring != call.ring
	u.ring, u.used = call.ring, true
	return !u.shared || !p.summing
}

// isInOrder says whether the call has a known place among the users' calls. A sum of many calls has none.
func (p *Decoder) isInOrder(u *users, call *openCall) bool {
	return p.keepsOrder(u, call) && call.times == 1
}

// send is a message on its way out of an open call.
type send struct {
	event.Message
	channel *channel
	// overlapped says that another thread was sending on the channel, and may have been first.
	overlapped bool
}

// receive is posted and not yet known to be complete.
type receive struct {
	envelope
	node
	channel    *channel // nil for a wildcard
	order      uint64
	address    uint64
	passed     passes
	unsure     bool
	cancelling bool
	// summed says that it was posted in a sum of passes. It stands for the one of the last pass.
	summed bool
}

// inQueue applies a change to r's queue, if there is anything to keep in order.
func (r *receive) inQueue(change func(queue, *receive) queue) {
	switch {
	case r.channel != nil:
		r.channel.pending = change(r.channel.pending, r)
	case r.isWildcard():
		key := pair(r.peer, r.tag)
		if q := change(r.comm.wildcards[key], r); q.root != nil {
			r.comm.wildcards[key] = q
		} else {
			delete(r.comm.wildcards, key)
		}
	}
}

func (r *receive) isWildcard() bool { return r.comm != nil && !r.isExact() }

func (r *receive) cancel() {
	if !r.cancelling {
		r.cancelling = true
		r.inQueue(queue.withCancellation)
	}
}

func (p *Decoder) postSend(call *openCall, to envelope, bytes int64) {
	if to.peer < 0 {
		return
	}
	s := send{Message: to.message(bytes), channel: p.comms.channel(to, outgoing)}
	if s.channel != nil {
		s.channel.count += call.times
		if p.isInOrder(&s.channel.users, call) && !s.channel.unsure && !to.comm.unordered {
			s.ID = s.channel.messageID(s.channel.count)
		}
		for _, other := range p.open {
			switch {
			case other == call:
			case len(other.sends) > maxRivals:
				other.crowded, s.overlapped = true, true
			default:
				for i := range other.sends {
					if other.sends[i].channel == s.channel {
						other.sends[i].overlapped, s.overlapped = true, true
					}
				}
			}
		}
	}
	call.sends = append(call.sends, s)
}

// postReceive returns nil for a receive from MPI_PROC_NULL.
func (p *Decoder) postReceive(call *openCall, from envelope) *receive {
	if from.peer == shim.RankNone {
		return nil
	}
	p.requests.posted++
	r := p.requests.spareReceives.Get()
	*r = receive{}
	r.comm, r.peer, r.tag, r.channel, r.order = from.comm, from.peer, from.tag, p.comms.channel(from, incoming), p.requests.posted
	r.summed = call.times > 1
	if r.channel != nil && !p.isInOrder(&r.channel.users, call) && r.channel.users.shared {
		r.unsure = true
	}
	r.inQueue(queue.with)
	for _, other := range p.open {
		switch {
		case other == call:
		case len(other.receives) > maxRivals:
			other.crowded, r.unsure = true, true
		default:
			for _, rival := range other.receives {
				if rival.meets(from) { // either may be posted first
					rival.unsure, r.unsure = true, true
				}
			}
		}
	}
	call.receives = append(call.receives, r)
	return r
}

// withdraw forgets a receive. Unless it was counted before, it took no message.
func (p *Decoder) withdraw(r *receive) {
	r.inQueue(queue.without)
	p.requests.spareReceives.Put(r)
}

// resolve counts the message that a receive got, and withdraws the receive.
func (p *Decoder) resolve(call *openCall, r *receive, arrival shim.MPIArrival) event.Message {
	from := envelope{r.comm, arrival.Source, arrival.Tag}
	if !from.isExact() || !from.meets(r.envelope) {
		p.abandon(r)
		return noMessage()
	}
	message, ch := from.message(arrival.Bytes), r.channel
	message.Address = r.address
	if ch == nil {
		ch = p.comms.channel(from, incoming)
	}
	p.withdraw(r)
	if ch != nil {
		number, sure := r.number(from, ch, call.times)
		if p.isInOrder(&ch.users, call) && sure {
			message.ID = ch.messageID(number)
		}
	}
	return message
}

// number counts the message of a receive that was just withdrawn, and says which of the channel's it is.
func (r *receive) number(from envelope, ch *channel, times uint64) (number uint64, sure bool) {
	ch.count += times
	number = ch.count
	if r.passed.on == ch {
		number -= r.passed.count
		if !r.summed { // it was open during every pass of the sums
			number -= r.passed.repeats
		}
	}
	one := passes{count: 1, repeats: times - 1, on: ch}
	// An earlier receive that fits this message has one already, or it would have got this one.
	earlier, cancelling := ch.pending.pass(r.order, one)
	sure = !cancelling && !r.unsure && !r.passed.mixed && !ch.unsure && !r.comm.unordered &&
		!slices.ContainsFunc(r.comm.abandoned, from.meets)
	if len(r.comm.wildcards) > 0 { // which channel a wildcard's message is of is not known yet
		for _, key := range [...]uint64{pair(shim.RankAny, from.tag), pair(from.peer, shim.TagAny), pair(shim.RankAny, shim.TagAny)} {
			wildcards, _ := r.comm.wildcards[key].pass(r.order, one)
			sure = sure && wildcards == 0
		}
	}
	return number + uint64(earlier), sure
}

// release is for a receive that runs on, but whose status will never be seen.
func (p *Decoder) release(call *openCall, r *receive) event.Message {
	if r.isExact() && !r.cancelling {
		return p.resolve(call, r, shim.MPIArrival{Source: r.peer, Tag: r.tag, Bytes: -1})
	}
	p.abandon(r)
	return noMessage()
}

// abandon is for a receive that may or may not take a message.
func (p *Decoder) abandon(r *receive) {
	switch {
	case r.channel != nil:
		r.channel.unsure = true
	case !r.isWildcard() || slices.Contains(r.comm.abandoned, r.envelope):
	case len(r.comm.abandoned) < maxAbandoned:
		r.comm.abandoned = append(r.comm.abandoned, r.envelope)
	default:
		r.comm.abandoned[0] = envelope{r.comm, shim.RankAny, shim.TagAny}
	}
	p.withdraw(r)
}

// messageID is never 0.
func (ch *channel) messageID(number uint64) uint64 { return max(ch.id+number, 1) }

func pair(high, low int32) uint64 { return uint64(high)<<32 | uint64(uint32(low)) }

// combine is a hash on which all ranks agree.
func combine(seed, value uint64) uint64 { return scramble(scramble(seed) + value + 1) }

// scramble is the finalizer of MurmurHash3.
func scramble(value uint64) uint64 {
	value = (value ^ value>>33) * 0xff51afd7ed558ccd
	value = (value ^ value>>33) * 0xc4ceb9fe1a85ec53
	return value ^ value>>33
}
