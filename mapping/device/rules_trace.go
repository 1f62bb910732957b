package device

// The rules for what runtimes get wrong in OMPT's trace records. Records that come out of order,
// or never, need none: each waits for its operation, and each operation for a bounded time.

import (
	"math"
	"slices"
	"time"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/shim"
)

// clockSlack is how far a runtime may misplace the GPU's own counter on the device's clock.
const clockSlack = int64(time.Millisecond)

// unrecordedOperation is the id that the library gives to an operation that it does not record.
const unrecordedOperation = math.MaxUint64

// deviceWorkOf reads an ompt_target_data_op_t. Allocs and deletes have records too, timed by the host.
func deviceWorkOf(code int32) (kind event.Kind, isWork bool) {
	const asyncBit = 16
	switch code &^ asyncBit {
	case 2, 3, 7, 9:
		return event.DeviceCopy, true
	case 8:
		return event.DeviceMemset, true
	default:
		return event.Unknown, false
	}
}

// isRepeat is for Cray's runtime, which is said to deliver some buffers twice. A repeat that
// comes much later matches no operation, and is counted as lost.
func (d *trace) isRepeat(operation uint64) bool {
	return operation != 0 && d.used[operation%uint64(len(d.used))] == operation
}

// isOfAnotherKind is for AOMP 18.0-0, where a data operation's record has a kernel's id.
func isOfAnotherKind(i *issuer, done *work) bool {
	switch done.Kind {
	case event.Kernel:
		return i.kind != event.Submit
	case event.DeviceMemset:
		return i.kind != event.Memset
	default:
		return !i.kind.IsTransfer()
	}
}

// isOfAnotherOperation is for the AOMPs of 2023, whose ids are wrong and may be those of another.
func isOfAnotherOperation(i *issuer, done *work) bool {
	region := i.waiter.region.ID
	return region != 0 && done.region != 0 && region != done.region || done.Kind == event.DeviceCopy && done.Bytes != i.due
}

// hasNoTimes is for ROCm 7.2, which leaves 0 when it cannot read a copy's times.
func hasNoTimes(record *shim.TraceWork) bool { return record.Start == 0 || record.End == 0 }

// endsBeforeItStarts is for ROCm 7.2 on gfx1101.
func endsBeforeItStarts(record *shim.TraceWork) bool { return record.End < record.Start }

// repeatsEarlierTimes is for AOMP 18, whose copies between devices have the previous operation's times.
func (d *trace) repeatsEarlierTimes(kind event.Kind, record *shim.TraceWork) bool {
	times := traceTimes{record.Operation, record.Start, record.End}
	repeats := kind == event.DeviceCopy && slices.ContainsFunc(d.recent[:], func(earlier traceTimes) bool {
		return earlier.start == times.start && earlier.end == times.end && earlier.operation != times.operation
	})
	d.recent[d.next] = times
	d.next = (d.next + 1) % len(d.recent)
	return repeats
}

type traceTimes struct{ operation, start, end uint64 }

// startsBeforeItsOperation is for those copies too, and for ROCm's kernels beside ROCprofiler-SDK.
func startsBeforeItsOperation(i *issuer, done *work) bool { return done.Start < i.start-clockSlack }

// endsAfterItsDelivery is for the same kernels. The newest reading was taken at the delivery.
func endsAfterItsDelivery(end int64, deviceClock *clock) bool {
	return end > deviceClock.newest()+clockSlack
}
