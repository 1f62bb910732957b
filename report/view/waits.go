package view

// This file words what the ranks show together: a failure or a hang, and who talks to whom.

import (
	"slices"
	"strings"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/report/waits"
	"github.com/omptel/omptel/text/units"
)

// Alarm returns what must be read before all else. The heading is empty if nothing died or hangs.
func (v runView) Alarm() (heading string, lines []string) {
	switch {
	case v.Hang != nil && v.Failure != nil:
		return "The run hung until it was ended", slices.Concat(v.Hang.Summary, v.Failure.Summary)
	case v.Hang != nil:
		return "The run has not ended, and may be hung", v.Hang.Summary
	case v.Failure != nil:
		return "The run failed", v.Failure.Summary
	}
	return "", nil
}

func (v runView) waitTables(limit int) []table {
	return []table{
		tableOf("uses", "MPI calls in wrapper functions, by caller", v.Uses, limit, v.useRow),
		tableOf("messages", "Who talks to whom", v.Messages, limit, messagesRow),
		tableOf("sizes", "Messages by size", v.MessageSizes, 0, func(s waits.MessageSize) []cell {
			return []cell{label("Up to", units.Bytes(s.UpTo)), count("Messages", s.Count), size("Bytes", s.Bytes)}
		}),
	}
}

func (v runView) useRow(use waits.Use) []cell {
	from := label("Called from", strings.TrimSpace(use.Caller.Function+" "+v.callLocation(use.Caller)))
	if !v.HasCallers() {
		from = label("After", v.shortLocation(use.After))
	}
	return []cell{
		label("Line", v.shortLocation(use.Site)), label("Call", use.Operation), from,
		count("Calls", use.Count), size("Bytes", use.Bytes), duration("Time", report.Duration(use.Seconds*1e9)),
	}
}

func messagesRow(m waits.Messages) []cell {
	return []cell{
		label("From", saved.RankName(m.From, m.World)), label("To", saved.RankName(m.To, m.World)),
		count("Messages", m.Count), size("Bytes", m.Bytes), size("Mean size", m.Bytes/max(m.Count, 1)),
	}
}
