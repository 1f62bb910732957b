package mapping

// This file has the table that tells, for a line's steps and for found ones, which place a record begins.

import (
	"github.com/omptel/omptel/mapping/mainloop"
	"github.com/omptel/omptel/shim"
)

const (
	// maxPlaces bounds what damaged records can cost. Programs have far fewer.
	maxPlaces = 1 << 17
	// The cache in front of the table has 2^recentBits entries.
	recentBits = 9
)

// construct tells apart what shares a line. A `target data` has two constructs there, and a macro any number.
type construct struct {
	kind shim.Kind
	code int32
}

// origin is where a region or a call begins, as its record gives it.
type origin struct {
	address, location uint64
	// communicator is the handle that an MPI call was given.
	communicator uint64
	construct
	// path is the id of the call path, so that a wrapper counts once for each caller.
	path uint32
}

// read says whether the record begins a region or a call.
func (at *origin) read(record *shim.Record) (begins bool) {
	at.kind, at.code = record.Kind, record.Code
	switch record.Kind {
	case shim.RecordPausedSite:
		region := shim.PayloadOf[shim.Region](record)
		at.kind, at.address, at.location = shim.Kind(region.ID), region.Code, region.Location
		return true
	case shim.RecordRegion:
		region := shim.PayloadOf[shim.Region](record)
		at.address, at.location, at.path = region.Code, region.Location, region.Path
	case shim.RecordTask: // only its path says where a deferred region was asked for
		at.path = shim.PayloadOf[shim.Region](record).Path
		return record.Flags&(shim.FlagBegin|shim.FlagEnd) == 0 && at.path != 0
	case shim.RecordParallel:
		region := shim.PayloadOf[shim.Parallel](record)
		at.address, at.location, at.path = region.Code, region.Location, uint32(region.Path)
	case shim.RecordMPIBegin:
		call := shim.PayloadOf[shim.MPIBegin](record)
		at.address, at.communicator, at.path = call.Code, call.Comm, uint32(call.Path)
	default:
		return false
	}
	return record.Flags&shim.FlagBegin != 0
}

// places numbers the origins that have been decoded. The zero value is ready.
type places struct {
	all map[origin]mainloop.Place
	// recent spares most records the map, which is slow for a key of this size. An empty entry has no kind.
	recent [1 << recentBits]recentPlace
}

type recentPlace struct {
	origin
	place mainloop.Place
}

func (p *places) find(at *origin) (place mainloop.Place, seen bool) {
	r := &p.recent[(at.address^at.location<<7^uint64(at.path)<<32)*0x9e3779b97f4a7c15>>(64-recentBits)]
	if r.address == at.address && r.path == at.path && r.location == at.location && r.communicator == at.communicator &&
		r.construct == at.construct && r.kind != 0 {
		return r.place, true
	}
	if place, seen = p.all[*at]; seen {
		*r = recentPlace{*at, place}
	}
	return place, seen
}

func (p *places) add(at *origin, place mainloop.Place) {
	if p.all == nil || len(p.all) == maxPlaces {
		p.all = map[origin]mainloop.Place{}
	}
	p.all[*at] = place
}

// forget is for when an address or a path's id may stand for something else than before.
func (p *places) forget() { *p = places{} }
