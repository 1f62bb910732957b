package offload_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/omptel/omptel/analysis"
	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/mapping"
	"github.com/omptel/omptel/shim"
	"github.com/omptel/omptel/shim/shimtest"
)

const (
	begin, end, beginEnd                = shimtest.Begin, shimtest.End, shimtest.BeginEnd
	target, enterData, exitData, update = shimtest.Target, shimtest.EnterData, shimtest.ExitData, shimtest.Update
	alloc, to, from, free               = shimtest.Alloc, shimtest.ToDevice, shimtest.FromDevice, shimtest.Delete

	hostA, hostB, deviceA, deviceB = 0xa00, 0xb00, 0xd000, 0xe000
)

// scenario plays callbacks to a Mapper, and writes down what comes out, a line for each event.
type scenario struct {
	*shimtest.Thread
	mapper *mapping.Mapper
	now    int64
	lines  []string
}

func newScenario() *scenario {
	s := &scenario{}
	s.mapper = mapping.New(mapping.Options{Handler: event.Join(handler{scenario: s}), Notify: func(string) {}})
	s.Thread = s.thread(0)
	return s
}

func (s *scenario) thread(ring int) *shimtest.Thread {
	return &shimtest.Thread{LastID: uint64(ring) * 1000, Put: func(record shim.Record, text string) {
		s.now++
		s.mapper.Consume(&shim.Entry{Record: record, Nanos: s.now, Ring: ring, Text: []byte(text)})
	}}
}

func data(kind int32, src uint64, srcDevice int32, dest uint64, destDevice int32, bytes uint64) shimtest.Data {
	return shimtest.Data{Type: kind, Src: src, SrcDevice: srcDevice, Dest: dest, DestDevice: destDevice, Bytes: bytes}
}

var kindNames = strings.Fields("- unknown target enter exit update alloc delete to from between memset associate disassociate submit load")

// handler keeps the Handler's method Region apart from the Thread's.
type handler struct {
	*scenario
}

func (h handler) Region(r *event.Region) {
	indent := ""
	if r.Kind != event.NoRegion {
		indent = "  "
		h.write(kindNames[r.Kind], when(r.Device != event.NoDevice, "on %d", r.Device), r.DeviceType, when(r.TypeInferred, "inferred"),
			when(r.Code != 0, "code %d", r.Code), when(r.Nowait, "nowait"), when(r.Scope.Name != "", "in %s", r.Scope.Name), timing(r.Timing))
	}
	for _, op := range r.Operations {
		h.write(indent+kindNames[op.Kind], side("", op.Src, op.SrcAddress), side("> ", op.Dest, op.DestAddress), when(op.AddressInferred, "inferred"),
			when(op.HasBytes, "%dB", op.Bytes), when(op.Allocation != 0, "#%d", op.Allocation), when(op.Remapped != 0, "again"),
			when(op.Kind == event.Unknown, "code %d", op.Code), timing(op.Timing))
	}
}

func (h handler) ScopeEnd(s *event.Scope) { h.write("span", s.Name, timing(s.Timing)) }

func (s *scenario) write(words ...string) {
	line := words[0]
	for _, word := range words[1:] {
		line += when(word != "", " %s", word)
	}
	s.lines = append(s.lines, line)
}

func when(condition bool, format string, args ...any) string {
	if !condition {
		return ""
	}
	return fmt.Sprintf(format, args...)
}

func side(prefix string, device int32, address uint64) string {
	return when(device != event.NoDevice, "%s%d%s", prefix, device, when(address != 0, ":%x", address))
}

func timing(t event.Timing) string {
	return when(t.Incomplete, "incomplete") + when(t.Died, " died") + when(t.Count > 0, "x%d", t.Count) + when(t.Start == t.End, "instant")
}

func (s *scenario) want(t *testing.T, lines ...string) mapping.Summary {
	t.Helper()
	summary := s.mapper.Finish(mapping.Ending{Time: s.now + 1, Exited: true})
	if diff := cmp.Diff(lines, s.lines); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
	return summary
}

