package terminal

import (
	"strings"
	"unicode"
)

// Printable replaces whatever could steer a terminal, such as escapes, line breaks and invalid UTF-8,
// with U+FFFD.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}

// Line is Printable for a message that may have several lines, which it joins with spaces.
func Line(message string) string {
	var parts []string
	for line := range strings.Lines(message) {
		if line = strings.TrimSpace(line); line != "" {
			parts = append(parts, line)
		}
	}
	return Printable(strings.Join(parts, " "))
}
