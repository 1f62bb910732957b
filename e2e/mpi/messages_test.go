package mpi_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/testkit"
)

// scenarios holds what one run of testdata/messages.c sent.
type scenarios struct{ all testkit.Spans }

func (s scenarios) calls(name string) (under testkit.Spans) {
	for _, parent := range s.all.Named(name) {
		under = append(under, s.all.Children(parent)...)
	}
	return under
}

func TestMessages(t *testing.T) {
	t.Parallel()
	underBoth(t, testMessages)
}

func testMessages(t *testing.T, mpi testkit.MPI) {
	all, result := collect(t, mpi.Run(t, ranks, mpi.Compile(t, "testdata/messages.c", testkit.Naps(t))).Env("OMPTEL_SPAN_RATE=unlimited"))
	if len(all.Traces()) != 1 || len(all.Role(spans.RoleProcess)) != ranks || len(result.Notices()) > 0 {
		t.Fatalf("want one trace of all ranks and no notice, got %d traces and %v", len(all.Traces()), result)
	}
	s := scenarios{all}
	t.Run("each receive links to its own send", s.testLinks)
	t.Run("threads that share a tag get no wrong link", s.testSharedTag)
	t.Run("a span carries its message", s.testMessageAttributes)
	t.Run("a poll that finds something is a span of its own", s.testPolls)
	t.Run("collectives carry their root and bytes", s.testCollectives)
	t.Run("failed calls are errors", s.testErrors)
	t.Run("calls have their source line", s.testSites)
	if mpi.Name != openMPI.Name { // Open MPI 4 has no such function
		t.Run("MPI_Isendrecv is linked", s.testIsendrecv)
	}
}

func (s scenarios) testLinks(t *testing.T) {
	for name, want := range map[string]int{
		"repeated_tags":      6 * ranks,
		"wildcards":          9,
		"waitall":            100 * ranks,
		"reversed_waits":     4 * ranks,
		"overtaken_wildcard": 2 * ranks, // of three
		"families":           6 * ranks,
		"persistent":         7 * ranks,
		"cancelled":          3 * ranks,
		"freed_requests":     1 * ranks,
		"sendrecv":           2*ranks - 1,
		"no_process":         0,
		"modes_and_probes":   3 * ranks,
		"communicators":      6 * ranks,
		"intercommunicator":  4 * ranks,
		"threads":            20 * ranks,
		"errors":             1 * ranks, // the one before the failure
		"large_counts":       2 * ranks,
	} {
		t.Run(name, func(t *testing.T) {
			if got := countLinks(s.calls(name)); got != want || len(s.calls(name)) == 0 {
				t.Errorf("got %d links, want %d, in %v", got, want, s.calls(name))
			}
			checkLinks(t, s.all, s.calls(name))
		})
	}
}

// Where only the sending threads overlapped, the receiver cannot know, and its link leads nowhere.
func (s scenarios) testSharedTag(t *testing.T) {
	waits := s.calls("threads on one tag").Named("MPI_Wait")
	if len(waits) != 20*ranks {
		t.Errorf("got %v", waits)
	}
	checkLinks(t, s.all, waits.Filter(func(wait testkit.Span) bool {
		return slices.ContainsFunc(wait.Links, func(link testkit.Link) bool {
			_, found := s.all.Find(link.Trace, link.ID)
			return found
		})
	}))
}

// message gives peer, tag and bytes, or nil for each that is left out.
func message(s testkit.Span) []any {
	return []any{s.Attributes[spans.KeyMPIPeer], s.Attributes[spans.KeyMPITag], s.Attributes[spans.KeyMPIBytes]}
}

func checkMessage(t *testing.T, s testkit.Span, want ...any) {
	t.Helper()
	for i, value := range want {
		if number, ok := value.(int); ok {
			want[i] = int64(number)
		}
	}
	if diff := cmp.Diff(want, message(s)); diff != "" {
		t.Errorf("%s of rank %d: peer, tag and bytes (-want +got):\n%s", s.Name, rankOf(s), diff)
	}
}

