package shim

import (
	"slices"
	"sync/atomic"
)

// cursor is the reader's own, true position in a ring.
type cursor struct {
	ring       *Ring
	records    *[RingRecords]Record
	tail, head uint64
	damaged    *int64
	loop       loop
	// passes holds the records of each loop that the cursor enters.
	passes *[]Record
}

// loop is a stretch of a ring that holds only the times of some records that repeat.
type loop struct {
	// pass is empty outside a loop. Each record's Time holds its pattern.
	pass []Record
	// The times begin in the record at first. A pass takes width words, and so many are written.
	first, width, written uint64
	// end is where the next other record is, or 0 while the loop may go on.
	end uint64
	// The next record is pass[index], in the pass that has so many before it. Its time is at word.
	index        int
	passes, word uint64
}

// measured returns 1 more than the index of the word that a record of a pass measures, or 0.
func (record *Record) measured() uint64 {
	return min(record.Time>>(MaxCounters*StrideBits), PayloadWords)
}

func (record *Record) stride(counter int) uint64 {
	return record.Time >> (counter * StrideBits) % (1 << StrideBits)
}

func (record *Record) width() uint64 { return 1 + min(record.measured(), 1) }

// expand makes a record of a pass as it was after so many passes, without its time and measured word.
func (record *Record) expand(into *Record, passes uint64) {
	*into = *record
	words := PayloadOf[[PayloadWords]uint64](into)
	for i := range MaxCounters {
		words[i] += passes * record.stride(i)
	}
}

func (record *Record) sound(position uint64) bool {
	return record.Seal == Seal(position) && record.Kind-1 < RecordKinds-1
}

// findHead loads the writer's position, and with it (by acquire) the records before that.
// Where the position is impossible, the seals tell how far the records go.
func (c *cursor) findHead() {
	if c.head = c.ring.Head.Load(); c.head-c.tail <= RingRecords {
		return
	}
	c.head = c.tail
	for c.head-c.tail < RingRecords && c.records[c.head%RingRecords].sound(c.head) {
		c.head++
	}
}

func (c *cursor) inLoop() bool { return len(c.loop.pass) > 0 }

// settle moves on to the next record that is whole, into and out of loops, and says whether there is one.
func (c *cursor) settle() bool {
	for l := &c.loop; ; {
		if c.inLoop() {
			need := l.word + l.pass[l.index].width()
			if need > l.written {
				c.findTimes()
			}
			if need <= l.written && !c.records[c.tail%RingRecords].sound(c.tail) {
				*c.damaged++
				c.advance()
				continue
			}
			if need <= l.written || l.end == 0 {
				return need <= l.written
			}
			c.tail, l.pass = l.end, nil
		}
		switch record := &c.records[c.tail%RingRecords]; {
		case c.tail == c.head:
			return false
		case !record.sound(c.tail) || record.Kind == RecordTimes:
			*c.damaged++
			c.tail++
		case record.Kind == RecordLoop:
			c.enterLoop(min(uint64(uint32(record.Code)), MaxPass, c.head-c.tail-1))
		default:
			return true
		}
	}
}

func (c *cursor) enterLoop(length uint64) {
	pass, width := (*c.passes)[:0], uint64(0)
	for c.tail++; length > 0; c.tail, length = c.tail+1, length-1 {
		record := c.records[c.tail%RingRecords]
		if !record.sound(c.tail) {
			*c.damaged++
			record.Kind, record.Code = RecordText, 0 // which keeps its place in the pass, and says nothing
		}
		pass, width = append(pass, record), width+record.width()
	}
	*c.passes, c.loop = pass, loop{pass: pass, first: c.tail, width: width}
}

// findTimes learns how many of the loop's words are written. The last RecordTimes fills up in place.
func (c *cursor) findTimes() {
	l := &c.loop
	for at := l.first + l.written/PayloadWords; l.end == 0 && at < c.head; at++ {
		record, used := &c.records[at%RingRecords], uint64(PayloadWords)
		switch {
		case !record.sound(at): // settle counts the records that it held
		case record.Kind != RecordTimes:
			l.end = at
			return
		default:
			used = min(uint64(uint32(atomic.LoadInt32(&record.Code))), used)
		}
		if l.written = max(l.written, (at-l.first)*PayloadWords+used); used < PayloadWords {
			if at+1 < c.head {
				l.end = at + 1
			}
			return
		}
	}
}

func (c *cursor) word(word uint64) uint64 {
	return PayloadOf[[PayloadWords]uint64](&c.records[(c.loop.first+word/PayloadWords)%RingRecords])[word%PayloadWords]
}

// copyWords returns so many of the loop's words in one piece, which lies in the buffer.
func (c *cursor) copyWords(buffer *[]uint64, first, count uint64) []uint64 {
	skipped := first % PayloadWords
	size := int(skipped + count + PayloadWords)
	*buffer = slices.Grow((*buffer)[:0], size)[:size]
	for at, words := c.loop.first+first/PayloadWords, *buffer; len(words) > PayloadWords; at, words = at+1, words[PayloadWords:] {
		from := PayloadOf[[PayloadWords]uint64](&c.records[at%RingRecords])
		words[0], words[1], words[2], words[3], words[4], words[5] = from[0], from[1], from[2], from[3], from[4], from[5]
	}
	return (*buffer)[skipped : skipped+count]
}

// read copies the record on which the cursor has settled.
func (c *cursor) read(into *Record) {
	l := &c.loop
	if !c.inLoop() {
		*into = c.records[c.tail%RingRecords]
		return
	}
	record := &l.pass[l.index]
	record.expand(into, l.passes)
	into.Time = c.word(l.word)
	if measured := record.measured(); measured > 0 {
		PayloadOf[[PayloadWords]uint64](into)[measured-1] = c.word(l.word + 1)
	}
}

// readNext settles on the next record and copies it, if there is one.
func (c *cursor) readNext(into *Record) bool {
	if !c.inLoop() && c.tail != c.head { // most records need no more than this
		if *into = c.records[c.tail%RingRecords]; into.sound(c.tail) && into.Kind != RecordLoop && into.Kind != RecordTimes {
			return true
		}
	}
	if !c.settle() {
		return false
	}
	c.read(into)
	return true
}

// advance goes past the record on which the cursor has settled.
func (c *cursor) advance() {
	l := &c.loop
	if !c.inLoop() {
		c.tail++
		return
	}
	l.word += l.pass[l.index].width()
	if l.index++; l.index == len(l.pass) {
		l.index, l.passes = 0, l.passes+1
	}
	c.tail = l.first + l.word/PayloadWords
}

// skipPasses goes past whole passes of the loop.
func (c *cursor) skipPasses(passes uint64) {
	l := &c.loop
	l.passes, l.word = l.passes+passes, l.word+passes*l.width
	c.tail = l.first + l.word/PayloadWords
}
