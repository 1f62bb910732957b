package flat

import (
	"encoding/csv"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/report/saved"
)

// Names lists the tables for a message.
const Names = "spans, lines, kernels, variables, steps, ranks or messages"

// Table takes spans in any order, and is then written once. It must be closed.
type Table interface {
	Add(*saved.Span)
	Write(io.Writer) error
	io.Closer
}

// New returns the table of that name. The tables of sums add up their spans in the builder.
func New(name string, builder *report.Builder) (Table, error) {
	switch strings.ToLower(strings.TrimSpace(name)) {
	case "spans":
		return newSpanTable()
	case "steps":
		return stepTable{}, nil
	case "lines":
		return sumTable{builder, lineHeader, lineRows}, nil
	case "kernels":
		return sumTable{builder, kernelHeader, kernelRows}, nil
	case "variables":
		return sumTable{builder, variableHeader, variableRows}, nil
	case "ranks":
		return sumTable{builder, rankHeader, rankRows}, nil
	case "messages":
		return sumTable{builder, messageHeader, messageRows}, nil
	}
	return nil, fmt.Errorf("unknown --table %q: use %s", name, Names)
}

// rowWriter keeps the first error for finish.
type rowWriter struct {
	out    *csv.Writer
	fields []string
}

// newRowWriter takes the header as the columns' names with spaces between them.
func newRowWriter(w io.Writer, header string) *rowWriter {
	rows := &rowWriter{out: csv.NewWriter(w)}
	_ = rows.out.Write(strings.Fields(header))
	return rows
}

func (w *rowWriter) write(values ...any) {
	w.fields = w.fields[:0]
	for _, value := range values {
		w.fields = append(w.fields, field(value))
	}
	_ = w.out.Write(w.fields)
}

func (w *rowWriter) finish() error {
	w.out.Flush()
	return w.out.Error()
}

// optional is a rank, step, line or device. Its field is empty if it is saved.None.
type optional int64

func orNone(number *int64) optional {
	if number == nil {
		return saved.None
	}
	return optional(*number)
}

func lineOf(site saved.Site) optional {
	if site.Line == 0 {
		return saved.None
	}
	return optional(site.Line)
}

// fileOf gives "module+offset" for a site without a file.
func fileOf(site saved.Site) string {
	return saved.Site{File: site.File, Module: site.Module, Offset: site.Offset}.Location()
}

func field(value any) string {
	switch value := value.(type) {
	case string:
		return asText(value)
	case report.Duration:
		return strconv.FormatFloat(float64(value)/1e9, 'f', -1, 64)
	case optional:
		if value == saved.None {
			return ""
		}
	}
	return fmt.Sprint(value)
}

// asText puts an apostrophe before what a spreadsheet would run as a formula.
func asText(text string) string {
	if trimmed := strings.TrimSpace(text); trimmed != "" && strings.ContainsAny(trimmed[:1], "=+-@") {
		return "'" + text
	}
	return text
}
