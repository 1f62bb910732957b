package offload

// The rules that pair begins with ends, and operations with regions.

import (
	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/shim"
)

// regionKind reads an ompt_target_t. Values that no specification has yet are passed on.
func regionKind(code int32) (kind event.Kind, nowait bool) {
	const nowaitBit = 8
	if plain := code &^ nowaitBit; plain >= 1 && plain <= 4 {
		return event.Target + event.Kind(plain-1), code&nowaitBit != 0
	}
	return event.Unknown, false
}

// operationKind reads an ompt_target_data_op_t of OpenMP 5.0 to 6.0. The transfers of 6.0,
// which have no direction, count as BetweenDevices until their numbers are read.
func operationKind(code int32) event.Kind {
	switch code {
	case 1, 17:
		return event.Alloc
	case 2, 18:
		return event.ToDevice
	case 3, 19:
		return event.FromDevice
	case 4, 20:
		return event.Delete
	case 5:
		return event.Associate
	case 6:
		return event.Disassociate
	case 7, 9, 23, 25:
		return event.BetweenDevices
	case 8, 24:
		return event.Memset
	default:
		return event.Unknown
	}
}

// closeRegionWhoseSlotIsReused is for ROCm 5.6, which never ends a data region. With legacy
// callbacks the runtime's id plays the part of the slot.
func (m *Decoder) closeRegionWhoseSlotIsReused(t *thread, begin *shim.Region, legacy bool) {
	for _, r := range t.regions {
		if r.legacy == legacy && r.slot == begin.Slot && (!legacy || r.ID == begin.ID) {
			m.abandonRegion(r, r.lastActive, false)
			return
		}
	}
}

// regionThatEnds goes by id. A runtime that gives no slot, or has cleared it, ends the
// thread's innermost region of that kind.
func (m *Decoder) regionThatEnds(t *thread, e *shim.Entry) *region {
	id := shim.PayloadOf[shim.Region](&e.Record).ID
	if r := m.openRegion(t, id); r != nil || id != 0 {
		return r
	}
	kind, _ := regionKind(e.Code)
	for i := len(t.regions) - 1; i >= 0; i-- {
		if t.regions[i].Kind == kind {
			return t.regions[i]
		}
	}
	return nil
}

// regionOfOperation matches the id against the open regions, because AOMP's may be 0 for a
// real region and a slot may hold the id of one that has ended. It returns nil for an API call.
func (m *Decoder) regionOfOperation(t *thread, kind event.Kind, e *shim.Entry) *region {
	if e.Flags&shim.FlagNoRegion == 0 {
		if r := m.openRegion(t, shim.PayloadOf[shim.Operation](&e.Record).Region); r != nil {
			return r
		}
	}
	return t.fallBackOnOpenRegion(kind)
}

// fallBackOnOpenRegion is for NVHPC, which gives submit another target_data than its region's,
// and for a runtime that gives its regions no target_data at all.
func (t *thread) fallBackOnOpenRegion(kind event.Kind) *region {
	if r := t.innermostRegion(); r != nil && (kind == event.Submit || (r.slot == 0 && !r.legacy)) {
		return r
	}
	return nil
}

// operationThatEnds allows for NVHPC, which has several operations open at once. If the id is
// null, or was overwritten by a nested operation, the innermost one that looks alike ends.
func (m *Decoder) operationThatEnds(t *thread, kind event.Kind, end *shim.Operation) (owner *thread, at int) {
	if at = t.operationWithID(kind, end.ID); at >= 0 {
		return t, at
	}
	for _, other := range m.threads {
		if at = other.operationWithID(kind, end.ID); at >= 0 {
			return other, at
		}
	}
	for at = len(t.operations) - 1; at >= 0; at-- {
		if open := &t.operations[at]; open.kind == kind && open.Bytes == end.Bytes {
			break
		}
	}
	return t, at
}

func (t *thread) operationWithID(kind event.Kind, id uint64) int {
	at := len(t.operations) - 1
	for at >= 0 && (t.operations[at].ID != id || t.operations[at].kind != kind) {
		at--
	}
	return at
}
