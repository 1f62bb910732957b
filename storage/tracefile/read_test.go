package tracefile

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"golang.org/x/text/encoding/unicode"
)

func request(name string) string {
	return fmt.Sprintf(`{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"%032x","spanId":"%016x","name":%q}]}]}]}`, 1, 2, name)
}

const awkward = `a}]"\é{`

func twoLines() string { return request(awkward) + "\n" + request("b") + "\n" }

func compressed(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

func pretty(document string) string {
	var out bytes.Buffer
	_ = json.Indent(&out, []byte(document), "", "  ")
	return out.String()
}

func write(t testing.TB, path, content string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func readNames(path string) (names, warnings []string, err error) {
	err = Read(path, Options{Warn: func(line string) { warnings = append(warnings, line) }}, func(traces ptrace.Traces) error {
		for _, resource := range traces.ResourceSpans().All() {
			for _, scope := range resource.ScopeSpans().All() {
				for _, span := range scope.Spans().All() {
					names = append(names, span.Name())
				}
			}
		}
		return nil
	})
	return names, warnings, err
}

func goodForms() map[string]string {
	a, b := request(awkward), request("b")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(twoLines())
	return map[string]string{
		"lines":            twoLines(),
		"no final newline": a + "\n" + b,
		"CRLF and blanks":  "\r\n" + a + "\r\n \t\r\n\r\n" + b + "\r\n\r\n",
		"byte-order mark":  "\uFEFF" + twoLines(),
		"joined marks":     "\uFEFF" + a + "\n\uFEFF" + b,
		"UTF-16":           wide,
		"gzip":             compressed("\uFEFF" + twoLines()),
		"joined gzip":      compressed(a+"\n") + compressed(b),
		"pretty":           pretty(a) + "\n" + pretty(b),
		"array":            pretty("[" + a + "," + b + "]"),
		"Jaeger":           `{"result":` + a + `}{"result":` + "\n" + b + `}`,
		"pretty Jaeger":    pretty(`{"result":`+a+`}`) + pretty(`{"result":`+b+`}`),
		"more envelope":    `{"result":` + a + `,"more":{}}{"result":{"resourceSpans":[]}}{"more":1,"result":` + b + `}`,
		"other signals":    a + "\n{}\n" + `{"resourceMetrics":[]}` + "\n" + b,
	}
}

func TestEachFormGivesTheSameSpans(t *testing.T) {
	for form, content := range goodForms() {
		names, warnings, err := readNames(write(t, filepath.Join(t.TempDir(), "f"), content))
		if diff := cmp.Diff([]string{awkward, "b"}, names); diff != "" || err != nil || warnings != nil {
			t.Errorf("%s: error %v, warnings %v, spans %s", form, err, warnings, diff)
		}
	}
}

func TestLineCutAnywhereCostsOnlyThatLine(t *testing.T) {
	path, line := filepath.Join(t.TempDir(), "f"), request(awkward)
	for cut := 1; cut < len(line); cut++ {
		for _, content := range []string{
			request("a") + "\n" + line[:cut] + "\n" + request("b") + "\n",
			request("a") + request("b") + "\n" + line[:cut],
			request("a") + "\n" + line[:cut] + request("b") + "\n",
			request("a") + "\n" + line[:cut] + "\x00\x00" + `{"result":` + request("b") + "}",
		} {
			names, warnings, err := readNames(write(t, path, content))
			if fmt.Sprint(names) != "[a b]" || err != nil || len(warnings) != 1 || !strings.HasPrefix(warnings[0], path+": line 2 is cut off") {
				t.Fatalf("%s\ngave spans %v, warnings %v, error %v", content, names, warnings, err)
			}
		}
	}
}

func TestFileJoinedToACutOneIsFoundAcrossChunks(t *testing.T) {
	path, long := filepath.Join(t.TempDir(), "f"), request(strings.Repeat("x", 2*chunkBytes))
	for cut := chunkBytes - 40; cut < chunkBytes+40; cut++ {
		names, warnings, err := readNames(write(t, path, long[:cut]+request("a")))
		if fmt.Sprint(names) != "[a]" || len(warnings) != 1 || err != nil {
			t.Fatalf("cut at %d: spans %v, warnings %v, error %v", cut, names, warnings, err)
		}
	}
}

func TestSkippedDamageCostsOnlyItsLine(t *testing.T) {
	path, line := filepath.Join(t.TempDir(), "f"), request("x")
	damages := []string{"hello", strings.Repeat(`{"a":`, 1000), `{"traceEvents":[]}`}
	for at := range line {
		for _, wrong := range []string{"", "\x01", `"`, "}", "{", "]]]]"} {
			damages = append(damages, line[:at]+wrong+line[at+1:])
		}
	}
	for _, damage := range damages {
		write(t, path, request("a")+"\n"+damage+"\n"+request("b")+"\n")
		var warnings []string
		var read []ptrace.Traces
		told := false
		options := Options{SkipDamaged: true, OnDamage: func(int) { told = true }, Warn: func(line string) { warnings = append(warnings, line) }}
		err := Read(path, options, func(traces ptrace.Traces) error { read = append(read, traces); return nil })
		if err != nil || len(read) < 2 || len(warnings) > 1 || len(warnings) == 1 && !strings.HasPrefix(warnings[0], path+": line 2 is ") {
			t.Fatalf("%s\ngave %d documents, warnings %q, error %v", damage, len(read), warnings, err)
		}
		if last := read[len(read)-1].ResourceSpans().At(0).ScopeSpans().At(0).Spans().At(0); last.Name() != "b" {
			t.Fatalf("%s\ncost the next line", damage)
		}
		if told != strings.Contains(fmt.Sprint(warnings), "is damaged") {
			t.Fatalf("%s\nOnDamage called: %v, with warnings %q", damage, told, warnings)
		}
		documents := 0
		err = Documents(path, options, func([]byte, int) error { documents++; return nil })
		if err != nil || documents != len(read) {
			t.Fatalf("%s\nRead gave %d documents, and Documents %d: %v", damage, len(read), documents, err)
		}
	}
	err := Read(write(t, path, "hello\nworld\n"), Options{SkipDamaged: true}, nil)
	if !strings.Contains(fmt.Sprint(err), "line 1: not OTLP JSON") {
		t.Errorf("a file with nothing but damage gave %v", err)
	}
}

func TestGzipThatIsCutOffGivesItsWholeLines(t *testing.T) {
	content := compressed(strings.Repeat(twoLines(), 1000))
	names, warnings, err := readNames(write(t, filepath.Join(t.TempDir(), "f"), content[:len(content)-20]))
	if len(names) < 1000 || len(warnings) != 1 || err != nil {
		t.Errorf("%d spans, warnings %v, error %v", len(names), warnings, err)
	}
}

func badForms() map[string]string {
	return map[string]string{
		"line 3: not OTLP JSON: it has 'h'": twoLines() + "hello\n",
		`no "resourceSpans"`:                `{"traceEvents":[]}`,
		"never ends":                        "{ int x;\n",
		"Jaeger UI's own format":            `{"data":[{"traceID":"1"}]}`,
		"No traces found":                   `{"error":{"httpCode":404,"message":"No traces found"}}`,
		"but no traces":                     `{"resourceLogs":[]}`,
		"line 1: not valid OTLP JSON":       strings.Replace(request("a"), `"spanId":"0`, "\"spanId\":\"\x1b", 1),
		"nested deeper":                     strings.Repeat(`{"a":`, 1000),
		"compressed with xz":                "\xfd7zXZ\x00",
		"damaged gzip":                      "\x1f\x8bnot really gzip",
	}
}

func TestBadFileIsNamedWithItsCause(t *testing.T) {
	for cause, content := range badForms() {
		path := write(t, filepath.Join(t.TempDir(), "f"), content)
		_, _, err := readNames(path)
		if message := fmt.Sprint(err); !strings.HasPrefix(message, path+": ") || !strings.Contains(message, cause) || strings.Contains(message, "\x1b") {
			t.Errorf("want %q, got %q", cause, message)
		}
	}
}

func TestArchiveIsNamedAsOne(t *testing.T) {
	var zipped bytes.Buffer
	zipWriter := zip.NewWriter(&zipped)
	member, _ := zipWriter.Create("t.jsonl")
	_, _ = io.WriteString(member, twoLines())
	_ = zipWriter.Close()
	archives := map[string]string{zipped.String(): "zip"}
	for _, format := range []tar.Format{tar.FormatGNU, tar.FormatPAX} {
		var out bytes.Buffer
		tarWriter := tar.NewWriter(&out)
		_ = tarWriter.WriteHeader(&tar.Header{Name: "t.jsonl", Size: int64(len(twoLines())), Format: format})
		_, _ = io.WriteString(tarWriter, twoLines())
		_ = tarWriter.Close()
		archives[out.String()], archives[compressed(out.String())] = "tar", "tar"
	}
	for content, kind := range archives {
		path := write(t, filepath.Join(t.TempDir(), "f"), content)
		if err := Read(path, Options{SkipDamaged: true}, nil); fmt.Sprint(err) != path+": it is a "+kind+" archive: unpack it first" {
			t.Errorf("a %s file gave %v", kind, err)
		}
	}
}

func TestFileThatIsNoTraceIsRefusedQuicklyAndOnce(t *testing.T) {
	var read int64
	options := Options{SkipDamaged: true, Progress: func(n int64) { read = n }, Warn: func(line string) { t.Error(line) }}
	err := Read(write(t, filepath.Join(t.TempDir(), "f"), strings.Repeat("hello\n", 1<<20)), options, nil)
	if !strings.Contains(fmt.Sprint(err), "line 1: not OTLP JSON") || errors.As(err, new(UnreadableError)) || read > 1<<20 {
		t.Errorf("error %v after %d bytes", err, read)
	}
}

func TestDocumentOverTheLimitIsRefused(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "f"), `{"resourceSpans":["`)
	if err := os.Truncate(path, 10*MaxDocumentBytes); err != nil { // sparse
		t.Fatal(err)
	}
	var read int64
	err := Read(path, Options{Progress: func(n int64) { read = n }}, nil)
	if !strings.Contains(fmt.Sprint(err), "limit of 64 MiB") || read < MaxDocumentBytes || read > MaxDocumentBytes+1<<20 {
		t.Errorf("error %v after %d bytes", err, read)
	}
}

