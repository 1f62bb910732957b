package saved

import (
	"slices"
	"strconv"
	"strings"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/spans"
)

// maxCallers is more than omptel writes.
const maxCallers = 1024

// UnknownCallers stands for the outer part of a path that is known only in part.
var UnknownCallers = Site{Function: "(unknown callers)"}

// Callers gives the text of event.Callers as it was saved, for ParseCallers.
func (s *Span) Callers() string {
	if value := s.find(spans.KeyCallers); value != nil {
		return value.String()
	}
	return ""
}

// ParseCallers gives the outermost first.
func ParseCallers(text string) (sites []Site) {
	for line := range strings.Lines(text) {
		if len(sites) == maxCallers {
			sites[maxCallers-1] = UnknownCallers
			break
		}
		sites = append(sites, parseCaller(printable(strings.TrimSpace(line))))
	}
	slices.Reverse(sites)
	return sites
}

func parseCaller(line string) Site {
	if line == event.MoreCallers {
		return UnknownCallers
	}
	site := Site{Function: line}
	if function, place, found := strings.Cut(line, " at "); found {
		site.Function, site.File = function, place
		if colon := strings.LastIndexByte(place, ':'); colon >= 0 {
			number, _ := strconv.ParseUint(place[colon+1:], 10, 31)
			site.File, site.Line = place[:colon], int64(number)
		}
	} else if function, place, found := strings.Cut(line, " in "); found {
		site.Function, site.Module = function, place
		if plus := strings.LastIndexByte(place, '+'); plus >= 0 {
			site.Module, site.Offset = place[:plus], place[plus+1:]
		}
	}
	if site.Function == "?" {
		site.Function = ""
	}
	return site
}
