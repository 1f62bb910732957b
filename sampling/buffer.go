package sampling

// This file has one thread's perf event. The manual page perf_event_open(2) describes its buffer.

import (
	"encoding/binary"
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/omptel/omptel/event"
)

// bufferBytes holds over six seconds of samples. The kernel counts it as the user's locked memory.
const bufferBytes = 8192

// buffer is where the kernel writes the samples of one thread. The program cannot reach it.
type buffer struct {
	memory []byte
	page   *unix.PerfEventMmapPage
	data   []byte
}

// openBuffer begins to sample a thread, or with 0 the calling thread. One event for all of a process's threads
// would need a buffer for each core of the node.
func openBuffer(thread int) (*buffer, error) {
	attributes := unix.PerfEventAttr{
		Type: unix.PERF_TYPE_SOFTWARE, Config: unix.PERF_COUNT_SW_TASK_CLOCK, Size: uint32(unsafe.Sizeof(unix.PerfEventAttr{})),
		Sample: uint64(event.SamplePeriod), Sample_type: unix.PERF_SAMPLE_IP | unix.PERF_SAMPLE_TIME,
		Bits: unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv | unix.PerfBitUseClockID, Clockid: unix.CLOCK_MONOTONIC,
	}
	descriptor, err := unix.PerfEventOpen(&attributes, thread, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("perf_event_open", err)
	}
	defer unix.Close(descriptor) // the mapping keeps the event alive
	page := os.Getpagesize()
	memory, err := unix.Mmap(descriptor, 0, page+max(page, bufferBytes), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, os.NewSyscallError("mmap", err)
	}
	return &buffer{memory: memory, page: (*unix.PerfEventMmapPage)(unsafe.Pointer(&memory[0])), data: memory[page:]}, nil
}

func (b *buffer) close() { _ = unix.Munmap(b.memory) }

// switches counts how often the thread has been given a core. The kernel then updates the page, and adds 2 to its lock.
func (b *buffer) switches() uint32 { return atomic.LoadUint32(&b.page.Lock) / 2 }

// word reads at a position that counts all bytes ever written. Records are whole words, so none straddles the end.
func (b *buffer) word(position uint64) []byte { return b.data[position%uint64(len(b.data)):][:8] }

// drain hands over the new samples, and returns how many the kernel had no space for.
func (b *buffer) drain(take func(address uint64, monotonic int64)) (lost int64) {
	order := binary.NativeEndian
	head := atomic.LoadUint64(&b.page.Data_head) // the records are complete before the kernel moves it
	for at := b.page.Data_tail; at < head; {
		header, first, second := b.word(at), order.Uint64(b.word(at+8)), order.Uint64(b.word(at+16))
		switch order.Uint32(header) {
		case unix.PERF_RECORD_SAMPLE:
			take(first, int64(second))
		case unix.PERF_RECORD_LOST:
			lost += int64(second)
		}
		at += max(uint64(order.Uint16(header[6:])), 8)
	}
	atomic.StoreUint64(&b.page.Data_tail, head)
	return lost
}
