package view

import (
	"fmt"
	"io"
	"math"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/text/units"
)

const (
	proseWidth = 96
	labelWidth = 40
	barWidth   = 12
	maxIndent  = 12
)

// Text writes the summary for a terminal, with at most top rows in a table, or all if top is 0.
func Text(w io.Writer, r *report.Report, top int) error {
	var out strings.Builder
	for i, v := range runViews(r) {
		if v.whole = top == 0; i > 0 {
			out.WriteString("\n\n")
		}
		writeRun(&out, v, top)
	}
	if len(r.Runs) > 1 {
		out.WriteString("\n`omptel compare BEFORE AFTER` says what changed between two runs.\n")
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func writeRun(out *strings.Builder, v runView, top int) {
	fmt.Fprintf(out, "%s\n%s\n%s\n", v.Title(), strings.Repeat("=", min(width(v.Title()), proseWidth)), v.Subtitle())
	if owner := v.Owner(); owner != "" {
		fmt.Fprintln(out, owner)
	}
	alarm, lines := v.Alarm()
	writeNotes(out, alarm, lines)
	writeNotes(out, v.PartialHeading(), v.Missing())
	out.WriteString("\n")
	for _, sentences := range v.Answer() {
		writeProse(out, "", sentences)
	}
	var figures []string
	for _, f := range v.Figures() {
		figures = append(figures, f.Label+": "+f.Value+"  ")
	}
	out.WriteString("\n")
	writeWrapped(out, "", figures)
	if len(v.Findings) > 0 {
		writeFindings(out, v, top)
	} else if alarm == "" {
		fmt.Fprintf(out, "\n%s\n", v.NoFindings())
	}
	for _, t := range v.tables(top) {
		writeTable(out, t)
	}
	writeNotes(out, "Notes", v.OtherNotes())
}

func writeNotes(out *strings.Builder, heading string, notes []string) {
	if len(notes) > 0 {
		fmt.Fprintf(out, "\n%s\n", heading)
	}
	for _, note := range notes {
		writeProse(out, "  - ", note)
	}
}

func writeTable(out *strings.Builder, t table) {
	t.dropColumns(func(c cell) bool { return c.pageOnly })
	lines := make([]string, 1+len(t.Rows))
	for column, first := range t.Rows[0] {
		texts := []string{first.Heading}
		if first.Share {
			texts[0] += " " + bar(0)
		}
		widest := width(texts[0])
		for _, row := range t.Rows {
			text := row[column].Text
			if !first.prose {
				text = shortened(text)
			}
			text = strings.Repeat("  ", min(row[column].Indent, maxIndent)) + text
			if first.Share {
				text += " " + bar(row[column].Value)
			}
			texts, widest = append(texts, text), max(widest, width(text))
		}
		if !first.Numeric {
			widest = -widest
		}
		for i, text := range texts {
			lines[i] += fmt.Sprintf("  %*s", widest, text)
		}
	}
	fmt.Fprintf(out, "\n%s\n", t.Title)
	for _, line := range lines {
		fmt.Fprintln(out, strings.TrimRight(line, " "))
	}
	if writeOmitted(out, t.Omitted); t.Note != "" {
		writeProse(out, "  ", t.Note)
	}
}

func writeOmitted(out *strings.Builder, omitted int) {
	if omitted > 0 {
		fmt.Fprintf(out, "  ... and %s more (omptel report --top 0 shows all)\n", units.Count(int64(omitted)))
	}
}

func writeFindings(out *strings.Builder, v runView, top int) {
	out.WriteString("\nFindings, the largest saving first\n")
	findings := v.WordedFindings()
	for i, f := range findings {
		if i == top && top > 0 {
			writeOmitted(out, len(findings)-top)
			break
		}
		number := fmt.Sprintf("  %d. ", i+1)
		if f.Where == "" { // a path stays on its line
			fmt.Fprintf(out, "%s%s (%s)\n", number, f.heading(), f.Cost)
		} else {
			writeWrapped(out, number, append(strings.Fields(f.heading()), "("+f.Cost+")"))
		}
		indent := strings.Repeat(" ", len(number))
		writeProse(out, indent, f.Evidence)
		writeProse(out, indent, f.Advice)
	}
	if trivial := v.TrivialFindings(); trivial != "" {
		writeProse(out, "  ", trivial)
	}
}

// wordOrCode keeps what stands between backticks on one line, so that it can be copied.
var wordOrCode = regexp.MustCompile("(?:`[^`]{1,80}`|\\S)+")

func writeProse(out *strings.Builder, prefix, text string) {
	writeWrapped(out, prefix, wordOrCode.FindAllString(text, -1))
}

// writeWrapped indents the later lines as far as the prefix of the first.
func writeWrapped(out *strings.Builder, prefix string, words []string) {
	line := prefix
	for _, word := range words {
		if len(line) > len(prefix) && width(line)+width(word) > proseWidth {
			fmt.Fprintln(out, strings.TrimRight(line, " "))
			line = strings.Repeat(" ", len(prefix))
		}
		line += word + " "
	}
	fmt.Fprintln(out, strings.TrimRight(line, " "))
}

func bar(share float64) string {
	return fmt.Sprintf("%-*s", barWidth, strings.Repeat("█", int(math.Round(share*barWidth))))
}

// shortened keeps both ends of a long name: a path's line number is at the end, a variable's name at the start.
func shortened(text string) string {
	runes := []rune(text)
	if len(runes) <= labelWidth {
		return text
	}
	const head = labelWidth / 3
	return string(runes[:head]) + "…" + string(runes[len(runes)-(labelWidth-head-1):])
}

func width(text string) int { return utf8.RuneCountInString(text) }