func TestHostIsMinusOneWhateverTheRuntimeCallsIt(t *testing.T) {
	for _, host := range []int32{-1, 1, 4, 8} {
		s := newScenario()
		s.Operation(data(from, deviceA, 0, hostA, host, 8)) // as the first, with nothing known
		s.Operation(data(to, hostA, host, deviceA, 0, 8))
		s.Operation(data(99, hostA, host, deviceA, 0, 0))
		s.want(t, "from 0:d000 > -1:a00 8B", "to -1:a00 > 0:d000 8B", "unknown -1:a00 > 0:d000 code 99")
	}
}

func TestHostMayShareItsNumberWithADevice(t *testing.T) {
	s := newScenario()
	s.Region(target, 0, nil)
	s.Operation(data(to, hostA, 0, deviceA, 1, 8))
	s.Operation(data(from, deviceA, 1, hostA, 0, 8))
	s.want(t, "target on 0", "to -1:a00 > 1:d000 8B", "from 1:d000 > -1:a00 8B")
}

func TestTakeDeviceFromEitherEnd(t *testing.T) {
	s := newScenario()
	for _, numbers := range [][2]int32{{-1, 2}, {2, -1}, {-1, -1}} {
		s.TargetEMI(begin, target, numbers[0], &s.TargetData)
		s.TargetEMI(end, target, numbers[1], &s.TargetData)
	}
	s.want(t, "target on 2", "target on 2", "target")
}

func TestTakeDeviceFromOperationsAndALateInit(t *testing.T) {
	s := newScenario()
	s.Region(update, -1, func() {
		s.Init(1, "sm_75")
		s.Operation(data(to, hostA, -1, deviceA, 1, 8))
	})
	s.want(t, "update on 1 sm_75", "  to -1:a00 > 1:d000 8B")
}

func TestADeviceWithoutInitHasNoType(t *testing.T) {
	s := newScenario()
	s.Init(0, "sm_80")
	s.Region(target, 1, nil)
	s.Region(target, 0, nil)
	s.want(t, "target on 1", "target on 0 sm_80")
}

func TestNumberOfRepeatedInit(t *testing.T) {
	s := newScenario()
	s.Init(0, "sm_80")
	s.Init(0, "gfx90a")
	s.Init(1, "gfx90a")
	for device := range int32(3) {
		s.Region(target, device, nil)
	}
	s.want(t, "target on 0 sm_80", "target on 1 gfx90a inferred", "target on 2 gfx90a inferred")
}

func TestMoveLatestInitToFirstUse(t *testing.T) {
	s := newScenario()
	s.Init(0, "gfx90a") // the second plugin's first device is used first
	s.Region(target, 2, nil)
	s.Init(0, "sm_80")
	s.Region(target, 0, nil)
	s.Init(0, "x86_64")
	s.Region(target, 3, nil)
	s.Region(target, 2, nil)
	s.Region(target, 1, nil)
	s.want(t, "target on 2", "target on 0 sm_80", "target on 3 x86_64 inferred", "target on 2 gfx90a inferred", "target on 1")
}

func TestUnusedAndReopenedDevicesMakeNoNoise(t *testing.T) {
	s := newScenario()
	for range 2 {
		s.Init(0, "generic")
		s.Init(1, "generic")
	}
	s.Region(target, 1, nil)
	s.Region(target, 2, nil)
	s.want(t, "target on 1 generic", "target on 2")
}

func TestAFinalizedNumberMayBeGivenAgain(t *testing.T) {
	s := newScenario()
	s.Init(0, "sm_80")
	s.Put(shim.Record{Kind: shim.RecordDeviceFini}, "")
	s.Init(0, "gfx90a")
	s.Region(target, 0, nil)
	s.want(t, "target on 0 gfx90a")
}

