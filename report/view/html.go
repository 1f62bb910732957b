package view

import (
	_ "embed"
	"html/template"
	"io"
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
	//go:embed timeline.js
	timelineScript string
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
)

// article is a run or a comparison.
type article struct {
	Title     string
	Subtitles []string
	Boxes     []box
	Figures   []figure
	Sections  []section
}

// box is prose that comes before all else.
type box struct {
	Class, Heading string
	Lines          []string
}

type section struct {
	table
	Chart                  *chart
	Findings, MoreFindings []findingView
	Lines                  []string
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
	findings := findingSection("findings", "Findings", v.WordedFindings())
	if trivial := v.TrivialFindings(); trivial != "" {
		findings.Lines = []string{trivial}
	} else if len(v.Findings) == 0 && alarm == "" {
		findings.Lines = []string{v.NoFindings()}
	}
	a.Sections = []section{findings, {table: table{ID: "timeline", Title: "Timeline"}, Chart: timelineChart(picture)}}

	// The ranks go right under their timeline.
	tables, charts := v.tables(pageRows), v.charts()
	if at := slices.IndexFunc(tables, func(t table) bool { return t.ID == "ranks" }); at > 0 {
		tables = slices.Concat(tables[at:at+1], tables[:at], tables[at+1:])
	}
	for _, t := range tables {
		if t.ID == "steps" && charts[t.ID] != nil {
			t.Title = "Each step, and the slowest"
		}
		a.Sections = append(a.Sections, section{table: t, Chart: charts[t.ID]})
	}
	a.Sections = append(a.Sections, section{table: table{ID: "notes", Title: "Notes"}, Lines: v.OtherNotes()})
	return a
}

func findingSection(id, title string, all []findingView) section {
	open := min(len(all), openFindings)
	return section{table: table{ID: id, Title: title}, Findings: all[:open], MoreFindings: all[open:]}
}

// writePage leaves out what has nothing to show.
func writePage(w io.Writer, command string, articles ...article) error {
	layout, err := template.New("page").Funcs(template.FuncMap{
		// The odd pieces stood between backticks.
		"pieces": func(text string) []string { return strings.Split(text, "`") },
		"odd":    func(i int) bool { return i%2 == 1 },
	}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	for i := range articles {
		a := &articles[i]
		a.Subtitles = slices.DeleteFunc(a.Subtitles, func(text string) bool { return text == "" })
		a.Boxes = slices.DeleteFunc(a.Boxes, func(b box) bool { return len(b.Lines) == 0 })
		a.Sections = slices.DeleteFunc(a.Sections, func(s section) bool { return s.Chart == nil && len(s.Rows)+len(s.Findings)+len(s.Lines) == 0 })
	}
	return layout.Execute(w, map[string]any{
		"Command": command, "Articles": articles, "Style": template.CSS(pageStyle),
		"Library": template.JS(chartLibrary), "Script": template.JS(chartsScript + timelineScript + pageScript),
	})
}
