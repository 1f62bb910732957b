package saved

import (
	"encoding/json"
	"iter"
	"math"
	"strconv"
	"strings"

	"github.com/omptel/omptel/storage/tracefile"
	"github.com/omptel/omptel/text/terminal"
)

// Values are the attributes of a span or a link. One that is absent reads as its type's zero.
type Values struct {
	// All has them as they were saved.
	All []tracefile.Attribute
	// unreadable is a key that should have had a number.
	unreadable string
}

func (v *Values) find(key string) *tracefile.Attribute {
	for i := range v.All {
		if v.All[i].Key == key {
			return &v.All[i]
		}
	}
	return nil
}

// Has says whether the attribute is there.
func (v *Values) Has(key string) bool { return v.find(key) != nil }

// Keys gives the keys as they were saved, which may not be printable.
func (v *Values) Keys() iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := 0; i < len(v.All) && yield(v.All[i].Key); {
			i++
		}
	}
}

// Int returns a numeric attribute.
func (v *Values) Int(key string) int64 {
	if value := v.find(key); value != nil {
		return v.integer(value)
	}
	return 0
}

// Bool says whether an attribute is true.
func (v *Values) Bool(key string) bool {
	value := v.find(key)
	return value != nil && isTrue(value)
}

// Text returns an attribute as printable text.
func (v *Values) Text(key string) string {
	if value := v.find(key); value != nil {
		return text(value)
	}
	return ""
}

// Texts returns the members of a list as printable text.
func (v *Values) Texts(key string) []string {
	value := v.find(key)
	var members []json.RawMessage
	if value == nil || json.Unmarshal([]byte(value.Text), &members) != nil {
		return nil
	}
	texts := make([]string, len(members))
	for i, member := range members {
		if json.Unmarshal(member, &texts[i]) != nil {
			texts[i] = string(member)
		}
		texts[i] = printable(texts[i])
	}
	return texts
}

// Ints returns a list of numbers.
func (v *Values) Ints(key string) (numbers []int64) {
	for _, member := range v.Texts(key) {
		numbers = append(numbers, v.integer(&tracefile.Attribute{Key: key, Text: member}))
	}
	return numbers
}

func (v *Values) integer(value *tracefile.Attribute) int64 {
	n, ok := integer(value)
	if !ok {
		v.unreadable = value.Key
	}
	return n
}

func (v *Values) amount(value *tracefile.Attribute) int64 { return max(0, v.integer(value)) }

// integer also takes strings and doubles, which is how some backends and scripts give numbers back.
func integer(value *tracefile.Attribute) (int64, bool) {
	if value.IsInt {
		return value.Number, true
	}
	digits := strings.TrimSpace(value.Text)
	if n, err := strconv.ParseInt(digits, 10, 64); err == nil {
		return n, true
	}
	if f, err := strconv.ParseFloat(digits, 64); err == nil && math.Abs(f) < 1<<63 {
		return int64(math.Round(f)), true
	}
	return 0, false
}

func isTrue(value *tracefile.Attribute) bool { return strings.EqualFold(value.Text, "true") }
func text(value *tracefile.Attribute) string { return printable(value.String()) }

// printable is quick for ASCII, which nearly all text is.
func printable(text string) string {
	for i := range len(text) {
		if text[i]-' ' > '~'-' ' {
			return terminal.Printable(text)
		}
	}
	return text
}