func TestDirectionFromTypeAndNumbers(t *testing.T) {
	s := newScenario()
	s.Operation(data(alloc, 0, 4, deviceB, 1, 8))
	s.Operation(data(from, deviceA, 0, deviceB, 1, 8)) // direct
	s.Operation(data(from, deviceA, 0, hostA, 4, 8))   // the fallback, through the host
	s.Operation(data(to, hostA, 4, deviceB, 1, 8))
	s.Operation(data(from, deviceA, 0, 0xf000, 2, 8)) // to a device of which nothing is known
	s.want(t, "alloc -1 > 1:e000 8B #1", "between 0:d000 > 1:e000 8B #1",
		"from 0:d000 > -1:a00 8B", "to -1:a00 > 1:e000 8B #1", "between 0:d000 > 2:f000 8B")
}

func TestOpenMP6TypesAndUnknownValues(t *testing.T) {
	s := newScenario()
	s.Region(10, 0, func() { s.DataEMI(beginEnd, &s.TargetData, &s.HostOpID, data(17, hostA, -1, deviceA, 0, 64)) })
	s.Operation(data(7, hostA, -1, deviceA, 0, 1))
	s.Operation(data(25, deviceA, 0, hostA, -1, 2))
	s.Operation(data(9, deviceA, 0, deviceB, 1, 3))
	s.Operation(data(24, 0, -1, deviceA+8, 0, 4))
	s.Operation(data(5, hostB, -1, deviceB, 0, 5))
	s.TargetEMI(beginEnd, 77, 0, &s.TargetData)
	s.want(t, "enter on 0 nowait", "  alloc -1:a00 > 0:d000 64B #1 instant", "to -1:a00 > 0:d000 1B #1", "from 0:d000 > -1:a00 2B #1",
		"between 0:d000 > 1:e000 3B #1", "memset > 0:d008 4B #1", "associate -1:b00 > 0:e000 5B", "unknown on 0 code 77 instant")
}

func TestAStaleSlotIsNoRegion(t *testing.T) {
	s := newScenario()
	s.TargetEMI(begin, target, 0, &s.TargetData)
	s.TargetEMI(end, target, 0, &s.TargetData)
	s.Operation(data(to, hostA, 4, deviceA, 0, 8))
	s.want(t, "target on 0", "to -1:a00 > 0:d000 8B")
}

func TestALegacyRegionMayHaveIDZero(t *testing.T) {
	s := newScenario()
	s.LegacyTarget(begin, update, 0, 0)
	s.LegacyData(0, data(to, hostA, 0, deviceA, 0, 8))
	s.LegacyTarget(end, update, 0, 0)
	s.LegacyData(0, data(to, hostB, 0, deviceB, 0, 8))
	s.want(t, "update on 0", "  to -1:a00 > 0:d000 8B instant", "to -1:b00 > 0:e000 8B instant")
}

func TestDeviceOfALegacyAllocAndDelete(t *testing.T) {
	for _, regionDevice := range []int32{1, -1} {
		s := newScenario()
		s.LegacyTarget(begin, target, regionDevice, 5)
		s.LegacyData(5, data(alloc, hostA, 1, 0, 0, 8))
		s.LegacyData(5, data(to, hostA, 0, deviceA, 1, 8))
		s.LegacyData(5, data(free, deviceA, 0, 0, 1, 0))
		s.LegacyTarget(end, target, 1, 5)
		s.want(t, "target on 1", "  alloc -1:a00 > 1:d000 inferred 8B #1 instant",
			"  to -1:a00 > 1:d000 8B #1 instant", "  delete 1:d000 8B #1 instant")
	}
}

func TestAllocsFollowTheirRegion(t *testing.T) {
	s := newScenario()
	s.LegacyTarget(begin, enterData, -1, 5)
	s.LegacyData(5, data(alloc, hostA, 1, 0, 0, 8))
	s.LegacyTarget(end, enterData, 1, 5)
	s.LegacyTarget(begin, update, 1, 6)
	s.LegacyData(6, data(from, deviceA, 1, hostA, 0, 8))
	s.LegacyTarget(end, update, 1, 6)
	s.want(t, "enter on 1", "  alloc -1:a00 > 1:d000 inferred 8B #1 instant", "update on 1", "  from 1:d000 > -1:a00 8B #1 instant")
}

