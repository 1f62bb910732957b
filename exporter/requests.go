package exporter

import (
	"iter"

	"go.opentelemetry.io/collector/pdata/ptrace"
)

// requestBytes is a quarter of what servers take by default, which allows for the growth of http/json.
const requestBytes = 1 << 20

// requests moves a document's spans into requests of bounded size.
func requests(document ptrace.Traces) iter.Seq[ptrace.Traces] {
	return func(yield func(ptrace.Traces) bool) {
		var sizer ptrace.ProtoMarshaler
		const spanFraming = 4
		request, size := ptrace.NewTraces(), 0
		for _, resource := range document.ResourceSpans().All() {
			for _, scope := range resource.ScopeSpans().All() {
				var target ptrace.ResourceSpans
				for i, span := range scope.Spans().All() {
					spanSize := sizer.SpanSize(span) + spanFraming
					if size > 0 && size+spanSize > requestBytes {
						if !yield(request) {
							return
						}
						request, size = ptrace.NewTraces(), 0
					}
					if i == 0 || size == 0 {
						target = appendEmptyScope(request, resource, scope)
						size += sizer.ResourceSpansSize(target)
					}
					span.MoveTo(target.ScopeSpans().At(0).Spans().AppendEmpty())
					size += spanSize
				}
			}
		}
		if size > 0 {
			yield(request)
		}
	}
}

func appendEmptyScope(request ptrace.Traces, resource ptrace.ResourceSpans, scope ptrace.ScopeSpans) ptrace.ResourceSpans {
	target := request.ResourceSpans().AppendEmpty()
	resource.Resource().CopyTo(target.Resource())
	target.SetSchemaUrl(resource.SchemaUrl())
	targetScope := target.ScopeSpans().AppendEmpty()
	scope.Scope().CopyTo(targetScope.Scope())
	targetScope.SetSchemaUrl(scope.SchemaUrl())
	return target
}
