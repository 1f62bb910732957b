package annotations

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/omptel/omptel/testkit"
)

// run traces a command, and requires that it prints the same as it does alone.
func run(t *testing.T, env []string, command ...string) (testkit.Spans, testkit.Result) {
	t.Helper()
	alone := testkit.Command(t, command[0], command[1:]...).Env(env...).MustRun()
	spans, traced := trace(t, env, command...)
	if traced.Stdout != alone.Stdout || traced.Stderr != alone.Stderr {
		t.Errorf("alone: %v\ntraced: %v", alone, traced)
	}
	return spans, traced
}

func trace(t *testing.T, env []string, command ...string) (testkit.Spans, testkit.Result) {
	t.Helper()
	collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	result := testkit.Command(t, testkit.Omptel(t), append([]string{"run", "--"}, command...)...).To(collector).Env(env...).MustRun()
	testkit.CheckRules(t, collector.Spans(), testkit.Rules{})
	return collector.Spans(), result
}

// checkTree compares the path of each application span and target region, in the order of their starts.
func checkTree(t *testing.T, spans testkit.Spans, want ...string) {
	t.Helper()
	var got []string
	for _, span := range spans {
		if span.Operation() == "target" || isApplication(span) {
			got = append(got, pathOf(spans, span))
		}
		if span.Attributes.Has("omptel.incomplete") {
			t.Errorf("%s was never ended", span.Name)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the spans (-want +got):\n%s", diff)
	}
}

func isApplication(span testkit.Span) bool {
	return span.Attributes.Text("omptel.role") == "application"
}

func pathOf(spans testkit.Spans, span testkit.Span) string {
	var path []string
	if !isApplication(span) {
		path = append(path, span.Operation())
		span, _ = spans.Find(span.Trace, span.Parent)
	}
	for ; isApplication(span); span, _ = spans.Find(span.Trace, span.Parent) {
		path = append(path, span.Name)
	}
	slices.Reverse(path)
	return strings.Join(path, " > ")
}

// checkTheirToolRuns requires that the user's tool sees the range, and that omptel records only regions.
func checkTheirToolRuns(t *testing.T, name string, env []string, command ...string) testkit.Result {
	t.Helper()
	spans, result := run(t, env, command...)
	if !strings.Contains(result.Stdout, "their tool saw "+name) || len(spans.Named(name)) > 0 || len(spans.Operation("target")) == 0 {
		t.Errorf("with %q, %q gave %v\n%v", env, command, result, spans)
	}
	return result
}

func library(t *testing.T, source, name string, flags ...string) string {
	t.Helper()
	return testkit.Build{Compiler: "cc", Source: source, Output: name, Flags: append([]string{"-shared", "-fPIC"}, flags...)}.Compile(t)
}

func TestOtherProgramsDoNotLoadTheLibrary(t *testing.T) {
	t.Parallel()
	result := testkit.Command(t, testkit.Omptel(t), "run", "--file", "unused.jsonl", "--", "cat", "/proc/self/maps").MustRun()
	if !strings.Contains(result.Stdout, "libomptel-preload") || strings.Contains(result.Stdout, "libomptel-annotations") {
		t.Error(result)
	}
}
