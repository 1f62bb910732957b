package waits

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/text/units"
)

func seconds(nanoseconds int64) float64 { return time.Duration(nanoseconds).Seconds() }
func duration(nanoseconds int64) string { return units.Seconds(seconds(nanoseconds)) }

func capitalized(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

func nameOf(p *process) string { return p.Name(true) }

// At gives " at solver.c:88", or as much of that as is known.
func At(site saved.Site) string {
	switch {
	case site.File != "" && site.Line > 0:
		return fmt.Sprintf(" at %s:%d", path.Base(site.File), site.Line)
	case site.Module != "" && site.Function != "":
		return fmt.Sprintf(" in %s (%s+%s)", site.Function, path.Base(site.Module), site.Offset)
	case site.Module != "":
		return fmt.Sprintf(" at %s+%s", path.Base(site.Module), site.Offset)
	case site.Function != "":
		return " in " + site.Function
	}
	return ""
}

// RankList gives "rank 2" or "ranks 0, 1 and 4-9", and only counts the ranks past the first few stretches.
func RankList(ranks []int64) string {
	const mostListed = 6
	ranks = slices.Compact(slices.Sorted(slices.Values(ranks)))
	if len(ranks) == 1 {
		return fmt.Sprintf("rank %d", ranks[0])
	}
	var parts []string
	for rest := ranks; len(rest) > 0; {
		if len(parts) == mostListed {
			parts = append(parts, units.Count(int64(len(rest)))+" more")
			break
		}
		size := 1
		for size < len(rest) && rest[size] == rest[0]+int64(size) {
			size++
		}
		if size < 4 {
			parts, rest = append(parts, strconv.FormatInt(rest[0], 10)), rest[1:]
		} else {
			parts, rest = append(parts, fmt.Sprintf("%d-%d", rest[0], rest[size-1])), rest[size:]
		}
	}
	if last := len(parts) - 1; last > 0 {
		return "ranks " + strings.Join(parts[:last], ", ") + " and " + parts[last]
	}
	return "ranks " + strings.Join(parts, "")
}

// Position is what a thread is in.
type Position struct {
	// Operation is an MPI function or a value of omp.operation. It is empty for host code.
	Operation string `json:"operation,omitempty"`
	saved.Site
	// After is the last site that ran before host code.
	After       *saved.Site `json:"after,omitempty"`
	Application string      `json:"application_span,omitempty"`
}

func (p Position) inMPI() bool { return strings.HasPrefix(p.Operation, "MPI_") }

func (p Position) describe() string {
	var text string
	switch kind := saved.KindOf(p.Operation); {
	case p.inMPI():
		text = "in " + p.Operation + At(p.Site)
	case kind.IsRegion(), kind == event.Parallel:
		text = "in the " + kind.Title() + " region" + At(p.Site)
	case p.Operation != "":
		text = "in the " + kind.Title() + At(p.Site)
	case p.After != nil:
		text = "in host code after the call or region" + At(*p.After)
	default:
		text = "in host code"
	}
	if p.Application != "" {
		text += fmt.Sprintf(", inside %q", p.Application)
	}
	return text
}
