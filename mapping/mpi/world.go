package mpi

import "github.com/omptel/omptel/shim"

// WorldSize is 0 until MPI is up.
func (p *Decoder) WorldSize() int {
	if p.comms.world == nil {
		return 0
	}
	return int(p.comms.world.size)
}

// IsOfAllRanks says whether a shim.RecordMPIBegin is of a collective in which every rank takes part.
func (p *Decoder) IsOfAllRanks(record *shim.Record) bool {
	if !p.knows(record.Code) || p.functions[record.Code].gathering == alone {
		return false
	}
	c := p.comms.find(shim.PayloadOf[shim.MPIBegin](record).Comm)
	return c.canMeet() && int(c.size) == p.WorldSize()
}
