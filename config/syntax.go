package config

import (
	"fmt"
	"math"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

func anyText() syntax[string] {
	return syntax[string]{parse: func(text string) (string, bool) { return text, true }}
}

// stepChoice is the value of OMPTEL_STEP. Its zero value is "off".
type stepChoice struct {
	find bool
	line SourceLine
}

func stepChoices() syntax[stepChoice] {
	return syntax[stepChoice]{"auto, off, or a source file and a line, such as jacobi.c:42", func(text string) (stepChoice, bool) {
		if word, ok := oneOf("auto", "off").parse(text); ok {
			return stepChoice{find: word == "auto"}, true
		}
		line, ok := parseSourceLine(text)
		return stepChoice{line: line}, ok
	}}
}

// parseSourceLine also takes the column and the colon that come with a line copied from a compiler's message.
func parseSourceLine(text string) (SourceLine, bool) {
	parts := regexp.MustCompile(`^(.+?)\s*:\s*(\d+)(:\d+)?:?$`).FindStringSubmatch(text)
	if parts == nil {
		return SourceLine{}, false
	}
	line, err := strconv.Atoi(parts[2])
	return SourceLine{path.Clean(parts[1]), line}, err == nil && line > 0
}

// oneOf accepts the words in any letter case, and gives them in lower case.
func oneOf(words ...string) syntax[string] {
	last := len(words) - 1
	return syntax[string]{strings.Join(words[:last], ", ") + " or " + words[last], func(text string) (string, bool) {
		text = strings.ToLower(text)
		return text, slices.Contains(words, text)
	}}
}

func wholeNumber(least int) syntax[int] {
	return syntax[int]{fmt.Sprintf("a whole number, %d or more", least), func(text string) (int, bool) {
		n, err := strconv.Atoi(text)
		return n, err == nil && n >= least
	}}
}

// orUnlimited also accepts that word, which gives the value.
func orUnlimited[T any](kind syntax[T], value T) syntax[T] {
	return syntax[T]{kind.accepts + ", or unlimited", func(text string) (T, bool) {
		if strings.EqualFold(text, "unlimited") {
			return value, true
		}
		return kind.parse(text)
	}}
}

func milliseconds() syntax[time.Duration] {
	return syntax[time.Duration]{"a whole number of milliseconds, such as 5000", func(text string) (time.Duration, bool) {
		n, err := strconv.ParseUint(text, 10, 64)
		return time.Duration(min(n, math.MaxInt32)) * time.Millisecond, err == nil
	}}
}

// duration wants a unit: a bare 5 could be seconds, or milliseconds as in OTEL_* settings.
func duration() syntax[time.Duration] {
	return syntax[time.Duration]{"a duration with its unit, such as 5s or 500ms", func(text string) (time.Duration, bool) {
		d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", "")))
		return d, err == nil && d >= 0
	}}
}

func number(accepts string, least, most float64) syntax[float64] {
	return syntax[float64]{accepts, func(text string) (float64, bool) {
		f, err := strconv.ParseFloat(text, 64)
		return f, err == nil && f >= least && f <= most
	}}
}

const mostBytes = 1 << 60

// byteSize reads MB as 1000² bytes, and MiB or M as 1024², as coreutils do.
func byteSize() syntax[int64] {
	return syntax[int64]{"a size such as 500MB or 4GiB", func(text string) (int64, bool) {
		text = strings.ToLower(text)
		digits := strings.TrimRightFunc(text, unicode.IsLetter)
		unit, known := map[string]float64{
			"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
			"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40,
			"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
		}[text[len(digits):]]
		n, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
		return int64(min(n*unit, mostBytes)), known && err == nil && n >= 0
	}}
}

// exporterList gives whether OTLP is among the exporters.
func exporterList() syntax[bool] {
	return syntax[bool]{"otlp or none", func(text string) (otlp, ok bool) {
		words := listItems(strings.ToLower(text))
		unknown := slices.ContainsFunc(words, func(word string) bool { return word != "otlp" && word != "none" })
		return slices.Contains(words, "otlp"), len(words) > 0 && !unknown
	}}
}

// listItems splits at commas, and leaves out blank items.
func listItems(text string) []string {
	var items []string
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// cutPair reads key=value, where the value is percent-encoded.
func cutPair(item string) (key, value string, ok bool) {
	key, value, found := strings.Cut(item, "=")
	key = strings.TrimSpace(key)
	value, err := url.PathUnescape(strings.TrimSpace(value))
	return key, value, found && key != "" && err == nil
}

func resourceAttributes() syntax[map[string]string] {
	const accepts = "key=value pairs joined by commas, with %2C for a comma and %25 for a percent sign"
	return syntax[map[string]string]{accepts, func(text string) (map[string]string, bool) {
		pairs := map[string]string{}
		for _, item := range listItems(text) {
			key, value, ok := cutPair(item)
			if !ok {
				return nil, false
			}
			if decoded, err := url.PathUnescape(key); err == nil {
				key = decoded
			}
			pairs[key] = value
		}
		return pairs, true
	}}
}
