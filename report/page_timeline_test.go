package report_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/omptel/omptel/report/compare"
	"github.com/omptel/omptel/report/view"
	"github.com/omptel/omptel/testkit/expect"
)

const (
	timelineChart = `Chart.getChart(document.querySelector(".timeline canvas"))`
	// shownMilliseconds gives the first and the last time on the timeline.
	shownMilliseconds = `(x => [x.min, x.max].map(t => Math.round(t / 1e6)))(` + timelineChart + `.scales.x)`
)

// press returns what a screen reader is told after the keys.
func (b tab) press(keys ...string) string {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, chromedp.KeyEvent(strings.Join(keys, ""))))
	return b.announced()
}

func (b tab) announced() string {
	b.t.Helper()
	return strings.ReplaceAll(b.texts(".timeline [role=status]")[0], "\u00a0", " ")
}

func (b tab) mouse(kind input.DispatchMouseEventType, button input.MouseButton, at time.Duration, row int) {
	b.t.Helper()
	point := evaluate[[]float64](b, fmt.Sprintf(`(c => (c.canvas.scrollIntoView(), r => [r.x + c.scales.x.getPixelForValue(%d), r.y + c.scales.y.getPixelForValue(%d)])
		(c.canvas.getBoundingClientRect()))(%s)`, at, row, timelineChart))
	_, err := chromedp.Call(b.ctx, input.DispatchMouseEvent, input.DispatchMouseEventParams{Type: kind, Button: button, X: point[0], Y: point[1], ClickCount: 1})
	must(b.t, err)
}

// inkAt gives the colour of the timeline's first row at some time, above the spans' names.
func (b tab) inkAt(at time.Duration) string {
	b.t.Helper()
	return evaluate[string](b, fmt.Sprintf(`(c => c.ctx.getImageData(c.scales.x.getPixelForValue(%d), c.chartArea.top + 4, 1, 1).data.slice(0, 3).join())(%s)`, at, timelineChart))
}

// ranksWithASlowStep make steps of 10 ms. In step 6, one rank's kernel takes 100 ms more.
func ranksWithASlowStep(ranks, slow int64) (traces []*trace) {
	for rank := range ranks {
		tr := profiled(newTrace("run", rank))
		for step := 1; step <= 12; step++ {
			kernel, call := 7*ms, 3*ms
			if step == 6 && rank == slow {
				kernel += 100 * ms
			} else if step == 6 {
				call += 100 * ms
			}
			tr.step()
			tr.kernel(7, kernel)
			tr.call("MPI_Allreduce", 8, call)
		}
		tr.at("traffic", 0, 0, attributes{"omptel.role": "traffic", "mpi.sent.by_peer": []any{fmt.Sprintf("%d:12:4000", (rank+1)%ranks)}})
		traces = append(traces, tr.finish())
	}
	return traces
}

func TestTheTimelineOf64RanksIsReadByKeyboard(t *testing.T) {
	b := openTab(t)
	b.show("ranks", pageOf(t, ranksWithASlowStep(64, 40)...))
	expect.Equal(t, "questions", b.texts(".question")[:4], []string{"What is wrong?", "Where does the time go?", "How do the ranks differ?", "What data is moved?"})
	const headings = `[...document.querySelectorAll(".lines th")].filter(e => e.checkVisibility()).map(e => e.textContent).join()`
	expect.Equal(t, "columns", evaluate[string](b, headings), "Line,Function,What,Mean,Largest,Largest on,Share,Calls,Kernels")
	b.click(".lines .columns")
	expect.Contains(t, evaluate[string](b, headings), "Sum")

	evaluate[int](b, `document.querySelector(".zoom button:last-child").focus(), 0`)
	expect.Equal(t, "the first span", b.press(kb.Tab, kb.ArrowRight), "rank 0, step 1: 10 ms, from 0.")
	expect.Equal(t, "a kernel", b.press(kb.ArrowRight, kb.ArrowRight), "rank 0, step 1, kernel main at app.c:7: 7 ms, from 0.")
	expect.Equal(t, "the next rank's call", b.press(kb.ArrowRight, kb.ArrowDown), "rank 1, step 1, MPI_Allreduce at app.c:8: 3 ms, from 7 ms.")
	expect.Equal(t, "the next step", b.press(kb.PageDown), "rank 1, step 2: 10 ms, from 10 ms.")
	b.press(kb.Enter)
	expect.Equal(t, "zoomed to it", evaluate[[]int](b, shownMilliseconds), []int{0, 30})

	b.click(".steps td .show")
	expect.Equal(t, "from the slow step", []any{b.announced(), evaluate[[]int](b, shownMilliseconds)}, []any{"rank 40, step 6: 110 ms, from 50 ms.", []int{34, 177}})
	expect.Equal(t, "its cause", b.press(kb.ArrowRight, kb.ArrowRight), "rank 40, step 6, kernel main at app.c:7: 107 ms, from 50 ms.")

	b.click("#theme")
	expect.Equal(t, "the zoom in the other theme", evaluate[[]int](b, shownMilliseconds), []int{34, 177})
	must(t, chromedp.Do(b.ctx, chromedp.Reload()))
	expect.Equal(t, "the theme after a reload", evaluate[string](b, "root.dataset.theme"), "dark")
}