func TestNullSlots(t *testing.T) {
	s := newScenario()
	s.TargetEMI(begin, update, 0, nil)
	s.DataEMI(begin, nil, nil, data(to, hostA, 4, deviceA, 0, 8))
	s.DataEMI(end, nil, nil, data(to, hostA, 4, deviceA, 0, 8))
	s.TargetEMI(end, update, 0, nil)
	s.want(t, "update on 0", "  to -1:a00 > 0:d000 8B")
}

func TestAnEndWithNoBegin(t *testing.T) {
	s := newScenario()
	s.TargetData, s.HostOpID = 41, 42
	s.DataEMI(end, &s.TargetData, &s.HostOpID, data(to, hostA, 4, deviceA, 0, 8))
	s.TargetEMI(end, target, 0, &s.TargetData)
	s.want(t, "to -1:a00 > 0:d000 8B instant", "target on 0 instant")
}

func TestOperationsNestEvenInOneSlot(t *testing.T) {
	for _, ownSlot := range []bool{true, false} {
		s := newScenario()
		outer := &s.HostOpID
		if ownSlot {
			outer = new(uint64)
		}
		s.DataEMI(begin, nil, outer, data(to, hostA, -1, 0, 0, 8))
		s.Operation(data(alloc, hostA, -1, deviceA, 0, 8))
		s.DataEMI(end, nil, outer, data(to, hostA, -1, deviceA, 0, 8))
		s.want(t, "alloc -1:a00 > 0:d000 8B #1", "to -1:a00 > 0:d000 8B #1")
	}
}

func TestSubmitFallsBackOnTheOpenRegion(t *testing.T) {
	s := newScenario()
	s.Region(target, 0, func() { s.SubmitEMI(beginEnd, new(uint64), &s.HostOpID, -1) })
	s.want(t, "target on 0", "  submit instant")
}

func TestAnOperationMayEndAfterItsRegionAndOnAnotherThread(t *testing.T) {
	s := newScenario()
	copying := data(to, hostA, 4, deviceA, 0, 8)
	s.Region(update, 0, func() { s.DataEMI(begin, &s.TargetData, &s.HostOpID, copying) })
	s.thread(1).DataEMI(end, nil, &s.HostOpID, copying)
	s.want(t, "update on 0", "  to -1:a00 > 0:d000 8B")
}

func TestAnOperationThatNeverEndsDoesNotKeepItsRegionForEver(t *testing.T) {
	s := newScenario()
	s.Region(target, 0, func() { s.SubmitEMI(begin, &s.TargetData, &s.HostOpID, 1) })
	s.mapper.Tick(int64(time.Hour))
	s.Region(update, 0, nil)
	s.want(t, "target on 0", "  submit incomplete", "update on 0")
}

func TestCloseRegionWhoseSlotIsReused(t *testing.T) {
	s := newScenario()
	s.TargetEMI(begin, enterData, 0, &s.TargetData)
	s.Operation(data(to, hostA, 8, deviceA, 0, 8))
	s.Region(target, 0, nil)
	s.want(t, "enter on 0 incomplete", "  to -1:a00 > 0:d000 8B", "target on 0")
}

func TestScopeOfCreator(t *testing.T) {
	s := newScenario()
	s.Put(shimtest.Record(shim.RecordSpan, begin, 0, shim.Scope{ID: 7}), "solve")
	s.Put(shimtest.Record(shim.RecordTask, 0, 0, shim.Region{Task: 9}), "")
	s.Put(shimtest.Record(shim.RecordSpan, end, 0, shim.Scope{ID: 7}), "")
	helper := s.thread(1) // it never announces itself
	helper.Task = 9
	helper.Region(target, 0, nil)
	s.want(t, "target on 0 nowait in solve", "span solve")
}

