package shim_test

import (
	"testing"

	"github.com/omptel/omptel/shim"
	"github.com/omptel/omptel/shim/shimtest"
)

func TestGoMirrorsTheContentRecords(t *testing.T) {
	shimtest.Mirror{
		Structs: map[string]any{"digest": &shim.Digest{}},
		Constants: map[string]any{
			"RECORD_BEFORE_COPY": shim.RecordBeforeCopy, "RECORD_AFTER_COPY": shim.RecordAfterCopy, "RECORD_LENT": shim.RecordLent,
			"DIGEST_HASHED": shim.DigestHashed, "DIGEST_AS_SENT": shim.DigestAsSent, "DIGEST_UNREADABLE": shim.DigestUnreadable,
			"MAX_BLOCKS": shim.MaxBlocks,
		},
	}.Check(t, "content/content_layout.h")
}
