package view

import (
	_ "embed"
	"html/template"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/report/timeline"
)

var (
	//go:embed page.html
	pageTemplate string
	//go:embed page.css
	pageStyle string
	//go:embed charts.js
	chartsScript string
	//go:embed timeline_paint.js
	paintScript string
	//go:embed timeline.js
	timelineScript string
	//go:embed flame.js
	flameScript string
	//go:embed page.js
	pageScript string
	// Chart.js 4.6.3: dist/chart.umd.min.js of the npm package chart.js, unchanged. MIT; see chart.LICENSE.md.
	//go:embed chart.umd.min.js
	chartLibrary string
)

const (
	// pageRows keeps the page quick to open and to sort.
	pageRows = 2000
	// openFindings keeps the pictures near the top. The others are a click away.
	openFindings = 3
	pageColumns  = 9
)

// dispensableColumns are hidden in this order, until a table on the page has only pageColumns.
var dispensableColumns = []string{
	"Sum", "Variables", "Bandwidth", "Start-up and exit", "Runtime", "Allocating", "Peak memory", "Function", "Costliest lines", "Copies", "Kernels", "MPI",
}

// article is a run or a comparison.
type article struct {
	Title     string
	Subtitles []string
	Boxes     []box
	Figures   []figure
	Questions []question
	Notes     []string
}

// box is prose that comes before all else.
type box struct {
	Class, Heading string
	Lines          []string
}

type section struct {
	table
	Chart                  *chart
	Flame                  *flameNode
	Findings, MoreFindings []placedFinding
	Lines                  []string
	// negligible says that it is about next to no time. The brief report has briefRows of it.
	negligible bool
	briefRows  int
}

func (s section) isEmpty() bool {
	return s.Chart == nil && len(s.Rows)+len(s.Findings)+len(s.Lines) == 0
}

// HTML writes the summary as one page that needs no network. The timelines go by the run's id.
func HTML(w io.Writer, r *report.Report, timelines map[string]*timeline.Picture) error {
	var articles []article
	for _, v := range runViews(r) {
		articles = append(articles, v.article(timelines[v.ID]))
	}
	return writePage(w, "report", articles...)
}

func (v runView) article(picture *timeline.Picture) article {
	alarm, lines := v.Alarm()
	a := article{Title: v.Title(), Subtitles: []string{v.Subtitle(), v.Owner()}, Figures: v.Figures(), Boxes: []box{
		{"alarm", alarm, lines}, {"partial", v.PartialHeading(), v.Missing()}, {"answer", "", v.Answer()},
	}}
	a.Questions, a.Notes = v.questions(pageRows), v.OtherNotes()
	charts := v.charts()
	for i, q := range a.Questions {
		for j := range q.Sections {
			s := &q.Sections[j]
			if s.ID == "calls" {
				s.Flame = v.flameGraph()
			}
			if s.Chart = charts[s.ID]; s.ID == "steps" && s.Chart != nil {
				s.Title = "Each step, and the slowest"
			}
		}
		if at := slices.IndexFunc(q.Sections, func(s section) bool { return s.ID == "time" }); at >= 0 {
			a.Questions[i].Sections = slices.Insert(q.Sections, at, section{table: table{ID: "timeline", Title: "Timeline"}, Chart: v.timelineChart(picture)})
		}
	}
	return a
}

// placedFinding is a finding with its place on the timeline.
type placedFinding struct {
	findingView
	Target target
}

func (v runView) findingSection(id, title string, findings []findingView) section {
	var all []placedFinding
	for _, f := range findings {
		all = append(all, placedFinding{f, v.findingTarget(f.first)})
	}
	open := min(len(all), openFindings)
	if len(all) > open && all[0].first.Kind == report.Starved { // A busy machine must not hide the program's own faults.
		open++
	}
	return section{table: table{ID: id, Title: title}, Findings: all[:open], MoreFindings: all[open:]}
}

// markExtraColumns leaves a table few enough columns to read at a glance.
func (t table) markExtraColumns() {
	if len(t.Rows) == 0 {
		return
	}
	shown := len(t.Rows[0])
	for _, heading := range dispensableColumns {
		column := slices.IndexFunc(t.Rows[0], func(c cell) bool { return c.Heading == heading })
		if shown <= pageColumns || column < 1 {
			continue
		}
		shown--
		for _, row := range t.Rows {
			row[column].Extra = true
		}
	}
}

// piece is a part of a sentence: code, a value with its unit, or plain words.
type piece struct {
	Text        string
	Code, Value bool
}

var codeOrValue = regexp.MustCompile("`[^`]*`|" + `\b[0-9][0-9.,]* (?:[nµm]?s|[kMGTP]?B(?:/s)?)\b`)

func pieces(text string) (all []piece) {
	done := 0
	for _, match := range codeOrValue.FindAllStringIndex(text, -1) {
		isCode := text[match[0]] == '`'
		all = append(all, piece{Text: text[done:match[0]]}, piece{strings.Trim(text[match[0]:match[1]], "`"), isCode, !isCode})
		done = match[1]
	}
	return append(all, piece{Text: text[done:]})
}

// IsProse says whether the cell holds a sentence.
func (c cell) IsProse() bool { return c.prose }

// writePage leaves out what has nothing to show.
func writePage(w io.Writer, command string, articles ...article) error {
	layout, err := template.New("page").Funcs(template.FuncMap{"pieces": pieces}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	for i := range articles {
		a := &articles[i]
		a.Subtitles = slices.DeleteFunc(a.Subtitles, func(text string) bool { return text == "" })
		a.Boxes = slices.DeleteFunc(a.Boxes, func(b box) bool { return len(b.Lines) == 0 })
		a.Questions = answered(a.Questions)
		for _, q := range a.Questions {
			for _, s := range q.Sections {
				s.markExtraColumns()
			}
		}
	}
	return layout.Execute(w, map[string]any{
		"Command": command, "Articles": articles, "Style": template.CSS(pageStyle),
		"Library": template.JS(chartLibrary), "Script": template.JS(chartsScript + paintScript + timelineScript + flameScript + pageScript),
	})
}
