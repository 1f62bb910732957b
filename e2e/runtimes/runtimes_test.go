// Package runtimes_test plays runtimes that are not at hand to the real library.
package runtimes_test

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/omptel/omptel/testkit"
)

func play(t *testing.T, args ...string) (testkit.Spans, testkit.Result) {
	t.Helper()
	flags := []string{"-std=gnu11", "-O1", "-pthread", "-I" + filepath.Join(testkit.Prefix(t), "include")}
	program := testkit.Build{Compiler: "gcc", Source: "testdata/runtime.c", Flags: flags}.Compile(t)
	collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	result := testkit.Command(t, program, args...).Traced().To(collector).Env("OMPTEL_TRACE_SPANS=200").MustRun()
	all := collector.Spans()
	testkit.CheckRules(t, all, testkit.Rules{TraceSpans: 200})
	return all, result
}

func TestLegacyCallbacksAreUsedWhenEMIIsRefused(t *testing.T) {
	t.Parallel()
	all, _ := play(t, "legacy")
	operations := all.Children(all.Operation("target").With("omp.device.num", 0).Only(t))
	if len(operations) != 4 || len(operations.With("omp.bytes", 32)) != 3 || len(operations.With("omp.teams.requested", 8)) != 1 {
		t.Fatal(all)
	}
	for _, operation := range operations {
		if operation.Duration() != 0 || operation.Attributes.Has("omptel.incomplete") {
			t.Errorf("%+v", operation)
		}
	}
	alloc := operations.With("omp.dest.address", "0xd000").Operation("alloc").Only(t)
	if inferred, _ := alloc.Attributes["omptel.inferred"].([]any); len(inferred) != 1 || inferred[0] != "omp.dest.address" {
		t.Errorf("%+v", alloc)
	}
}

func TestARuntimeThatOffersNoTargetCallback(t *testing.T) {
	t.Parallel()
	_, result := play(t, "none")
	if notices := result.Notices(); len(notices) != 1 || !strings.Contains(notices[0], "-mp=ompt") {
		t.Error(result)
	}
}

func TestAnyCallbacksGiveWellFormedSpans(t *testing.T) {
	t.Parallel()
	for seed := range 10 {
		if all, result := play(t, "chaos", strconv.Itoa(seed)); len(all) < 1000 || result.Stderr != "" {
			t.Errorf("seed %d: %d spans\n%v", seed, len(all), result)
		}
	}
}
