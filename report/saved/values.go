package saved

import (
	"math"
	"strconv"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/omptel/omptel/internal/terminal"
)

// Int returns a numeric attribute, or 0.
func (s *Span) Int(key string) int64 {
	if value, ok := s.Raw.Attributes().Get(key); ok {
		return s.integer(key, value)
	}
	return 0
}

// Text returns an attribute as printable text, or "".
func (s *Span) Text(key string) string {
	if value, ok := s.Raw.Attributes().Get(key); ok {
		return text(value)
	}
	return ""
}

func (s *Span) integer(key string, value pcommon.Value) int64 {
	n, ok := integer(value)
	if !ok {
		s.unreadable = key
	}
	return n
}

func (s *Span) amount(key string, value pcommon.Value) int64 { return max(0, s.integer(key, value)) }

// integer also takes strings and doubles, which is how some backends and scripts give numbers back.
func integer(value pcommon.Value) (int64, bool) {
	if value.Type() == pcommon.ValueTypeInt {
		return value.Int(), true
	}
	digits := strings.TrimSpace(value.AsString())
	if n, err := strconv.ParseInt(digits, 10, 64); err == nil {
		return n, true
	}
	if f, err := strconv.ParseFloat(digits, 64); err == nil && math.Abs(f) < 1<<63 {
		return int64(math.Round(f)), true
	}
	return 0, false
}

func text(value pcommon.Value) string { return terminal.Printable(value.AsString()) }
