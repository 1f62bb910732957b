package analysis_test

import (
	"fmt"
	"hash/maphash"
	"math/rand/v2"

	"github.com/omptel/omptel/analysis"
	"github.com/omptel/omptel/event"
)

// This file makes up programs, and runs them as an OpenMP runtime would.

const (
	arrays, devices, blocks = 3, 2, 8
	blockBytes              = 4096
	garbage                 = -1
)

type verb int

const (
	loop verb = iota
	dataRegion
	targetRegion
	updateTo
	updateFrom
	hostWrite
	hostRead
	removed
)

// statement is one line. It concerns the blocks from start to end of one array.
type statement struct {
	verb
	item          *event.Item
	array, device int
	start, end    int
	// to and from are its map type, if it is mapped.
	mapped, to, from, always bool
	// value is what it writes: nothing, a constant, or for -1 something new each time.
	value  int
	passes int
	body   []*statement
	// only, unless nil, has the blocks that an update is narrowed to.
	only map[int]bool
	// wholeOnce exempts its first copy from that, and once skips all other copies.
	wholeOnce, once bool
	// allocated says that it has made a buffer, and idled that an update has found none.
	allocated, idled bool
}

type generator struct {
	*rand.Rand
	lines []*statement
}

func (g *generator) statements(depth int) (list []*statement) {
	for range 1 + g.IntN(4) {
		s := &statement{
			verb: verb(g.IntN(int(removed))), array: g.IntN(2) * g.IntN(arrays), device: g.IntN(8) / 7, end: blocks,
			mapped: true, to: g.IntN(5) > 0, from: g.IntN(2) > 0, value: g.IntN(4) - 1, passes: 1 + g.IntN(6),
		}
		if g.IntN(4) == 0 {
			s.verb = targetRegion
		}
		if depth == 0 {
			s.verb = dataRegion - verb(g.IntN(3)/2)
		}
		if g.IntN(4) == 0 || s.value < 0 && s.verb != updateTo && s.verb != updateFrom {
			s.start = g.IntN(blocks)
			s.end = s.start + 1 + g.IntN(blocks-s.start)
		}
		s.item = &event.Item{Site: &event.Site{File: "p.c", Line: len(g.lines) + 1}, Variable: fmt.Sprint("a", s.array), Index: len(g.lines), Map: event.MapKnown}
		g.lines = append(g.lines, s)
		if s.verb <= dataRegion && depth < 3 {
			s.body = g.statements(depth + 1)
		}
		list = append(list, s)
	}
	return list
}

type buffer struct {
	id         uint64
	origin     *event.Item
	references int
	values     [blocks]int
}

type machine struct {
	*analysis.Analysis
	host    [arrays][blocks]int
	buffers [devices][arrays]*buffer
	now     int64
	fresh   int
	copied  map[*statement]bool
	region  event.Region
	// log has every operation, and seen all that a kernel or the host read.
	log  []event.Operation
	seen []int

	// blockBytes is the size of a block, and unhashed leaves the copies' content out.
	blockBytes int
	unhashed   bool
	// folds shows the middle passes of long loops as one. While it does, repeats is their Repeats.
	folds   bool
	repeats int64
}

func newMachine() *machine {
	return &machine{Analysis: analysis.New(), fresh: 100, copied: map[*statement]bool{}, blockBytes: blockBytes}
}

func execute(program []*statement) *machine {
	m := newMachine()
	m.ExpectContent()
	return m.execute(program)
}

func (m *machine) execute(program []*statement) *machine {
	for array := range m.host {
		for block := range blocks {
			m.host[array][block] = 10 + array%2*blocks + block // two arrays start out equal
		}
	}
	m.run(program)
	for array := range m.host {
		m.seen = append(m.seen, m.host[array][:]...)
	}
	return m
}

func (m *machine) run(list []*statement) {
	for _, s := range list {
		switch s.verb {
		case loop:
			m.loop(s)
		case dataRegion:
			m.enter(s)
			m.show(event.TargetEnterData, s)
			m.run(s.body)
			m.leave(s)
			m.show(event.TargetExitData, s)
		case targetRegion:
			m.enter(s)
			m.emit(event.Operation{Class: event.Class{Kind: event.Submit, Src: event.NoDevice, Dest: int32(s.device)}})
			values := &m.buffers[s.device][s.array].values
			if s.value <= 0 {
				m.seen = append(m.seen, values[:]...)
			}
			m.write(s, values)
			m.leave(s)
			m.show(event.Target, s)
		case updateTo, updateFrom:
			m.update(s)
		case hostWrite:
			m.write(s, &m.host[s.array])
		case hostRead:
			m.seen = append(m.seen, m.host[s.array][:]...)
		case removed:
		}
	}
}

