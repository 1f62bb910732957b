package shim

// This file adds up passes of a loop, so that they are decoded as one.

import "time"

const (
	// A pass is not added up if the time between two of its records is over unusualFactor times the
	// usual, and over leastUnusual. It may hold a slow event, which must be seen by itself.
	unusualFactor = 5
	leastUnusual  = 50 * time.Microsecond
	// mostFolded bounds the memory of those who ask for each pass's lengths.
	mostFolded = 1 << 14
	// So many words at a time are copied out of the ring, where they lie in pieces.
	copiedWords = 2048
)

// Folder says which passes of a loop need not be decoded one by one.
type Folder interface {
	// Study is shown the pass of a loop that has begun on a ring. Its records have no times.
	Study(ring int, pass []Record) Study
	// Foldable says how many of the ring's next passes may be added up, and by when they must have ended.
	// The record before them was at the time now.
	Foldable(ring int, passes, now int64) (most, until int64)
	// Folding comes just before the records that stand for several passes, and Folded just after them.
	Folding(ring int, sum Sum)
	Folded(sum Sum)
}

// Study is what a Folder makes of a loop.
type Study struct {
	// Cut is the index of the record with which added-up passes begin, or negative if there are to be none.
	Cut int
	// Independent says that the loop's events need not be in order with those of another such loop.
	Independent bool
}

// column is one of the words of a pass, counted from the cut. Those of untimed records have none.
type column struct {
	word uint64
	// sum is of the times since the timed record before, or of a measured word.
	sum, usual, limit uint64
	// latest is what the passes that are being added contribute to sum.
	latest uint64
	// nanos is the time that its record was given in the added-up pass.
	nanos int64
}

// folding is a ring's state for adding up its current loop.
type folding struct {
	Study
	// studied is the first of the loop that Study is about.
	studied         uint64
	times, measures []column
	// usualPass is the usual length of a whole one.
	usualPass uint64
}

// Restudy is for when the Folder would now say something else of the loops.
func (r *Reader) Restudy() {
	for _, s := range r.streams {
		s.studied = 0
	}
}

// fold hands over as one pass as many as it may, if the stream is at its loop's cut.
func (r *Reader) fold(s *stream, consume func(*Entry)) {
	l := &s.loop
	if s.studied != l.first {
		s.studied, s.Study, s.times = l.first, r.Folder.Study(s.next.Ring, l.pass), s.times[:0]
	}
	for l.index == s.Cut {
		// Whatever reacts to a pass's events must find that same pass after them, so one is left.
		s.findTimes()
		whole := int64((l.written-l.word)/l.width) - 1
		if whole < 2 {
			return
		}
		most, until := r.Folder.Foldable(s.next.Ring, min(whole, mostFolded), s.next.Nanos)
		if most < 2 {
			return
		}
		passes := r.addUp(s, uint64(most), r.foldHorizon(s, until))
		if passes < 2 { // a sum of one would have no Repeats, and be taken for a single pass
			return
		}
		if r.deliverSum(s, passes, consume); passes < mostFolded {
			return
		}
	}
}

// foldHorizon keeps the order between this stream and the others, where it matters.
func (r *Reader) foldHorizon(s *stream, until int64) uint64 {
	horizon := min(r.until, r.clock.ticks(min(until, r.Now())))
	for _, other := range r.ready[1:] {
		next := other.next.Time
		if l := &other.loop; s.Independent && other.inLoop() && other.studied == l.first && other.Independent {
			if other.findTimes(); l.end == 0 {
				continue
			}
			next = max(next, other.records[l.end%RingRecords].Time)
		}
		horizon = min(horizon, next)
	}
	return horizon
}

// addUp sums the columns of up to so many passes, and returns how many were usual and over by the horizon.
func (r *Reader) addUp(s *stream, most, horizon uint64) (passes uint64) {
	if len(s.times) == 0 {
		s.makeColumns()
	}
	width, least := s.loop.width, r.clock.ticksIn(leastUnusual)
	for i := range s.times {
		c := &s.times[i]
		c.sum, c.limit = 0, max(least, unusualFactor*c.usual)
	}
	for i := range s.measures {
		s.measures[i].sum = 0
	}
	// Many small delays make a slow event too.
	longest := s.usualPass + max(s.usualPass/2, 2*least)
	last := s.lastTime
	for whole := len(s.times) > 0; whole && passes < most; {
		count := min(most-passes, copiedWords/width+1)
		rows := s.copyWords(&r.words, s.loop.word+passes*width, count*width)
		added, end := s.addRows(rows, last, horizon, longest, least)
		passes, last, whole = passes+added, end, added == count
	}
	if passes > 0 {
		s.usualPass = (last - s.lastTime) / passes
	}
	for i := 0; passes > 0 && i < len(s.times); i++ {
		s.times[i].usual = s.times[i].sum / passes
	}
	return passes
}

