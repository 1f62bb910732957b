package view

import (
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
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
	// briefLimit is the most rows that the brief report shows of a list.
	briefLimit = 5
)

// Text writes the summary for a terminal, with at most top rows in a table, or all if top is 0.
func Text(w io.Writer, r *report.Report, top int) error {
	return writeRuns(w, r, func(out *strings.Builder, v runView) {
		v.whole = top == 0
		writeOpening(out, v)
		writeQuestions(out, answered(v.questions(top)), top)
		writeNotes(out, "Notes", v.OtherNotes())
	})
}

// Brief writes about two screens for each run: the first rows of the tables that matter most.
func Brief(w io.Writer, r *report.Report) error {
	return writeRuns(w, r, func(out *strings.Builder, v runView) {
		writeOpening(out, v)
		questions, left := v.briefQuestions()
		writeQuestions(out, questions, 0)
		writeNotes(out, "Notes", v.OtherNotes())
		more := "`omptel report --top 0` shows all rows."
		if len(left) > 0 {
			more = "`omptel report --top 0` shows all rows, and also these tables: " + strings.Join(left, "; ") + "."
		}
		out.WriteString("\n")
		writeProse(out, "", more)
	})
}

// briefQuestions also returns the titles of the tables that it leaves out.
func (v runView) briefQuestions() (questions []question, left []string) {
	questions = answered(v.questions(briefLimit))
	for _, q := range questions {
		for i, s := range q.Sections {
			if s.briefRows == 0 {
				q.Sections[i], left = section{}, append(left, s.Title)
				continue
			}
			s.Omitted, s.MoreFindings = s.Omitted+len(s.MoreFindings), nil
			s.table = s.cut(s.briefRows)
			q.Sections[i] = s
		}
	}
	return answered(questions), left
}

func writeRuns(w io.Writer, r *report.Report, writeRun func(*strings.Builder, runView)) error {
	var out strings.Builder
	for i, v := range runViews(r) {
		if i > 0 {
			out.WriteString("\n\n")
		}
		writeRun(&out, v)
	}
	if len(r.Runs) > 1 {
		out.WriteString("\n`omptel compare BEFORE AFTER` says what changed between two runs.\n")
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func writeOpening(out *strings.Builder, v runView) {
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
}

func writeQuestions(out *strings.Builder, questions []question, top int) {
	for _, q := range questions {
		if q.Title != "" {
			fmt.Fprintf(out, "\n%s %s", q.Title, strings.Repeat("-", proseWidth-width(q.Title)-1))
		}
		for _, s := range q.Sections {
			writeSection(out, s, top)
		}
		if q.Note != "" {
			out.WriteString("\n")
			writeProse(out, "  ", q.Note)
		}
	}
}

func writeSection(out *strings.Builder, s section, top int) {
	findings := slices.Concat(s.Findings, s.MoreFindings)
	if top > 0 && len(findings) > top {
		findings, s.Omitted = findings[:top], len(findings)-top
	}
	if shown := int64(len(findings) + len(s.Rows)); s.Omitted > 0 {
		s.Title += fmt.Sprintf(" (%s of %s)", units.Count(shown), units.Count(shown+int64(s.Omitted)))
	}
	fmt.Fprintf(out, "\n%s\n", s.Title)
	for i, f := range findings {
		writeFinding(out, fmt.Sprintf("  %d. ", i+1), f.findingView)
	}
	if len(s.Rows) > 0 {
		writeTable(out, s.table)
	}
	for _, text := range append(s.Lines, s.Note) {
		writeProse(out, "  ", text)
	}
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
	for _, line := range lines {
		fmt.Fprintln(out, strings.TrimRight(line, " "))
	}
}

func writeFinding(out *strings.Builder, number string, f findingView) {
	if f.Where == "" { // a path stays on its line
		fmt.Fprintf(out, "%s%s (%s)\n", number, f.heading(), f.Cost)
	} else {
		writeWrapped(out, number, append(strings.Fields(f.heading()), "("+f.Cost+")"))
	}
	indent := strings.Repeat(" ", len(number))
	writeProse(out, indent, f.Evidence)
	writeProse(out, indent, f.Advice)
}

// wordOrCode keeps what stands between backticks on one line, so that it can be copied.
var wordOrCode = regexp.MustCompile("(?:`[^`]{1,80}`|\\S)+")

func writeProse(out *strings.Builder, prefix, text string) {
	if text != "" {
		writeWrapped(out, prefix, wordOrCode.FindAllString(text, -1))
	}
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
