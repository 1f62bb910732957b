package content_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/omptel/omptel/testkit"
)

// edit is a source file, and the index of the line that a finding names.
type edit struct {
	lines []string
	at    int
	array string
}

// before puts a directive where the source has a comment for the array.
func (e *edit) before(directive string) {
	e.lines[slices.IndexFunc(e.lines, func(line string) bool { return strings.TrimSpace(line) == "// "+e.array })] = "#pragma omp " + directive
}

func (e *edit) replace(pattern, with string) {
	e.lines[e.at] = regexp.MustCompile(pattern).ReplaceAllString(e.lines[e.at], with)
}

// edits do what advice says, with the advice's own code. Only its condition is left to the test.
var edits = map[string]func(e *edit, match []string){
	"[Ww]rite `(map.*)` in place of `(\\w+)` at":               func(e *edit, m []string) { e.replace(`map\(`+m[2]+` :.*\)`, m[1]) },
	"[Rr]emove (`target update|the `omp_target_memcpy`)":       func(e *edit, _ []string) { e.lines[e.at] = "" },
	"^Remove .*(from the `map` clause|the `omp_target_alloc`)": func(e *edit, _ []string) { e.lines[e.at], e.lines[e.at+1] = "", "" },
	": write `(target update .*?)`\\.": func(e *edit, m []string) {
		e.lines[e.at] = "#pragma omp " + strings.ReplaceAll(m[1], "` and `", "\n#pragma omp ")
	},
	"[Kk]eep .* put `(target data .*?)` around (both|the loop)": func(e *edit, m []string) { e.before(m[1]) },
	"[Rr]un `(target update .*?)` at .* only once, when the host has filled": func(e *edit, m []string) {
		e.lines[e.at] = ""
		e.before(m[1])
	},
	"with `(target data .*?)` around the loop\\. Write `(map.*?)`": func(e *edit, m []string) {
		e.before(m[1])
		e.replace(`map\(.*\)`, m[2])
	},
	"only bytes 0 to ([\\d,]+) of .* the length of the `omp_target_memcpy`": func(e *edit, m []string) {
		last, _ := strconv.Atoi(strings.ReplaceAll(m[1], ",", ""))
		e.replace("BYTES", strconv.Itoa(last+1))
	},
}

// follow writes a copy of a source file with all advice applied, and returns its path.
func follow(t *testing.T, path string, findings []finding) string {
	t.Helper()
	source, err := os.ReadFile(path)
	testkit.Must(t, err)
	lines := strings.Split(string(source), "\n")
	for _, f := range findings {
		array, _, _ := strings.Cut(f.Variable, "[")
		applied := 0
		for pattern, apply := range edits {
			if match := regexp.MustCompile(pattern).FindStringSubmatch(f.Advice); match != nil {
				apply(&edit{lines, f.Line - 1, array}, match)
				applied++
			}
		}
		if t.Log(f.Advice); applied != 1 {
			t.Fatalf("%d edits fit that advice", applied)
		}
	}
	return testkit.Source(t, filepath.Base(path), strings.Join(lines, "\n"), filepath.Dir(path))
}
