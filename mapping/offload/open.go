package offload

import "github.com/omptel/omptel/event"

// AppendOpen appends each thread's innermost open region.
func (m *Decoder) AppendOpen(all []event.Open) []event.Open {
	for _, t := range m.threads {
		if r := t.innermostRegion(); r != nil && !r.quiet {
			all = append(all, event.Open{Start: r.Start, Thread: r.Thread, Operation: r.Kind.String(), Site: r.Site, Application: r.Scope.Name})
		}
	}
	return all
}
