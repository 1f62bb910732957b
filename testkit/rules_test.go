package testkit_test

import (
	"strings"
	"testing"

	"github.com/omptel/omptel/spans"
	"github.com/omptel/omptel/testkit"
)

func TestAnMPILinkMustLeadToASendThatIsInItsTrace(t *testing.T) {
	trace, other := strings.Repeat("a", 32), strings.Repeat("b", 32)
	const message = "0000000000000001"
	carries := testkit.Attributes{spans.KeyMPIOperation: "MPI_Call", spans.KeyMPIMessageID: message}
	resource := testkit.Attributes{"service.name": "a", "host.name": "b", "process.pid": int64(1)}
	for name, test := range map[string]struct {
		sendTrace, sendID, linkTrace string
		faults                       int
	}{
		"right":                          {trace, message, trace, 0},
		"the send went to another trace": {other, message, trace, 0},
		"the link names another trace":   {trace, message, other, 1},
		"the send has another id":        {trace, "0000000000000003", trace, 1},
	} {
		send := testkit.Span{Trace: test.sendTrace, ID: test.sendID, Attributes: carries, Resource: resource}
		receive := testkit.Span{Trace: trace, ID: "0000000000000002", Attributes: carries, Resource: resource,
			Links: []testkit.Link{{Trace: test.linkTrace, ID: message, Attributes: carries}}}
		if faults := (testkit.Rules{}).Faults(testkit.Spans{send, receive}); len(faults) != test.faults {
			t.Errorf("%s: got %q", name, faults)
		}
	}
}