func TestListExpandsFolders(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"a.jsonl": "", "deep/b.JSON.gz": "", "trace.out": twoLines(), "slurm.out": "hello", ".hidden.jsonl": "", ".git/c.json": "",
	} {
		write(t, filepath.Join(dir, name), content)
	}
	t.Chdir(dir)
	got, err := List([]string{".", "a.jsonl", "slurm.out"})
	if diff := cmp.Diff([]string{"a.jsonl", "deep/b.JSON.gz", "trace.out", "slurm.out"}, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
	if _, err := List([]string{"absent"}); fmt.Sprint(err) != "absent: no such file or directory" {
		t.Error(err)
	}
	if _, err := List([]string{t.TempDir()}); !errors.Is(err, ErrNoFiles) {
		t.Error(err)
	}
}

func TestOnlyAFolderHasItsOtherJSONPassedOver(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{
		"damaged.jsonl": request("a") + "\nhello", "late.json": `{"resourceLogs":[]}` + strings.Repeat("\n", 1000) + request("a"),
		"logs.json": `{"resourceLogs":[]}`, "timeline.json": `{"traceEvents":[]}`, "large.json": `{"traceEvents":["`,
	} {
		write(t, name, content)
	}
	if err := os.Truncate("large.json", 2*MaxDocumentBytes); err != nil { // sparse
		t.Fatal(err)
	}
	var warnings []string
	files, err := Find([]string{".", "timeline.json"}, func(line string) { warnings = append(warnings, line) })
	if diff := cmp.Diff([]string{"damaged.jsonl", "late.json", "timeline.json"}, files); diff != "" || err != nil {
		t.Error(diff, err)
	}
	if diff := cmp.Diff([]string{
		`large.json: line 1: not OTLP JSON: it has no "resourceSpans"; the file is skipped`,
		"logs.json: it holds metrics, logs or profiles, but no traces; the file is skipped",
		`timeline.json: line 1: not OTLP JSON: it has no "resourceSpans"; the file is skipped`,
	}, warnings); diff != "" {
		t.Error(diff)
	}
}

