package analysis

import (
	"regexp"
	"slices"
	"strings"

	"github.com/omptel/omptel/event"
)

// This file words the edits that several kinds of advice share, from how a variable came to be
// mapped. It also says where no edit is safe.

const (
	// othersNeedAlways goes with each new `target data`, inside which a map no longer copies.
	othersNeedAlways = " If another directive inside the new region copies this variable, by a clause or implicitly, give it a `map(always, ...)` clause for the variable."
	// unknownClauses is for programs built without -g, and for runtimes that do not show map types.
	unknownClauses = " omptel could not see this line's clauses. If the line maps an array implicitly and must go on copying it, " +
		"add `map(always, tofrom: ...)` for that array. Leave a `firstprivate` variable as it is."

	byMapper    = "a `declare mapper` copies {name}, and other directives may rely on that mapper"
	foundMapped = "the line also runs while {name} is mapped already, and a copy there would overwrite newer values"
)

// noEdit stands in for advice, so that the evidence is still shown.
func noEdit(item *event.Item, reason string) string {
	return wordsFor(item).say("No edit is known to be safe, because " + reason + ".")
}

// obstacle says why a line's buffers cannot be kept by a `target data` region, or is empty.
func (line *origin) obstacle() string {
	switch mapType := line.item.Map; {
	case mapType.Has(event.MapByMapper):
		return byMapper
	case line.holdsPointers:
		return "{name} holds pointers that the runtime rewrites for the device"
	case mapType.Has(event.MapMembers) && mapType.Has(event.MapImplicit):
		return "the compiler chooses which members of {name} to map"
	case !mapType.Has(event.MapPrivate):
		return ""
	case mapType.Has(event.MapImplicit):
		return "the compiler gives each kernel a private copy of {name}"
	case line.nowait:
		return "{name} is `firstprivate` with `nowait`, so the host may change it before the kernel runs"
	case line.shared:
		return "{name} is `firstprivate` here and mapped elsewhere, so the two copies on the device may differ"
	}
	return ""
}

// retype gives the edit that changes an item's map type, as the start of a sentence.
func retype(item *event.Item, old, mapType string) string {
	if item.Map.Has(event.MapImplicit) {
		return "Add `map(" + mapType + ": {item})` to the directive at {site}, which maps it implicitly"
	}
	return "Write `map(" + mapType + ": {item})` in place of `" + old + "` at {site}"
}

// clauseAt gives a clause that is to be written, and its place.
func clauseAt(item *event.Item, mapType string) string {
	text := "`map(" + mapType + ": {item})` at {site}"
	switch {
	case item.Map.Has(event.MapPrivate):
		text = "`map(" + mapType + ": {item})` in place of `firstprivate({item})` at {site}"
	case item.Map.Has(event.MapImplicit):
		text += " (where it is now mapped implicitly)"
	}
	return wordsFor(item).say(text)
}

// keepCopying gives the sentence that makes a line's copies go on inside a `target data` region.
func (line *origin) keepCopying(fetches bool) string {
	var clauses []string
	switch fetches = fetches && line.fetcher != nil; {
	case line.item.Map.Has(event.MapMembers):
		return " Add `always` to each clause inside that copies one of them."
	case line.item.Variable == "": // it stands for all of the line's variables, whose map types may differ
		return " Add `always` to each clause there that copies it."
	case line.sends && fetches && line.fetcher == line.item:
		clauses = []string{clauseAt(line.item, "always, tofrom")}
	case line.sends && fetches:
		clauses = []string{clauseAt(line.item, "always, to"), clauseAt(line.fetcher, "always, from")}
	case line.sends:
		clauses = []string{clauseAt(line.item, "always, to")}
	case fetches:
		clauses = []string{clauseAt(line.fetcher, "always, from")}
	default:
		return ""
	}
	return " Write " + listOf(clauses) + "."
}

var (
	// lastSection splits "s.u[i:n]" and "u(1:n)" into the array, the opening bracket and the lower bound.
	lastSection = regexp.MustCompile(`^([^:]+)(\[)([^\[\]:]*):[^:]*\]$|^([\w%]+)(\()([^():,]*):[^():,]*\)$`)
	identifier  = regexp.MustCompile(`^\w+$`)
)

// holding gives what a `target data` region must name to hold every buffer of these lines, and the
// sentences that explain it.
func holding(item *event.Item, lines ...*origin) (list, notes string) {
	anyLine := func(is func(*origin) bool) bool { return slices.ContainsFunc(lines, is) }
	varies := anyLine(func(line *origin) bool { return !line.isSteady() })
	several := anyLine(func(line *origin) bool { return line.several })
	switch match := lastSection.FindStringSubmatch(item.Variable); {
	case item.Variable == "":
		list = "..."
	case varies && match == nil:
		list, notes = "WHOLE", " {name} is part of a larger object. Replace WHOLE with a section that covers every part of that object which the loop maps."
	case item.Map.Has(event.MapMembers):
		list, notes = "MEMBERS", " Replace MEMBERS with the members of {name} that the line names."
	case match == nil:
		list = item.Variable
	default:
		array, bracket, lower := match[1]+match[4], match[2]+match[5], strings.TrimSpace(match[3]+match[6])
		section := item.Variable[len(array):]
		if varies || several && !slices.Contains([]string{"", "0", "1"}, lower) {
			section, several = map[string]string{"[": "[FIRST:LENGTH]", "(": "(FIRST:LAST)"}[bracket], several && varies
			notes = " The section is not always the same, so choose " + section + " to cover every part that the loop maps of `" + array + "`."
		}
		if bracket == "[" && !identifier.MatchString(array) {
			notes += " Here `plain` is a pointer of your own, set to `" + array + "`. If the clause named that expression directly, it would also map a part of the object that holds the pointer."
			array = "plain"
		}
		list = array + section
	}
	if several && item.Variable != "" {
		notes += " The line mapped more than one array: name each one that the loop uses."
	}
	if anyLine(func(line *origin) bool { return line.nowait }) {
		notes += " End the region with a `taskwait`, because of the `nowait`."
	}
	for _, line := range lines {
		if line.freer != nil && line.freer.Map.Has(event.MapDelete) {
			notes += " Write `release` in place of `delete` at " + siteOf(line.freer) + "."
		}
	}
	if !item.Map.Has(event.MapKnown) {
		notes += unknownClauses
	}
	return list, notes
}

// inRegion fills in advice that asks for a `target data` region, whose list is {held}.
func (w words) inRegion(advice string, item *event.Item, lines ...*origin) string {
	list, notes := holding(item, lines...)
	return w.with("{held}", list).say(advice + notes)
}