func TestTheTimelineOfARunWithDeviceTime(t *testing.T) {
	tr := single()
	onDevice := func(name, operation string, length time.Duration, set attributes) {
		tr.next(name, length, line(9), set, attributes{"omp.operation": operation, "omp.device.num": 0})
	}
	symbol := attributes{"omp.kernel.name": "__omp_offloading_fd01_2a__Z4eachIZ5relaxvE3$_1EvT__l9"}
	onDevice("copy to device u", "device_copy", 10*ms, attributes{"omp.variable": "u", "omp.copy.direction": "to_device", "omp.bytes": 8e6})
	onDevice("submit", "submit", µs, symbol)
	onDevice("kernel app.c:9", "kernel", 20*ms, symbol)
	onDevice("copy from device u", "device_copy", 10*ms, attributes{"omp.variable": "u", "omp.copy.direction": "from_device", "omp.bytes": 2e6})
	tr.mapLoop(30, 12, "halo", 2000)

	b := openTab(t)
	b.show("device", pageOf(t, tr.end()))
	const orange, blue, vermilion = "230,159,0", "0,114,178", "213,94,0"
	expect.Equal(t, "colours", []string{b.inkAt(5 * ms), b.inkAt(20 * ms), b.inkAt(35 * ms)}, []string{orange, blue, vermilion})
	expect.Contains(t, evaluate[string](b, `(c => {
		const drawn = [];
		c.ctx.fillText = (text) => drawn.push(text);
		c.update();
		delete c.ctx.fillText;
		return drawn.join("; ");
	})(`+timelineChart+`)`), "kernel each<relax()::lambda 2> at app.c:9", "copy from device u at app.c:9")

	b.mouse("mouseMoved", "none", 35*ms, 0)
	expect.Contains(t, b.texts(".timeline .tip")[0], "copy from device u at app.c:9: 10 ms, 2 MB")
	evaluate[int](b, `document.querySelector('.zoom [title="Zoom in"]').click(), 0`)
	expect.Contains(t, b.texts(".timeline .tip")[0], "kernel each<relax()::lambda 2> at app.c:9: 20 ms")

	b.click(".variables td .show")
	expect.Contains(t, b.announced(), "copy to device u at app.c:9: 10 ms, 8 MB", "the longest of 2 highlighted spans")
	expect.Equal(t, "the variable's copies stand out", []bool{b.inkAt(5*ms) == orange, b.inkAt(20*ms) == blue}, []bool{true, false})
	expect.Contains(t, b.press(kb.ArrowRight), "copy from device u")
	expect.Contains(t, b.press(kb.Escape, kb.ArrowRight, kb.ArrowRight), "launch of kernel each<")

	b.click(".findings .show")
	expect.Contains(t, b.announced(), "target at app.c:12", "of 180 highlighted spans")
}

func TestPageOfTwoMPIRunsCompared(t *testing.T) {
	run := func(ranks int64, kernel time.Duration, messages int) []*trace {
		traces := steppedRun(ranks, 20, kernel)
		for _, tr := range traces {
			for range messages {
				tr.mpi("MPI_Send", µs, line(9), attributes{"mpi.peer": 0, "mpi.bytes": 57e5})
			}
			tr.with(attributes{"omptel.run.id": fmt.Sprint("on", ranks)})
		}
		return traces
	}
	var page bytes.Buffer
	must(t, view.ComparisonHTML(&page, compare.Runs(&reportOf(t, run(2, 18*ms, 10)...).Runs[0], &reportOf(t, run(8, 5500*µs, 20)...).Runs[0])))
	b := openTab(t)
	b.show("scaling", page.Bytes())
	expect.Equal(t, "totals", b.texts(".totals tbody tr:nth-last-child(2) td"), []string{"Messages sent", "20", "160", "+700.0%", "app.c:9"})
	expect.Contains(t, b.texts(".answer")[0], "parallel efficiency of 50.0%")
}
