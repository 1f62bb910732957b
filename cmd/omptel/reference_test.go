package main

// These tests hold docs/reference.md to the code.

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/report/compare"
	"github.com/omptel/omptel/report/flat"
	"github.com/omptel/omptel/testkit"
)

var update = flag.Bool("update", false, "rewrite the generated part of docs/reference.md")

const (
	repository    = "../.."
	referencePath = repository + "/docs/reference.md"

	updateCommand  = "go test ./cmd/omptel -run Reference -update"
	generatedStart = "<!-- Generated from here on by: " + updateCommand + " -->\n"
	generatedEnd   = "<!-- End of the generated part. -->\n"
)

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	testkit.Must(t, err)
	return string(text)
}

func describeCommands() string {
	const width = 110
	var text strings.Builder
	for _, cmd := range newRootCommand().Commands() {
		if cmd.Hidden {
			continue
		}
		fmt.Fprintf(&text, "\n### `%s`\n\n%s.\n", cmd.CommandPath(), cmd.Short)
		if cmd.Long == "" && !cmd.HasFlags() {
			continue
		}
		fmt.Fprintf(&text, "\n```text\nUsage: %s\n\n%s\n", cmd.UseLine(), cmd.Long)
		if cmd.HasFlags() {
			fmt.Fprintf(&text, "\nFlags:\n%s", cmd.Flags().FlagUsagesWrapped(width))
		}
		if cmd.HasExample() {
			fmt.Fprintf(&text, "\nExamples:\n%s\n", cmd.Example)
		}
		text.WriteString("```\n")
	}
	return text.String() + "\n"
}

func TestReferenceHasTheCommandsAsTheyAre(t *testing.T) {
	before, rest, starts := strings.Cut(readFile(t, referencePath), generatedStart)
	written, after, ends := strings.Cut(rest, generatedEnd)
	if !starts || !ends {
		t.Fatal("the reference lacks the comments around its generated part")
	}
	current := describeCommands()
	if *update {
		testkit.Must(t, os.WriteFile(referencePath, []byte(before+generatedStart+current+generatedEnd+after), 0o644))
	} else if diff := cmp.Diff(written, current); diff != "" {
		t.Errorf("the reference is out of date. Run: %s\n%s", updateCommand, diff)
	}
}

// productSource joins the Go and C files of which omptel is built.
func productSource(t *testing.T) string {
	others := []string{"bench", "build", "dist", "e2e", "examples", "shimtest", "testdata", "testkit", "third_party", "tools"}
	var source strings.Builder
	testkit.Must(t, fs.WalkDir(os.DirFS(repository), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != "." && (slices.Contains(others, entry.Name()) || entry.Name()[0] == '.'):
			return fs.SkipDir
		case slices.Contains([]string{".go", ".c", ".h"}, filepath.Ext(path)) && !strings.HasSuffix(path, "_test.go"):
			source.WriteString(readFile(t, filepath.Join(repository, path)))
		}
		return nil
	}))
	return source.String()
}

func TestReferenceHasEverySettingAndAttribute(t *testing.T) {
	reference, source := readFile(t, referencePath), productSource(t)
	const namespaces = `omp|omptel|mpi|nvtx|code|hpc|process|host|service|telemetry|thread|otel`
	fileName := regexp.MustCompile(`\.(h|so|f90)$`)
	for _, kind := range []struct {
		name string
		// inCode finds a name, and inReference is how the reference must write it.
		inCode, inReference string
	}{
		{"setting", `"((?:OMPTEL|OTEL)_[A-Z_]*[A-Z])["=]`, "`%s`"},
		{"setting of the connection", `\.otlp\("([A-Z_]+)"\)`, "`%s`"},
		{"setting of metrics", `metrics\.prefix\+"([A-Z_]+)"`, "`OTEL_EXPORTER_OTLP_METRICS_%s`"},
		{"attribute", `"((?:` + namespaces + `)\.[a-z_.]*[a-z])"`, "`%s`"},
		{"family of attributes", `"((?:` + namespaces + `)\.[a-z_.]*\.)"`, "`%s"},
		{"cause of a loss", `Loss\{(?:Key: )?"(\w+)"`, "`omptel.lost.%s`"},
		{"role", `\bRole[A-Z]\w* += "(\w+)"`, "| `%s` |"},
	} {
		found := regexp.MustCompile(kind.inCode).FindAllStringSubmatch(source, -1)
		if len(found) == 0 {
			t.Errorf("no %s was found in the code, so this test's pattern is out of date", kind.name)
		}
		for _, match := range found {
			if name := match[1]; !fileName.MatchString(name) && !strings.Contains(reference, fmt.Sprintf(kind.inReference, name)) {
				t.Errorf("the reference lacks the %s %s", kind.name, name)
			}
		}
	}
}

// section returns the reference's text under a heading of the second level.
func section(t *testing.T, title string) string {
	t.Helper()
	_, rest, found := strings.Cut(readFile(t, referencePath), "\n## "+title+"\n")
	if !found {
		t.Fatalf("the reference has no section %q", title)
	}
	text, _, _ := strings.Cut(rest, "\n## ")
	return text
}

// jsonKeys lists the keys of a type and of all the types in it that have not been seen yet.
func jsonKeys(of reflect.Type, seen map[reflect.Type]bool) (keys []string) {
	if seen[of] {
		return nil
	}
	seen[of] = true
	switch of.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return jsonKeys(of.Elem(), seen)
	case reflect.Struct:
		for field := range of.Fields() {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if key == "-" || !field.IsExported() && !field.Anonymous {
				continue
			}
			if key != "" {
				keys = append(keys, key)
			}
			keys = append(keys, jsonKeys(field.Type, seen)...)
		}
	}
	return keys
}

func TestReferenceHasEveryKeyOfTheJSON(t *testing.T) {
	// The later sections refer to the first for the types that they share with it.
	seen := map[reflect.Type]bool{}
	for _, output := range []struct {
		heading string
		value   any
	}{
		{"The report's JSON", report.Report{}},
		{"The comparison's JSON", compare.Comparison{}},
		{"The JSON of `omptel status`", statusAnswer{}},
	} {
		text := section(t, output.heading)
		for _, key := range jsonKeys(reflect.TypeOf(output.value), seen) {
			if !strings.Contains(text, "`"+key+"`") {
				t.Errorf("%q lacks the key %s", output.heading, key)
			}
		}
	}
}

func TestReferenceHasEveryColumnOfTheCSV(t *testing.T) {
	text := section(t, "CSV tables")
	for name := range strings.FieldsSeq(strings.NewReplacer(",", "", " or ", " ").Replace(flat.Names)) {
		table, err := flat.New(name, report.NewBuilder())
		testkit.Must(t, err)
		var header strings.Builder
		testkit.Must(t, table.Write(&header))
		testkit.Must(t, table.Close())
		for column := range strings.SplitSeq(strings.TrimSpace(header.String()), ",") {
			if !strings.Contains(text, "`"+column+"`") {
				t.Errorf("the reference lacks the column %s of the table %s", column, name)
			}
		}
	}
}
