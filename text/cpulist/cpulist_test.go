package cpulist

import (
	"testing"

	"github.com/omptel/omptel/testkit/expect"
)

func TestAListIsReadAndWrittenInOrder(t *testing.T) {
	for list, want := range map[string][]any{
		"0-3,8\n":          {"0-3,8", int64(5)},
		"65,2,60-64,1":     {"1-2,60-65", int64(8)},
		"":                 {"", int64(0)},
		"x,5-2,-1,7":       {"7", int64(1)},
		"8190-60000,99999": {"8190-8191", int64(2)},
	} {
		set := Parse(list)
		expect.Equal(t, list, []any{set.String(), set.Count()}, want)
	}
}
