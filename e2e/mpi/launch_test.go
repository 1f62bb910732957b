// Package mpi_test runs real MPI programs under real launchers. It is not a public API.
package mpi_test

import (
	"cmp"
	"slices"
	"testing"

	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/testkit"
)

const ranks = 4

var openMPI, mpich = testkit.OpenMPI4, testkit.MPICH4

func under(t *testing.T, all []testkit.MPI, test func(*testing.T, testkit.MPI)) {
	for _, mpi := range all {
		t.Run(mpi.Name, func(t *testing.T) {
			t.Parallel()
			test(t, mpi)
		})
	}
}

// underBoth takes one MPI of each family.
func underBoth(t *testing.T, test func(*testing.T, testkit.MPI)) { under(t, testkit.DebianMPIs, test) }

func TestMatrixTheNewerMPIs(t *testing.T) {
	for name, test := range map[string]func(*testing.T, testkit.MPI){
		"calls": testCalls, "messages": testMessages, "bindings": testBindings, "spawning": testSpawning,
	} {
		t.Run(name, func(t *testing.T) { under(t, testkit.NewerMPIs, test) })
	}
}

func jacobi(t *testing.T, mpi testkit.MPI) string {
	t.Helper()
	return mpi.CompileOffload(t, "../../examples/mpi-jacobi/mpi-jacobi.c")
}

// collect runs a launch that must succeed and keep the rules.
func collect(t *testing.T, launch *testkit.Cmd) (testkit.Spans, testkit.Result) {
	t.Helper()
	collector := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	result := launch.To(collector).MustRun()
	testkit.CheckRules(t, collector.Spans(), testkit.Rules{})
	return collector.Spans(), result
}

func rankOf(s testkit.Span) int64 { return s.Resource.Int(spans.KeyMPIRank) }

func ofRank(all testkit.Spans, rank int64) testkit.Spans {
	return all.Filter(func(s testkit.Span) bool { return rankOf(s) == rank })
}

func calls(all testkit.Spans) testkit.Spans {
	return all.Filter(has(spans.KeyMPIOperation))
}

func inOrder(all testkit.Spans) testkit.Spans {
	return slices.SortedFunc(slices.Values(all), func(a, b testkit.Span) int {
		return cmp.Or(cmp.Compare(rankOf(a), rankOf(b)), cmp.Compare(a.Start, b.Start))
	})
}

func has(key string) func(testkit.Span) bool {
	return func(s testkit.Span) bool { return s.Attributes.Has(key) }
}

func countLinks(all testkit.Spans) (count int) {
	for _, s := range calls(all) {
		count += len(s.Links)
	}
	return count
}

// checkLinks requires that each of the receivers' links leads to a send of that very message,
// and no two to the same.
func checkLinks(t *testing.T, all, receivers testkit.Spans) {
	t.Helper()
	linked := map[string]bool{}
	for _, receiver := range calls(receivers) {
		for _, link := range receiver.Links {
			send, found := all.Find(link.Trace, link.ID)
			right := found && !linked[link.ID] &&
				rankOf(send) == link.Attributes.Int(spans.KeyMPIPeer) && send.Attributes.Int(spans.KeyMPIPeer) == rankOf(receiver)
			for _, key := range []string{spans.KeyMPIMessageID, spans.KeyMPITag, spans.KeyMPIBytes} {
				right = right && link.Attributes.Has(key) && link.Attributes[key] == send.Attributes[key]
			}
			if linked[link.ID] = true; !right {
				t.Errorf("%s of rank %d got %v, but links to %q %v", receiver.Name, rankOf(receiver), link.Attributes, send.Name, send.Attributes)
			}
		}
	}
}
