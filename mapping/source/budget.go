package source

import (
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/omptel/omptel/awake"
)

const (
	// A program whose ring is full waits meanwhile.
	maxReadTime = time.Second
	// For symbols, indexes and uncompressed sections; parsed units have the same again.
	maxTableBytes = 16 << 20
)

var (
	errTooSlow  = errors.New("it takes too long")
	errTooLarge = errors.New("it takes too much memory")
)

// budget is the time and memory that all files together may take.
type budget struct {
	deadline   time.Time
	steps      int
	tableBytes int
	// parsed are the units that hold their tables, of parsedBytes in all.
	parsed      []*unit
	parsedBytes int
}

// step is called in every loop whose length a file decides.
func (b *budget) step() error {
	if b.steps++; b.steps%64 == 0 && awake.Now().After(b.deadline) {
		return errTooSlow
	}
	return nil
}

func (b *budget) admitUnit(u *unit) {
	if b.parsedBytes+u.bytes() > maxTableBytes/2 {
		for _, old := range b.parsed {
			old.tables = nil
		}
		b.parsed, b.parsedBytes = nil, 0
	}
	b.parsed, b.parsedBytes = append(b.parsed, u), b.parsedBytes+u.bytes()
}

// guarded runs code that reads a mapped file. Package debug/dwarf may panic on a damaged one,
// and one that is cut short meanwhile gives a fault.
func guarded(b *budget, read func() error) (err error) {
	b.deadline = awake.Now().Add(maxReadTime)
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it is damaged: %v", cause)
		}
	}()
	return read()
}
