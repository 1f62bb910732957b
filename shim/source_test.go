package shim_test

import (
	"testing"

	"github.com/omptel/omptel/shim"
	"github.com/omptel/omptel/shim/shimtest"
)

func TestGoMirrorsTheSourceRecords(t *testing.T) {
	shimtest.Mirror{
		Structs: map[string]any{"module": &shim.Module{}, "label": &shim.Label{}, "item": &shim.Item{}},
		Constants: map[string]any{
			"RECORD_MODULE": shim.RecordModule, "RECORD_LOCATION": shim.RecordLocation,
			"RECORD_KERNEL_LOCATION": shim.RecordKernelLocation, "RECORD_NAME": shim.RecordName,
			"RECORD_ITEMS": shim.RecordItems, "RECORD_MAPPER_ITEMS": shim.RecordMapperItems,
			"RECORD_PATH": shim.RecordPath, "RECORD_CUT_PATH": shim.RecordCutPath,
			"MAX_PATH_DEPTH": shim.MaxPathDepth, "MAX_PATH_NODES": shim.MaxPathNodes,
			"ITEMS_PER_RECORD": shim.ItemsPerRecord, "MAX_ITEMS": shim.MaxItems,
			"ITEM_STRIDED": shim.ItemStrided, "ITEM_POINTER": shim.ItemPointer,
			"ITEM_ALWAYS": shim.ItemAlways, "ITEM_DELETE": shim.ItemDelete, "ITEM_IMPLICIT": shim.ItemImplicit,
			"ITEM_PRIVATE": shim.ItemPrivate, "ITEM_TYPE_SHIFT": shim.ItemTypeShift,
		},
	}.Check(t, "source/source_layout.h")
}
