package tracefile

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pdata/ptrace"
)

// ownLine has every key and kind of value that omptel writes.
const ownLine = ownLineStart + `{"key":"mpi.rank","value":{"intValue":"3"}}]},"scopeSpans":[{"scope":{"name":"omptel","version":"1"},"spans":[` +
	`{"traceId":"64af38e2b90e69cc7d5165791bc15f15","spanId":"cdc1ab8715b0488b","traceState":"a=b","parentSpanId":"d0e80db66d4fe98a",` +
	`"name":"é \"q\\\u0001","kind":1,"startTimeUnixNano":"1798203739676544077","endTimeUnixNano":"1798203740055868689","attributes":[` +
	`{"key":"s","value":{"stringValue":"u[0:n]"}},{"key":"i","value":{"intValue":"-9223372036854775808"}},{"key":"b","value":{"boolValue":true}},` +
	`{"key":"d","value":{"doubleValue":1e+21}},{"key":"l","value":{"arrayValue":{"values":[{"stringValue":"}"},{"intValue":"2"}]}}}],` +
	`"droppedAttributesCount":2,"links":[{"traceId":"64af38e2b90e69cc7d5165791bc15f16","spanId":"cdc1ab8715b0488c",` +
	`"attributes":[{"key":"m","value":{"intValue":"0"}}],"flags":1}],"droppedLinksCount":1,"status":{"message":"died","code":2},"flags":257},` +
	`{"traceId":"64af38e2b90e69cc7d5165791bc15f15","spanId":"cdc1ab8715b0488d","name":"b","kind":1,"startTimeUnixNano":"1","endTimeUnixNano":"2","flags":1}` +
	"]}]}]}\n"

// transcript is all that a caller sees of some text, with the shortcut or with pdata alone.
func transcript(reader *SpanReader, text string) string {
	var out strings.Builder
	input := Input{"f", func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }}
	options := Options{SkipDamaged: true, Warn: func(line string) { fmt.Fprintln(&out, line) }}
	each := func(batch *Batch) { fmt.Fprintf(&out, "%+v\n", *batch) }
	if reader != nil {
		fmt.Fprintln(&out, reader.Read(input, options, each))
		return out.String()
	}
	fmt.Fprintln(&out, (&reading{Options: options, Input: input, splitter: new(splitter)}).traces(func(traces ptrace.Traces) error {
		for _, resource := range traces.ResourceSpans().All() {
			for _, scope := range resource.ScopeSpans().All() {
				convert(resource.Resource(), scope, each)
			}
		}
		return nil
	}))
	return out.String()
}

func TestShortcutChangesNoResult(t *testing.T) {
	reader := new(SpanReader)
	if batch := reader.own.decode([]byte(ownLine)); batch == nil || len(batch.Spans) != 2 {
		t.Fatalf("omptel's own line gives %v", batch)
	}
	check := func(text string) {
		t.Helper()
		if got, want := transcript(reader, text), transcript(nil, text); got != want {
			t.Fatalf("%s\ngives\n%s\nand with pdata\n%s", text, got, want)
		}
	}
	for _, form := range goodForms() {
		check(form)
	}
	long := strings.Replace(ownLine, "u[0:n]", strings.Repeat("x", 3*chunkBytes), 1)
	check(compressed(long + " " + long[:len(long)-9] + "\n" + long + long[:len(long)-1]))
	for at := range len(ownLine) {
		check(ownLine[:at] + ownLine)
		changes := []string{"9", "0", `"`, "\\", "\xff", "}"}
		for _, change := range []string{"", changes[at%len(changes)]} {
			check(ownLine[:at] + change + ownLine[at+1:] + ownLine)
		}
	}
}