func (m *machine) loop(s *statement) {
	if !m.folds || m.repeats > 0 || s.passes < 5 {
		for range s.passes {
			m.run(s.body)
		}
		return
	}
	for _, m.repeats = range []int64{0, 0, int64(s.passes) - 4, 0} {
		m.run(s.body)
	}
}

func (m *machine) write(s *statement, values *[blocks]int) {
	for block := s.start; block < s.end && s.value != 0; block++ {
		if values[block] = s.value; s.value < 0 {
			m.fresh++
			values[block] = m.fresh
		}
	}
}

func (m *machine) update(s *statement) {
	if m.buffers[s.device][s.array] == nil {
		s.idled = true
		return
	}
	if s.once && m.copied[s] {
		return
	}
	kind := map[verb]event.Kind{updateTo: event.ToDevice, updateFrom: event.FromDevice}[s.verb]
	if s.only == nil || s.wholeOnce && !m.copied[s] {
		m.operate(kind, s, s.start, s.end)
	} else {
		for block := range s.only {
			m.operate(kind, s, s.start+block, s.start+block+1)
		}
	}
	m.copied[s] = true
	m.show(event.TargetUpdate, s)
}

func (m *machine) enter(s *statement) {
	b := &m.buffers[s.device][s.array]
	if s.mapped && *b == nil {
		s.allocated = true
		*b = &buffer{id: uint64(m.now + 1), origin: s.item}
		for block := range blocks {
			(*b).values[block] = garbage
		}
		if m.operate(event.Alloc, s, 0, blocks); s.to {
			m.operate(event.ToDevice, s, 0, blocks)
		}
	} else if s.mapped && s.always && s.to {
		m.operate(event.ToDevice, s, 0, blocks)
	}
	if s.mapped {
		(*b).references++
	}
}

func (m *machine) leave(s *statement) {
	if !s.mapped {
		return
	}
	b := m.buffers[s.device][s.array]
	if b.references--; b.references == 0 {
		if s.from {
			m.operate(event.FromDevice, s, 0, blocks)
		}
		m.operate(event.Delete, s, 0, blocks)
		m.buffers[s.device][s.array] = nil
	} else if s.always && s.from {
		m.operate(event.FromDevice, s, 0, blocks)
	}
}

var seed = maphash.MakeSeed()

func digestOf(values []int) event.Digest {
	d := event.Digest{Hash: maphash.String(seed, fmt.Sprint(values)), BlockBytes: blockBytes}
	for i := 0; i < len(values) && len(values) > 1; i++ {
		d.Blocks = append(d.Blocks, uint64(values[i]))
	}
	return d
}

func (m *machine) operate(kind event.Kind, s *statement, start, end int) {
	b, host := m.buffers[s.device][s.array], uint64(s.array+1)<<20
	op := event.Operation{
		Class: event.Class{Kind: kind, Src: event.Host, Dest: int32(s.device)}, Item: s.item, Origin: b.origin, Allocation: b.id, Host: host,
		SrcAddress: host + uint64(start*m.blockBytes), DestAddress: host<<8 + uint64(start*m.blockBytes), Bytes: uint64((end - start) * m.blockBytes),
	}
	onHost, onDevice := m.host[s.array][start:end], b.values[start:end]
	switch {
	case m.unhashed:
	case kind == event.ToDevice:
		op.Content = &event.Content{Copied: digestOf(onHost)}
		copy(onDevice, onHost)
	case kind == event.FromDevice:
		op.Content = &event.Content{Copied: digestOf(onDevice), Replaced: digestOf(onHost)}
		copy(onHost, onDevice)
	}
	if kind == event.FromDevice || kind == event.Delete {
		op.Src, op.Dest, op.SrcAddress, op.DestAddress = op.Dest, op.Src, op.DestAddress, op.SrcAddress
	}
	m.emit(op)
}

// emit gives an operation a nanosecond, and one more for each byte that it copies.
func (m *machine) emit(op event.Operation) {
	op.Repeats = m.repeats
	op.Start, op.End = m.now+op.Times(), m.now+2*op.Times()
	if op.Kind.IsTransfer() {
		op.End += op.Times() * int64(op.Bytes)
	}
	m.now, m.region.Operations = op.End, append(m.region.Operations, op)
	if !m.unhashed {
		m.log = append(m.log, op)
	}
}

func (m *machine) show(kind event.Kind, s *statement) {
	m.region.Kind, m.region.Device, m.region.Site, m.region.Repeats = kind, int32(s.device), s.item.Site, m.repeats
	m.HostDone(&m.region)
	m.region.Operations = m.region.Operations[:0]
}
