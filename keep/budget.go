package keep

const (
	// FirstSpans is how many spans a process may send before it has earned any.
	FirstSpans = 10_000
	// A budget earns a little more than the rate, so that a program just under it keeps everything. The
	// rest of the promised 1.2 is for the spans that describe the run itself, such as findings.
	earnings = 1.05
	// Steps and windows are chosen to take this much of the rate, which leaves the rest for what is slow.
	regularShare = 0.7
	// A budget saves up for at most so many seconds, or else twice the first spans.
	savedSeconds = 20
)

// budget holds the spans that a process may still send. It earns by the events' own time.
type budget struct {
	rate, balance float64
	earnedUntil   int64
}

func (b *budget) earn(now int64) {
	if now > b.earnedUntil {
		earned := earnings * b.rate * float64(now-b.earnedUntil) * 1e-9
		b.balance, b.earnedUntil = min(b.balance+earned, max(2*FirstSpans, savedSeconds*b.rate)), now
	}
}

// pay takes so many spans, if that leaves at least the reserve. It is the one place where spans are paid for.
func (b *budget) pay(spans, reserve float64) bool {
	enough := b.balance-spans >= reserve
	if enough {
		b.balance -= spans
	}
	return enough
}

// demand measures how many spans the program's events would make, whatever becomes of them.
type demand struct {
	rate  float64
	total int64
	// lead is by how many seconds the demand has lately run ahead of the rate, from 0 to 2.
	lead float64
	at   int64
	// high is set once the lead passes a second, and stays until it is gone. So a busy process does not
	// spend its budget on whatever follows a short pause.
	high bool
}

func (d *demand) add(spans, now int64) {
	if now > d.at {
		d.lead, d.at = max(0, d.lead-float64(now-d.at)*1e-9), now
	}
	d.high = d.high && d.lead > 0
	d.total, d.lead = d.total+spans, min(d.lead+float64(spans)/d.rate, 2)
	d.high = d.high || d.lead > 1
}

// slowOnes tells the worst slow things from the ordinary ones. Only the worst may spend the last of the
// budget, so that a machine's noise cannot crowd out a real stall.
type slowOnes struct{ count, time int64 }

func (s *slowOnes) isAmongWorst(took int64) bool {
	const timesTheMean = 3
	return s.count == 0 || took/timesTheMean > s.time/s.count
}

func (s *slowOnes) note(took int64) { s.count, s.time = s.count+1, s.time+took }