func TestAddressFromNextTransfer(t *testing.T) {
	s := newScenario()
	s.Region(enterData, 0, func() {
		s.Operation(data(alloc, hostA, 1, 0, 0, 64))
		s.Operation(data(alloc, hostB, 1, 0, 0, 64))
		s.Operation(data(to, hostB+16, 1, deviceB+16, 0, 8))
	})
	s.Region(exitData, 0, func() {
		s.Operation(data(from, deviceA, 0, hostA, 1, 64))
		s.Operation(data(free, deviceA, 0, 0, -1, 0))
	})
	s.want(t, "enter on 0", "  alloc -1:a00 > 0:d000 inferred 64B #1", "  alloc -1:b00 > 0:e000 inferred 64B #2", "  to -1:b10 > 0:e010 8B #2",
		"exit on 0", "  from 0:d000 > -1:a00 64B #1", "  delete 0:d000 64B #1")
}

func TestAnAllocThatNeverShowsItsAddressIsNeitherFailedNorLeaked(t *testing.T) {
	s := newScenario()
	s.Operation(data(alloc, hostA, 1, 0, 0, 64))
	s.mapper.Tick(int64(time.Minute))
	if summary := s.want(t, "alloc -1:a00 > 0 64B #1"); len(analysis.Leaks(summary.Unfreed)) != 0 {
		t.Errorf("leaks: %v", analysis.Leaks(summary.Unfreed))
	}
}

func TestAddressFromDelete(t *testing.T) {
	s := newScenario()
	s.Operation(data(alloc, 0, 1, 0, 0, 8))
	s.mapper.Tick(int64(time.Minute))
	s.Region(target, 0, func() {
		s.Operation(data(alloc, hostA, 1, 0, 0, 64))
		s.Operation(data(free, deviceA, 0, 0, -1, 0))
	})
	s.Operation(data(free, deviceB, 0, 0, -1, 0))
	s.want(t, "alloc -1 > 0 8B #1", "target on 0", "  alloc -1:a00 > 0:d000 inferred 64B #2", "  delete 0:d000 64B #2", "delete 0:e000 8B #1")
}

func TestDeletesThatFitSeveralAllocsJoinNoneAndEndThemAll(t *testing.T) {
	s := newScenario()
	s.Region(target, 0, func() {
		s.Operation(data(alloc, hostA, 1, 0, 0, 64))
		s.Operation(data(alloc, hostB, 1, 0, 0, 32))
		s.Operation(data(free, deviceA, 0, 0, -1, 0))
		s.Operation(data(free, deviceB, 0, 0, -1, 0))
	})
	s.Operation(data(to, hostA, 1, 0xf000, 0, 8))
	summary := s.want(t, "target on 0", "  alloc -1:a00 > 0 64B #1", "  alloc -1:b00 > 0 32B #2", "  delete 0:d000", "  delete 0:e000",
		"to -1:a00 > 0:f000 8B")
	if len(analysis.Leaks(summary.Unfreed)) != 0 {
		t.Errorf("leaks: %v", analysis.Leaks(summary.Unfreed))
	}
}

func TestBufferOfEnclosingDelete(t *testing.T) {
	s := newScenario()
	s.Operation(data(alloc, hostA, -1, deviceA, 0, 8))
	outer, deleting := new(uint64), data(free, deviceA, 0, hostA, -1, 8)
	s.DataEMI(begin, nil, outer, deleting)
	s.Operation(data(from, deviceA, 0, hostA, -1, 8))
	s.DataEMI(end, nil, outer, deleting)
	s.want(t, "alloc -1:a00 > 0:d000 8B #1", "from 0:d000 > -1:a00 8B #1", "delete 0:d000 8B #1")
}

