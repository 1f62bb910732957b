package sampling

// This file numbers the sampled instructions, and has their sites found in the background. Reading debug
// information can take long, and the program would wait for a sidecar that does not read its rings.

import (
	"sync"
	"time"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/mapping/source"
)

const (
	// Further instructions are known only by their file.
	maxInstructions = 1 << 15
	// namesWait is the longest that anyone waits for sites. Those that are not found by then have only their file.
	namesWait = 250 * time.Millisecond
)

type instruction struct {
	path   string
	offset uint64
}

type names struct {
	numbers map[instruction]int32
	code    source.Code

	// lock guards what the background goroutine shares.
	lock         sync.Mutex
	instructions []instruction
	// sites has those of the first instructions, and only ever grows.
	sites []*event.Site
	known map[event.Site]*event.Site
	// finished is closed when the background goroutine ends. It is nil while there is none.
	finished chan struct{}
}

func (n *names) number(at instruction) int32 {
	number, known := n.numbers[at]
	if !known && len(n.numbers) >= maxInstructions {
		at.offset = 0
		number, known = n.numbers[at]
	}
	if known {
		return number
	}
	n.lock.Lock()
	defer n.lock.Unlock()
	number = int32(len(n.instructions))
	n.numbers[at], n.instructions = number, append(n.instructions, at)
	if n.finished == nil {
		n.finished = make(chan struct{})
		go n.findSites()
	}
	return number
}

func (n *names) findSites() {
	n.lock.Lock()
	defer n.lock.Unlock()
	for len(n.sites) < len(n.instructions) {
		at := n.instructions[len(n.sites)]
		n.lock.Unlock()
		site := n.code.Site(at.path, at.offset)
		n.lock.Lock()
		if n.known[site] == nil {
			n.known[site] = &site
		}
		n.sites = append(n.sites, n.known[site])
	}
	close(n.finished)
	n.finished = nil
}

// lookUp returns a function that gives the site of each instruction that has been numbered so far.
func (n *names) lookUp() func(number int32) event.Site {
	n.lock.Lock()
	finished := n.finished
	n.lock.Unlock()
	if finished != nil {
		select {
		case <-finished:
		case <-time.After(namesWait):
		}
	}
	n.lock.Lock()
	defer n.lock.Unlock()
	sites, instructions := n.sites, n.instructions
	return func(number int32) event.Site {
		if int(number) < len(sites) {
			return *sites[number]
		}
		return event.Site{Module: source.Clean(instructions[number].path, source.MaxName)}
	}
}
