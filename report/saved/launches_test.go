package saved

import (
	"fmt"
	"testing"
)

func TestEachProcessJoinsItsOwnLaunch(t *testing.T) {
	type process struct {
		rank  int64
		task  string
		start int64
		want  string
	}
	for name, processes := range map[string][]process{
		"one launch, with a second program": {{0, "a", 100, "r"}, {0, "a", 900, "r"}, {1, "b", 100, "r"}},
		"rank 1's clock is far ahead":       {{0, "a", 100, "r"}, {0, "b", 200, "r#2"}, {1, "a", 200, "r"}, {1, "b", 300, "r#2"}},
		"a rank's first file is missing":    {{0, "c", 5000, "r#2"}, {1, "a", 100, "r"}, {1, "b", 5010, "r#2"}},
		"a spawned process":                 {{0, "a", 100, "r"}, {0, "b", 200, "r#2"}, {0, "", 140, "r"}, {0, "", 210, "r#2"}},
		"ids that cannot recur":             {{0, "", 100, "r"}, {0, "", 200, "r"}},
	} {
		windows, wants := map[*Process]Window{}, map[*Process]string{}
		for i, p := range processes {
			one := &Process{Run: "r", Rank: p.rank, task: p.task, Instance: fmt.Sprint(i)}
			windows[one], wants[one] = Window{p.start, p.start + 50}, p.want
		}
		SeparateLaunches(windows)
		for p, want := range wants {
			if p.Run != want {
				t.Errorf("%s: process %s is in %s, want %s", name, p.Instance, p.Run, want)
			}
		}
	}
}
