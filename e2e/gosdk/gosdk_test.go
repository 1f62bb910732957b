// Package gosdk tests the example that uses the OpenTelemetry SDK. It is not a public API.
package gosdk

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/omptel/omptel/testkit"
)

func TestSpansOfTheSDKAndOursFormOneTrace(t *testing.T) {
	t.Parallel()
	program := filepath.Join(testkit.Example(t, "go-sdk", "CC="+testkit.Clang(t)), "go-sdk")

	all, result := testkit.Trace(t, program)
	if !strings.Contains(result.Stdout, "600000") || result.Stderr != "" || all.Role("process").Only(t).Failed {
		t.Errorf("%v\n%v", result, all)
	}
	request := all.Named("handle request").Only(t)
	ours := all.Children(request).Named("dot product").Role("application").Only(t)
	kernel := all.Children(ours).Named("target dot.c:5").Only(t)
	all.Children(kernel).Named("copy to device x[0:n]").Only(t)
	all.Children(ours).Named("check result").With("correct", true).Only(t)

	collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	testkit.Command(t, program).To(collector).MustRun()
	all = collector.Spans()
	if len(all) != 2 || all.Children(all.Named("handle request").Only(t)).Only(t).Name != "check result" {
		t.Errorf("without omptel, the SDK's spans are:\n%v", all)
	}
}