func (s scenarios) testMessageAttributes(t *testing.T) {
	for _, receive := range s.calls("wildcards").Named("MPI_Recv") {
		size := int(receive.Attributes.Int(spans.KeyMPIBytes))
		checkMessage(t, receive, size/10, size%2, size)
		if ends := s.all.With(spans.KeyMPIMessageID, receive.Attributes[spans.KeyMPIMessageID]); len(ends) != 2 {
			t.Errorf("want the message's id on both ends, got %v", ends)
		}
	}
	checkMessage(t, ofRank(s.calls("waitall"), 0).Named("MPI_Waitall").Only(t), nil, nil, 5050)
	exchanges := s.calls("sendrecv").Named("MPI_Sendrecv")
	checkMessage(t, ofRank(exchanges, 1).Only(t), 2, 0, 2) // what it sent
	checkMessage(t, ofRank(exchanges, 3).Only(t), 2, 0, 3) // it sent nothing
	checkMessage(t, ofRank(s.calls("intercommunicator"), 0).Named("MPI_Recv")[0], 1, 0, 1)
	for rank := range int64(2) { // the root, and a rank of the other group
		checkMessage(t, ofRank(s.calls("intercommunicator"), rank).Named("MPI_Bcast").Only(t), 0, nil, 5)
	}
	for _, call := range s.calls("no_process") {
		checkMessage(t, call, nil, nil, nil)
	}
	if unsure := ofRank(s.calls("overtaken_wildcard"), 1).Named("MPI_Recv")[0]; unsure.Attributes.Has(spans.KeyMPIMessageID) {
		t.Errorf("a receive that is not certain has an id: %v", unsure.Attributes)
	}
}

func (s scenarios) testPolls(t *testing.T) {
	for _, name := range []string{"MPI_Test", "MPI_Testany", "MPI_Testall", "MPI_Testsome", "MPI_Improbe"} {
		if found := s.all.Named(name).Filter(has(spans.KeyMPIPeer)); len(found) != ranks {
			t.Errorf("want one %s with a message on each rank, got %v", name, found)
		}
	}
}

func (s scenarios) testCollectives(t *testing.T) {
	for rank := range int64(ranks) {
		own := ofRank(s.calls("collectives"), rank)
		checkMessage(t, own.Named("MPI_Bcast").Only(t), 2, nil, 12)
		checkMessage(t, own.Named("MPI_Gather").Only(t), 1, nil, 8)
		checkMessage(t, own.Named("MPI_Alltoall").Only(t), nil, nil, 32)
		checkMessage(t, own.Named("MPI_Alltoallv").Only(t), nil, nil, 16)
		checkMessage(t, own.Named("MPI_Iallreduce").Only(t), nil, nil, 4)
		checkMessage(t, own.Named("MPI_Wait").Only(t), nil, nil, nil)
	}
}

func (s scenarios) testErrors(t *testing.T) {
	failed := s.all.Filter(func(s testkit.Span) bool { return s.Failed })
	unexplained := failed.Filter(func(s testkit.Span) bool { return s.StatusMessage == "" || s.Attributes.Has(spans.KeyMPIMessageID) })
	if len(failed) != 3*ranks || len(unexplained) > 0 {
		t.Errorf("want three failures on each rank, with a reason and no id, got %v", failed)
	}
}

func (s scenarios) testSites(t *testing.T) {
	call := ofRank(s.calls("collectives"), 0).Named("MPI_Bcast").Only(t).Attributes
	if filepath.Base(call.Text(spans.KeyFile)) != "messages.c" || call.Text(spans.KeyFunction) != "collectives" || !call.Has(spans.KeyLine) {
		t.Errorf("got %v", call)
	}
}

func (s scenarios) testIsendrecv(t *testing.T) {
	wait := ofRank(s.calls("isendrecv"), 1).Named("MPI_Wait").Only(t)
	checkMessage(t, wait, 0, 0, nil)
	if send := ofRank(s.all, 0).Named("MPI_Isendrecv").Only(t); len(wait.Links) != 1 || wait.Links[0].ID != send.ID {
		t.Errorf("want a link to %s, got %v", send.ID, wait.Links)
	}
}