func TestFreeAtDeleteBegin(t *testing.T) {
	s := newScenario()
	s.Operation(data(alloc, 0, 4, deviceA, 0, 8))
	s.Operation(data(alloc, 0, 4, deviceA, 1, 32)) // the same address on another device
	deleting := data(free, deviceA, 0, 0, -1, 0)
	s.DataEMI(begin, nil, &s.HostOpID, deleting)
	s.thread(1).Operation(data(alloc, 0, 4, deviceA, 0, 16))
	s.DataEMI(end, nil, &s.HostOpID, deleting)
	summary := s.want(t, "alloc -1 > 0:d000 8B #1", "alloc -1 > 1:d000 32B #2", "alloc -1 > 0:d000 16B #3", "delete 0:d000 8B #1")

	wantLeaks := []analysis.Leak{{Origin: &event.Item{}, Device: 1, Count: 1, Bytes: 32}, {Origin: &event.Item{}, Device: 0, Count: 1, Bytes: 16}}
	if diff := cmp.Diff(wantLeaks, analysis.Leaks(summary.Unfreed)) + cmp.Diff([]uint64{16, 32}, summary.Peaks); diff != "" {
		t.Error(diff)
	}
}

func TestAHostRangeIsNotTakenForItsNeighbour(t *testing.T) {
	s := newScenario()
	for _, host := range []uint64{hostA, hostA + 8, hostA + 1, hostA + 8} {
		s.Operation(data(alloc, host, 4, deviceA, 0, 8))
		s.Operation(data(free, deviceA, 0, 0, -1, 0))
	}
	s.want(t, "alloc -1:a00 > 0:d000 8B #1", "delete 0:d000 8B #1", "alloc -1:a08 > 0:d000 8B #2", "delete 0:d000 8B #2",
		"alloc -1:a01 > 0:d000 8B #3", "delete 0:d000 8B #3", "alloc -1:a08 > 0:d000 8B #4 again", "delete 0:d000 8B #4 again")
}

func TestAHostRangeThatIsMappedAgainIsMarked(t *testing.T) {
	s := newScenario()
	for _, host := range []uint64{hostA, hostB, hostA} {
		s.Operation(data(alloc, host, 4, deviceA, 0, 8))
		s.Operation(data(free, deviceA, 0, 0, -1, 0))
	}
	s.want(t, "alloc -1:a00 > 0:d000 8B #1", "delete 0:d000 8B #1", "alloc -1:b00 > 0:d000 8B #2", "delete 0:d000 8B #2",
		"alloc -1:a00 > 0:d000 8B #3 again", "delete 0:d000 8B #3 again")
}

// On a GPU a submit ends at the enqueue. It must not be stretched to look like the kernel.
func TestSubmitKeepsItsOwnDuration(t *testing.T) {
	s := newScenario()
	s.Region(target, 0, func() {
		s.SubmitEMI(beginEnd, &s.TargetData, &s.HostOpID, 1)
		s.now += 1000
	})
	s.want(t, "target on 0", "  submit instant")
}

func TestOperationsPastTheLimitAreSummedUp(t *testing.T) {
	s := newScenario()
	want := []string{"update on 0"}
	s.Region(update, 0, func() {
		for i := range event.MaxOperations + 500 {
			s.Operation(data(to, hostA, 4, deviceA, 0, 2))
			if i < event.MaxOperations {
				want = append(want, "  to -1:a00 > 0:d000 2B")
			}
		}
	})
	s.want(t, append(want, "  to -1 > 0 1000B x500")...)
}

func TestADeathMarksWhatWasOpenAndFindsNoLeak(t *testing.T) {
	s := newScenario()
	s.TargetEMI(begin, target, 0, &s.TargetData)
	s.Operation(data(alloc, hostA, 4, deviceA, 0, 8))
	s.SubmitEMI(begin, &s.TargetData, &s.HostOpID, 1)
	summary := s.mapper.Finish(mapping.Ending{Time: 100, Interrupted: true, Died: true})
	want := []string{"target on 0 incomplete died", "  alloc -1:a00 > 0:d000 8B #1", "  submit incomplete died"}
	if diff := cmp.Diff(want, s.lines); diff != "" || len(analysis.Leaks(summary.Unfreed)) != 0 {
		t.Errorf("leaks %v\n%s", analysis.Leaks(summary.Unfreed), diff)
	}
}
