package shim_test

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/omptel/omptel/shim"
	"github.com/omptel/omptel/shim/shimtest"
)

func open(t testing.TB, rings int) (*shimtest.Memory, *shim.Reader) {
	memory := shimtest.NewMemory(rings)
	reader, err := shim.NewReader(memory.Bytes)
	if err != nil {
		t.Fatal(err)
	}
	return memory, reader
}

func numbered(code int) shim.Record { return shim.Record{Kind: shim.RecordNotice, Code: int32(code)} }

func drainCodes(reader *shim.Reader) (codes []int) {
	shimtest.Drain(reader, func(e *shim.Entry) { codes = append(codes, int(e.Code)) })
	return codes
}

func TestRingsAreMergedByTime(t *testing.T) {
	memory, reader := open(t, 3)
	var want []int
	for i, ring := range []int{2, 0, 0, 1, 2, 2, 1, 0, 1} {
		record := numbered(i)
		record.Time = memory.Header.StartTime + uint64(i)
		memory.Put(ring, record, "")
		want = append(want, i)
	}
	if got := drainCodes(reader); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestAnEndComesWithItsBeginOnlyIfNothingIsBetween(t *testing.T) {
	type put struct {
		ring   int
		record shim.Record
	}
	operation := func(flags shim.Flags, code int32, id uint64) put {
		return put{0, shimtest.Record(shim.RecordData, flags, code, shim.Operation{ID: id})}
	}
	begin, end := operation(shimtest.Begin, shimtest.Delete, 7), operation(shimtest.End, shimtest.Delete, 7)
	// Each entry is given as its time, and the time of an end that came with it.
	for name, c := range map[string]struct {
		puts []put
		want string
	}{
		"next":                  {[]put{begin, end, begin, end}, "0-1 2-3"},
		"still open":            {[]put{begin}, "0"},
		"another thread first":  {[]put{begin, {1, numbered(0)}, end}, "0 1 2"},
		"another thread after":  {[]put{begin, end, {1, numbered(0)}}, "0-1 2"},
		"nested":                {[]put{begin, operation(shimtest.Begin, shimtest.FromDevice, 8), operation(shimtest.End, shimtest.FromDevice, 8), end}, "0 1-2 3"},
		"another id":            {[]put{begin, operation(shimtest.End, shimtest.Delete, 8)}, "0 1"},
		"another type":          {[]put{begin, operation(shimtest.End, shimtest.Alloc, 7)}, "0 1"},
		"a whole one after":     {[]put{begin, operation(shimtest.BeginEnd, shimtest.Delete, 7)}, "0 1"},
		"a whole one before it": {[]put{operation(shimtest.BeginEnd, shimtest.Delete, 7), end}, "0 1"},
	} {
		memory, reader := open(t, 2)
		for i, p := range c.puts {
			p.record.Time = memory.Header.StartTime + uint64(i)
			memory.Put(p.ring, p.record, "")
		}
		var got []string
		shimtest.Drain(reader, func(e *shim.Entry) {
			text := fmt.Sprint(e.Time - memory.Header.StartTime)
			if e.End != nil {
				text += fmt.Sprint("-", e.End.Time-memory.Header.StartTime)
			}
			got = append(got, text)
		})
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}

func TestARecordFromAfterTheDrainBeganWaitsForTheNext(t *testing.T) {
	memory, reader := open(t, 1)
	early := numbered(1)
	early.Time = uint64(shim.Monotonic() + int64(10*time.Millisecond))
	memory.Put(0, numbered(0), "")
	memory.Put(0, early, "")
	got := drainCodes(reader)
	if len(got) != 1 && uint64(shim.Monotonic()) < early.Time {
		t.Errorf("got %v before its time", got)
	}
	time.Sleep(10 * time.Millisecond)
	if got = append(got, drainCodes(reader)...); !slices.Equal(got, []int{0, 1}) || reader.Damaged() != 0 {
		t.Errorf("got %v, and %d damaged", got, reader.Damaged())
	}
}

func TestARecordFromTheFutureIsCountedAndBlocksNothing(t *testing.T) {
	for _, ahead := range []time.Duration{30 * time.Second, 10 * time.Minute, 1000 * time.Hour} {
		memory, reader := open(t, 1)
		future := numbered(1)
		future.Time = uint64(shim.Monotonic() + int64(ahead))
		memory.Put(0, future, "")
		memory.Put(0, numbered(2), "")
		if got := drainCodes(reader); !slices.Equal(got, []int{2}) || reader.Damaged() != 1 {
			t.Errorf("%v ahead: got %v, and %d damaged", ahead, got, reader.Damaged())
		}
	}
}

func TestTheStartNeedsNoCalibration(t *testing.T) {
	memory := shimtest.NewMemory(1)
	memory.Header.UsesTSC, memory.Header.StartTime = 1, 0 // long ago, if ticks are taken for nanoseconds
	before := time.Now().Add(-time.Duration(shim.Monotonic() - int64(memory.Header.StartMonotonic)))
	reader, err := shim.NewReader(memory.Bytes)
	if err != nil {
		t.Fatal(err)
	}
	if off := time.Unix(0, reader.Start()).Sub(before).Abs(); off > time.Second {
		t.Errorf("the start is off by %v", off)
	}
}

func TestTextSurvivesTheRingsEnd(t *testing.T) {
	memory, reader := open(t, 1)
	text := strings.Repeat("0123456789", 100)
	for range 3 * shim.RingRecords / 22 {
		memory.Put(0, numbered(0), text)
		got := ""
		shimtest.Drain(reader, func(e *shim.Entry) { got = string(e.Text) })
		if got != text {
			t.Fatalf("got %q", got)
		}
	}
	if ring := &memory.Header.Rings[0]; ring.Tail.Load() != ring.Head.Load() {
		t.Error("the writer was not given its space back")
	}
}

func TestTimesAreWallTimesAndNeverStepBack(t *testing.T) {
	before := time.Now().UnixNano()
	memory, reader := open(t, 1)
	memory.Put(0, numbered(0), "")
	older := numbered(1)
	older.Time = memory.Header.StartTime
	memory.Put(0, older, "")
	var times []int64
	shimtest.Drain(reader, func(e *shim.Entry) { times = append(times, e.Nanos) })
	const slack = int64(time.Second)
	if times[0] < before-slack || times[0] > time.Now().UnixNano()+slack || times[1] != times[0] {
		t.Errorf("got %v, having begun at %d", times, before)
	}
}

func TestOverwrittenRecordsAreCountedAndTheRestRead(t *testing.T) {
	memory, reader := open(t, 1)
	for i := range 5 {
		memory.Put(0, numbered(i), "")
	}
	memory.Records[1] = shim.Record{}
	memory.Records[3].Time = 1 << 62
	if got := drainCodes(reader); !slices.Equal(got, []int{0, 2, 4}) || reader.Damaged() != 2 {
		t.Errorf("got %v, and %d damaged", got, reader.Damaged())
	}
}

func TestAnOverwrittenHeadLosesNothing(t *testing.T) {
	memory, reader := open(t, 1)
	memory.Put(0, numbered(0), "")
	drainCodes(reader)
	for _, head := range []uint64{0, 1 << 50} {
		memory.Put(0, numbered(1), "")
		memory.Header.Rings[0].Head.Store(head)
		if got := drainCodes(reader); !slices.Equal(got, []int{1}) {
			t.Errorf("with head %d: got %v", head, got)
		}
	}
}

func TestAnOverwrittenTallyIsNotBelieved(t *testing.T) {
	memory, reader := open(t, 1)
	good := shim.Tally{Count: 2, Bytes: 8, Check: 2*shim.TallyCountFactor + 8*shim.TallyBytesFactor}
	memory.Header.Tallies[1], memory.Header.Tallies[2] = good, shim.Tally{Count: 7, Bytes: 7, Check: 7}
	if got := reader.Unrecorded(); got[1] != good || got[2] != (shim.Tally{}) || reader.Damaged() != 1 {
		t.Errorf("got %v, and %d damaged", got[:3], reader.Damaged())
	}
}

func TestAnotherLayoutIsRefused(t *testing.T) {
	memory := shimtest.NewMemory(1)
	memory.Header.Version++
	if _, err := shim.NewReader(memory.Bytes); err == nil {
		t.Error("it was accepted")
	}
}

// FuzzScribbling writes over the header and the first records. Each six bytes of input are an
// offset, a length and a value.
func FuzzScribbling(f *testing.F) {
	f.Add([]byte{})
	f.Add([]byte{0, 5, 0, 8, 0xff, 0})
	f.Add([]byte{64, 0, 1, 200, 1, 1, 32, 0, 0, 4, 0x7f, 0})
	const written = 40
	memory := shimtest.NewMemory(2)
	f.Fuzz(func(t *testing.T, scribbles []byte) {
		memory.Reset()
		reader, err := shim.NewReader(memory.Bytes)
		if err != nil {
			t.Fatal(err)
		}
		for i := range written {
			memory.Put(i%2, numbered(i), strings.Repeat("x", i))
		}
		for ; len(scribbles) >= 6; scribbles = scribbles[6:] {
			area := [...]int{0, shim.HeaderBytes, shim.HeaderBytes + shim.RingBytes}[scribbles[2]%3]
			at := area + int(binary.LittleEndian.Uint16(scribbles))%4096
			for i := range int(scribbles[3]) {
				memory.Bytes[at+i] = scribbles[4] + byte(i)*scribbles[5]
			}
		}
		var last [shim.MaxRings]int64
		for range 2 {
			shimtest.Drain(reader, func(e *shim.Entry) {
				if e.Kind <= shim.RecordText || e.Kind >= shim.RecordKinds || len(e.Text) > shim.MaxText+shim.PayloadBytes ||
					e.Nanos < last[e.Ring] || e.Nanos > reader.Now() {
					t.Fatalf("handed over %+v", e)
				}
				last[e.Ring] = e.Nanos
			})
		}
		reader.Unrecorded()
	})
}
