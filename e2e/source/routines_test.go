package source

import (
	"maps"
	"slices"
	"testing"

	"github.com/omptel/omptel/testkit"
)

func TestAsynchronousCopiesKeepTheirParentAndLine(t *testing.T) {
	t.Parallel()
	const path = "testdata/async.c"
	all, _ := testkit.Trace(t, testkit.Compile(t, path, "-O0"))
	testkit.CheckRules(t, all, testkit.Rules{})
	for name, count := range map[string]int{"memcpy": 1, "memcpy_rect": 3, "memset": 1} {
		line := slices.Collect(maps.Keys(linesWith(t, path, "omp_target_"+name+"_async(")))[0]
		if children := all.Children(all.Named(name).Only(t)); len(children) != count || len(children.With(keyLine, line)) != count {
			t.Errorf("want %d copies at line %d under %s, got %v", count, line, name, children)
		}
	}
	if parent := all.Operation("delete").Only(t).Parent; parent != all.Role("process").Only(t).ID {
		t.Error("the later delete is not under the process")
	}
}

func TestLinkedGlobalsAndTheRuntimesOwnTableAreNoLeak(t *testing.T) {
	t.Parallel()
	all, _ := testkit.Trace(t, testkit.Compile(t, "testdata/globals.c"))
	var leaked []int64
	for _, leak := range all.Role("leak") {
		leaked = append(leaked, leak.Attributes.Int("omptel.leak.bytes"))
	}
	if slices.Sort(leaked); !slices.Equal(leaked, []int64{24, 40}) {
		t.Errorf("the leaks are %v", all.Role("leak"))
	}
	if own := all.Totals()["transfer_from_device"].Count; own < 200 {
		t.Errorf("the runtime made only %d copies of its own", own)
	}
}