func TestNoTraceInAFolderIsPassedOverInSilence(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{
		"run/t.0.jsonl": twoLines(), "run/t.1.jsonl.xz": "\xfd7zXZ\x00", "run/t.2.JSON.zst": "\x28\xb5\x2f\xfd", "run/.3": twoLines(),
		"scratch/t.4.jsonl": twoLines(), "other/t.0.jsonl": twoLines(),
	} {
		write(t, name, content)
	}
	for link, target := range map[string]string{
		"run/more": "../scratch", "run/more-again": "more", "run/up": "..", "scratch/back": "../run", "run/t.5.jsonl": "gone",
	} {
		if err := os.Symlink(target, link); err != nil {
			t.Fatal(err)
		}
	}
	var warnings []string
	files, err := Find([]string{"run"}, func(line string) { warnings = append(warnings, line) })
	if diff := cmp.Diff([]string{"run/.3", "run/more/t.4.jsonl", "run/t.0.jsonl"}, files); diff != "" || err != nil {
		t.Error(diff, err)
	}
	if diff := cmp.Diff([]string{
		"run/t.1.jsonl.xz: it is compressed with xz, and only gzip is read: unpack it first; the file is skipped",
		"run/t.2.JSON.zst: it is compressed with zstd, and only gzip is read: unpack it first; the file is skipped",
		"run/t.5.jsonl: no such file or directory; the file is skipped",
	}, warnings); diff != "" {
		t.Error(diff)
	}
}

func FuzzRead(f *testing.F) {
	for _, forms := range []map[string]string{goodForms(), badForms()} {
		for _, content := range forms {
			f.Add(content)
		}
	}
	spool, err := os.ReadFile("../../e2e/collector/testdata/omptel-first-release.spool.jsonl")
	if err == nil {
		f.Add(string(spool))
	}
	path := filepath.Join(f.TempDir(), "f")
	f.Fuzz(func(t *testing.T, content string) {
		err := Read(write(t, path, content), Options{}, func(traces ptrace.Traces) error {
			_, err := (&ptrace.ProtoMarshaler{}).MarshalTraces(traces) // as omptel send does
			return err
		})
		if err != nil && (!strings.HasPrefix(err.Error(), path+": ") || strings.ContainsAny(err.Error(), "\n\x1b")) {
			t.Errorf("the message is not one line that names the file: %q", err)
		}
	})
}
