package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/omptel/omptel/status"
	"github.com/omptel/omptel/storage/tracefile"
	"github.com/omptel/omptel/text/terminal"
)

const (
	lookEvery = 500 * time.Millisecond
	// logEvery is the least time between two lines of a run in a pipe, unless its state changes.
	logEvery = 4 * time.Second
)

// watchStatus looks again and again until it is interrupted. It changes no mode of the terminal, so
// there is nothing to restore. Only the first look's error ends it, unless that may just be too early.
func watchStatus(stdout io.Writer, look func() ([]status.Run, error), warnings *warnings, asJSON bool) error {
	file, isFile := stdout.(*os.File)
	inPlace := isFile && !asJSON && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
	var display screen
	log := statusLog{asJSON: asJSON, last: map[string]loggedRun{}}
	for first := true; ; first = false {
		began := time.Now()
		runs, trouble := look()
		_, noRun := errors.AsType[noRunError](trouble)
		early := noRun || errors.Is(trouble, fs.ErrNotExist) || errors.Is(trouble, tracefile.ErrNoFiles)
		if first && trouble != nil && !early {
			return trouble
		}
		var note []string
		if trouble != nil {
			note = []string{fmt.Sprintf("%v; still watching", trouble)}
		}

		var text string
		if inPlace {
			lines := status.Paragraphs(runs)
			for _, line := range append(note, warnings.lines...) {
				lines = append(lines, "omptel: "+terminal.Line(line))
			}
			width, height, _ := term.GetSize(int(file.Fd())) // 0 stands for unknown
			text = display.redraw(lines, width, height)
		} else {
			for _, line := range note {
				warnings.add(line)
			}
			warnings.print()
			text = log.news(runs, began)
		}
		if _, err := io.WriteString(stdout, text); err != nil {
			return err
		}
		time.Sleep(max(lookEvery, time.Since(began))) // A slow source is left in peace half of the time.
	}
}

// screen draws over what it drew last.
type screen struct{ rows int }

// redraw breaks and cuts the lines itself, so that it knows how many rows they take.
func (s *screen) redraw(lines []string, width, height int) string {
	if width <= 2*len(status.Indent) || height < 3 {
		width, height = 80, 24
	}
	var rows []string
	for _, line := range lines {
		rows = append(rows, breakLine(line, width-1)...)
	}
	if len(rows) >= height {
		rows = append(rows[:height-2], "(the rest does not fit)")
	}
	var text strings.Builder
	if s.rows > 0 {
		fmt.Fprintf(&text, "\r\x1b[%dA", s.rows)
	}
	for _, row := range rows {
		text.WriteString("\x1b[2K" + row + "\n")
	}
	s.rows = len(rows)
	return text.String() + "\x1b[J"
}

// breakLine breaks at spaces where it can. It takes each letter outside the alphabets to be two columns wide.
func breakLine(line string, width int) (rows []string) {
	const firstWide = 0x1100
	for {
		columns, space, full := 0, 0, 0
		for at, letter := range line {
			if letter == ' ' && at > len(status.Indent) {
				space = at
			}
			if columns++; letter >= firstWide {
				columns++
			}
			if columns > width {
				full = at
				break
			}
		}
		if full == 0 {
			return append(rows, line)
		} else if space > 0 {
			full = space
		}
		rows, line = append(rows, line[:full]), status.Indent+strings.TrimLeft(line[full:], " ")
	}
}

// statusLog words the news for a pipe.
type statusLog struct {
	asJSON bool
	last   map[string]loggedRun
}

type loggedRun struct {
	status.Run
	at time.Time
}

// news has a line for each run that has changed its state, or has been heard from again. As JSON it
// is one line with all runs.
func (l *statusLog) news(runs []status.Run, now time.Time) (text string) {
	for _, run := range runs {
		if last := l.last[run.ID]; run.State != last.State || run.Seconds != last.Seconds && now.Sub(last.at) >= logEvery {
			l.last[run.ID] = loggedRun{run, now}
			text += now.Format(time.TimeOnly) + " " + run.Line() + "\n"
		}
	}
	if l.asJSON && text != "" {
		line, _ := json.Marshal(statusAnswer{runs}) // its numbers are finite
		return string(line) + "\n"
	}
	return text
}
