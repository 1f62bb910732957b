package main

import (
	"strings"
	"testing"
	"time"

	"github.com/omptel/omptel/status"
	"github.com/omptel/omptel/testkit/expect"
)

func TestTheScreenGoesBackOverJustTheRowsThatItDrew(t *testing.T) {
	var s screen
	rowsOf := func(text string) []string {
		rows := strings.Split(strings.TrimSuffix(text, "\n\x1b[J"), "\n")
		for i, row := range rows {
			_, rows[i], _ = strings.Cut(row, "\x1b[2K")
		}
		return rows
	}
	first := s.redraw([]string{"stalled  one two three four five six", strings.Repeat("界", 16)}, 25, 10)
	expect.Equal(t, "rows", rowsOf(first), []string{"stalled  one two three", "         four five six", strings.Repeat("界", 12), status.Indent + "界界界界"})

	second := s.redraw(strings.Fields("a b c d e"), 25, 4)
	expect.Equal(t, "rows of a low terminal", rowsOf(second), []string{"a", "b", "(the rest does not fit)"})
	if strings.Contains(first, "A") || !strings.HasPrefix(second, "\r\x1b[4A") {
		t.Errorf("drew %q and then %q", first, second)
	}
}

func TestAPipeGetsALineOnlyForNews(t *testing.T) {
	log, start := statusLog{last: map[string]loggedRun{}}, time.Now()
	for _, look := range []struct {
		second  int
		state   status.State
		heardAt float64
		lines   int
	}{
		{0, status.Running, 5, 1}, {1, status.Running, 6, 0}, {4, status.Running, 6, 1}, {10, status.Running, 6, 0},
		{17, status.Silent, 6, 1}, {18, status.Running, 23, 1},
	} {
		news := log.news([]status.Run{{ID: "r", State: look.state, Seconds: look.heardAt}}, start.Add(time.Duration(look.second)*time.Second))
		if strings.Count(news, "\n") != look.lines {
			t.Errorf("%+v gave %q", look, news)
		}
	}
}
