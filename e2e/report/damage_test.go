package report_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

func TestReportGoesOnPastDamageAndMarksTheRun(t *testing.T) {
	t.Parallel()
	source := released(t, "first/ranks")
	all := reportAs[summary](t, "json", source).Runs[0].Spans
	ofRank0 := reportAs[summary](t, "json", filepath.Join(source, "ranks.0.jsonl")).Runs[0].Spans
	whole, err := os.ReadFile(filepath.Join(source, "ranks.0.jsonl"))
	testkit.Must(t, err)
	firstLine, _, _ := bytes.Cut(whole, []byte("\n"))
	broken := append(bytes.Replace(firstLine, []byte(`"traceId":"`), []byte(`"traceId":"?`), 1), '\n')
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write(whole)
	testkit.Must(t, writer.Close())

	for name, c := range map[string]struct {
		content []byte
		line    string
		lost    bool
	}{
		"a broken line":        {content: slices.Concat(broken, whole), line: "line 1"},
		"text of another kind": {content: slices.Concat(firstLine, []byte("\nsrun: error\n"), whole), line: "line 2"},
		"a broken gzip member": {content: append(packed.Bytes(), "no gzip header"...), line: "line "},
		"a file's only line":   {content: broken, line: "line 1", lost: true},
	} {
		dir := t.TempDir()
		testkit.Must(t, os.CopyFS(dir, os.DirFS(source)))
		testkit.Must(t, os.WriteFile(filepath.Join(dir, "ranks.0.jsonl"), c.content, 0o600))
		var got summary
		result := omptel(t, "report", "--format", "json", dir).MustRun()
		testkit.Must(t, json.Unmarshal([]byte(result.Stdout), &got))
		run, want := got.Runs[0], all
		if c.lost {
			want -= ofRank0
		}
		expect.Equal(t, name+": spans", run.Spans, want)
		expect.Contains(t, result.Stderr, "ranks.0.jsonl: "+c.line)
		if len(run.Partial) == 0 || run.Partial[0] != "damaged lines" {
			t.Fatalf("%s: partial is %q", name, run.Partial)
		}
		expect.Contains(t, run.Notes[0], "damaged at "+c.line, "ranks.0.jsonl")
	}
}