// addRows adds up the passes at the start of rows that are usual and over by the horizon. The record before
// them was at the time last. It returns how many they are, and when they ended.
func (s *stream) addRows(rows []uint64, last, horizon, longest, least uint64) (passes, end uint64) {
	width, endWord := s.loop.width, s.times[len(s.times)-1].word
	for end = last; passes*width < uint64(len(rows)); passes++ {
		row := rows[passes*width:]
		length := row[endWord] - end
		if row[endWord] > horizon {
			break
		}
		// In a pass that is so short, nothing can have taken long.
		if length > least && (!isUsual(s.times, row, end, least) || length > longest) {
			s.usualPass = min(length, longest)
			break
		}
		end += length
	}
	if passes == 0 || !s.addColumns(rows[:passes*width], last) {
		return 0, last
	}
	return passes, end
}

// isUsual also learns from a pass that is not. A long kernel becomes usual within a few passes, and one stall changes little.
func isUsual(columns []column, row []uint64, last, least uint64) bool {
	usual := true
	for i := range columns {
		c := &columns[i]
		if since := row[c.word] - last; since > c.limit {
			c.usual, usual = min(since, 2*max(c.usual, least/unusualFactor)), false
		}
		last = row[c.word]
	}
	return usual
}

// addColumns is all the work that the sidecar does for each record of a short loop. The record before
// the rows was at the time start. It adds nothing if a time steps back, which only damage causes.
func (s *stream) addColumns(rows []uint64, start uint64) bool {
	width, first, last := s.loop.width, &s.times[0], &s.times[len(s.times)-1]
	// A row's first column follows the last one of the row before.
	sum, signs := sumGaps(rows[last.word:], rows[min(first.word+width, uint64(len(rows))):], width)
	first.latest = sum + rows[first.word] - start
	signs |= rows[first.word] - start
	for i := 1; i < len(s.times); i++ {
		sum, more := sumGaps(rows[s.times[i-1].word:], rows[s.times[i].word:], width)
		s.times[i].latest, signs = sum, signs|more
	}
	if int64(signs) < 0 {
		return false
	}
	for i := range s.times {
		s.times[i].sum += s.times[i].latest
	}
	for i := range s.measures {
		for at := s.measures[i].word; at < uint64(len(rows)); at += width {
			s.measures[i].sum += rows[at]
		}
	}
	return true
}

// sumGaps adds up by how much each word of to exceeds that of from, in steps of stride. Signs is negative if any does not.
func sumGaps(from, to []uint64, stride uint64) (sum, signs uint64) {
	from = from[:len(to)]
	for at := uint64(0); at < uint64(len(to)); at += stride {
		gap := to[at] - from[at]
		sum, signs = sum+gap, signs|gap
	}
	return sum, signs
}

func (s *stream) makeColumns() {
	l, word := &s.loop, uint64(0)
	s.measures, s.usualPass = s.measures[:0], 0
	for i := range l.pass {
		if s.word(l.word+word) != 0 {
			s.times = append(s.times, column{word: word})
		}
		if word++; l.pass[(s.Cut+i)%len(l.pass)].measured() > 0 {
			s.measures, word = append(s.measures, column{word: word}), word+1
		}
	}
}

// deliverSum lays the columns' sums end to end, so the added-up pass ends just when the last real one did.
func (r *Reader) deliverSum(s *stream, passes uint64, consume func(*Entry)) {
	l, next := &s.loop, &s.next
	for i, time, nanos := 0, s.lastTime, next.Nanos; i < len(s.times); i++ {
		time += s.times[i].sum
		nanos = r.wallTime(time, nanos)
		s.times[i].nanos = nanos
	}
	r.sum = Sum{Passes: int(passes), Start: next.Nanos, End: s.times[len(s.times)-1].nanos, reader: r, stream: s}
	if r.Folder.Folding(next.Ring, r.sum); r.OnSum != nil {
		r.OnSum(r.sum)
	}
	next.Repeats = int64(passes - 1)
	times, measures := s.times, s.measures
	for i, word := s.Cut, uint64(0); i < s.Cut+len(l.pass); i++ {
		record := &l.pass[i%len(l.pass)]
		record.expand(&next.Record, l.passes+uint64(i/len(l.pass)))
		if measured := record.measured(); measured > 0 {
			PayloadOf[[PayloadWords]uint64](&next.Record)[measured-1], measures = measures[0].sum, measures[1:]
		}
		if len(times) > 0 && times[0].word == word {
			s.lastTime, next.Nanos, times = s.lastTime+times[0].sum, times[0].nanos, times[1:]
		}
		word += record.width()
		if next.Time = s.lastTime; !next.takeText() {
			consume(next)
			next.Text = next.Text[:0]
		}
	}
	r.Folder.Folded(r.sum)
	r.sum, next.Repeats = Sum{}, 0
	s.skipPasses(passes)
}
