package report_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/report/compare"
	"github.com/omptel/omptel/report/saved"
	timelines "github.com/omptel/omptel/report/timeline"
	"github.com/omptel/omptel/report/view"
	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

const hostileName = `</script><b>"'&lt;<!--`

// browser is shared by all tests, one after the other, because it is slow to start.
var browser context.Context

var stopBrowser = func() {}

func TestMain(m *testing.M) {
	defer func() { stopBrowser() }()
	m.Run()
}

func startBrowser(t *testing.T) {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testkit.Need(t, "chromium-headless-shell")), chromedp.DisableGPU, chromedp.WSURLReadTimeout(testkit.Patience),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	browser, _ = chromedp.NewContext(allocator)
	stopBrowser = stop
	must(t, chromedp.Do(browser))
}

// newTab leaves nothing behind for the next test, such as the theme that a page has stored.
func newTab(t *testing.T) context.Context {
	if browser == nil {
		startBrowser(t)
	}
	ctx, cancel := context.WithTimeout(browser, 2*testkit.Patience)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	t.Cleanup(func() { _, _ = chromedp.Run(ctx, chromedp.Evaluate[int]("localStorage.clear(), 0")) })
	return ctx
}

// tab is a browser's tab in which any error, and any request but for a page, fails the test.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func openTab(t *testing.T) tab {
	t.Helper()
	b := tab{t, newTab(t)}
	var mutex sync.Mutex
	var trouble []string
	must(t, chromedp.Listen(b.ctx, func(event any) {
		mutex.Lock()
		defer mutex.Unlock()
		switch e := event.(type) {
		case *runtime.EventExceptionThrown:
			trouble = append(trouble, (&chromedp.ExceptionError{ExceptionDetails: e.ExceptionDetails}).Error())
		case *log.EventEntryAdded:
			if e.Entry.Level == "error" {
				trouble = append(trouble, e.Entry.Text)
			}
		case *network.EventRequestWillBeSent:
			if !strings.HasSuffix(e.Request.URL, "/page.html") {
				trouble = append(trouble, "a request for "+e.Request.URL)
			}
		}
	}))
	t.Cleanup(func() {
		mutex.Lock()
		defer mutex.Unlock()
		expect.Equal(t, "errors and requests", trouble, nil)
	})
	return b
}

func evaluate[T any](b tab, expression string) T {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression))
	must(b.t, err)
	return result
}

func (b tab) texts(selector string) []string {
	b.t.Helper()
	return evaluate[[]string](b, `[...document.querySelectorAll("`+selector+`")].map(e => e.textContent)`)
}

func (b tab) click(selector string) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, chromedp.Click(chromedp.CSS(selector))))
}

func (b tab) emulate(media, theme string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Media: media, Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: theme}},
	})
	must(b.t, err)
}

// show opens a page at three widths, the widest last, and requires that all of it can be seen. With
// OMPTEL_TEST_SCREENSHOTS it saves pictures in that folder.
func (b tab) show(name string, page []byte) {
	b.t.Helper()
	address := "file://" + saveAs(b.t, "page.html", page)
	for _, width := range []int64{360, 1280, 1920} {
		_, err := chromedp.Call(b.ctx, emulation.SetDeviceMetricsOverride, emulation.SetDeviceMetricsOverrideParams{Width: width, Height: 900, DeviceScaleFactor: 1})
		must(b.t, err)
		must(b.t, chromedp.Do(b.ctx, chromedp.Navigate(address)))
		where := fmt.Sprintf("%s at %d px: ", name, width)
		expect.Equal(b.t, where+"elements made by names", b.texts("b"), []string{})
		expect.Equal(b.t, where+"what is cut off", evaluate[[]string](b, `[...document.querySelectorAll("html, section, .scroll, .legend, .plot")]
			.filter(e => e.scrollWidth > e.clientWidth + 1).map(e => e.outerHTML.slice(0, 200))`), []string{})
		expect.Equal(b.t, where+"values that broke from their units", evaluate[[]string](b, `[...document.querySelectorAll(".value, td.number:not(.pair)")].filter(e => {
			const range = document.createRange();
			range.selectNodeContents(e.firstChild);
			return range.getClientRects().length > 1;
		}).map(e => e.textContent)`), []string{})
		if width > 1000 {
			expect.Equal(b.t, where+"tables that became cards", b.texts(".cards th:first-child"), []string{})
		}
		expect.Equal(b.t, where+"charts that are blank, or whose labels are cut off", evaluate[[]string](b, `Object.values(Chart.instances).filter(c => {
			const a = c.chartArea, pixels = c.ctx.getImageData(a.left, a.top, a.width, a.height).data;
			let coloured = 0;
			for (let i = 0; i < pixels.length && coloured < 100; i += 4) coloured += pixels[i + 3] == 255 && Math.abs(pixels[i] - pixels[i + 2]) > 12;
			c.ctx.font = Chart.helpers.toFont(Chart.defaults.font).string;
			return coloured < 100 || c.scales.y.ticks.flatMap(tick => tick.label).some(line => c.ctx.measureText(line).width > a.left || /^MPI_\w*…/.test(line));
		}).map(c => c.canvas.closest("section").className)`), []string{})
		if folder := os.Getenv("OMPTEL_TEST_SCREENSHOTS"); folder != "" {
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			must(b.t, err)
			must(b.t, os.WriteFile(filepath.Join(folder, fmt.Sprintf("%s-%d.png", name, width)), picture, 0o600))
		}
	}
}

func pageOf(t *testing.T, traces ...*trace) []byte {
	t.Helper()
	builder, rows := report.NewBuilder(), timelines.NewBuilder()
	_, err := read(save(t, traces...), func(span *saved.Span) { builder.Add(span); rows.Add(span) })
	must(t, err)
	var page bytes.Buffer
	must(t, view.HTML(&page, builder.Report(), rows.Pictures(builder.ClockOffsets())))
	return page.Bytes()
}

// hostileRanks has markup for every name that a user can choose. Their first kernel takes the given time.
func hostileRanks(kernel time.Duration) []*trace {
	ranks := []*trace{newTrace(hostileName, 0), newTrace(hostileName, 1)}
	for _, tr := range ranks {
		tr.with(attributes{"service.name": hostileName, "host.name": hostileName})
		tr.next(hostileName, kernel, attributes{"omp.operation": "submit", "code.file.path": strings.Repeat("long", 20) + "<b>.c", "code.function.name": hostileName})
		tr.mapLoop(30, 7, hostileName, 2000)
		tr.mapLoop(2, 8, "large", 5_000_000)
		tr.mapLoop(1, 9, "middle", 900_000)
		for at := range 40 {
			tr.launch(100+at, µs)
		}
		tr.next(hostileName, ms, attributes{"omptel.role": "application"})
		tr.mpi("MPI_Finalize", µs)
		tr.now += ms
	}
	return ranks
}

func TestPageInABrowser(t *testing.T) {
	b := openTab(t)
	b.emulate("", "dark")
	ranks := hostileRanks(ms)
	b.show("partial", pageOf(t, ranks[0].end(), ranks[1].end(attributes{"omptel.untraced": []any{"offload"}})))
	expect.Equal(t, "names", b.texts("h1, .findings h4 code:first-of-type, .application td:first-child"), []string{hostileName, hostileName, hostileName})
	expect.Equal(t, "the first section", b.texts("section:first-of-type.partial code"), []string{"omptel run", "omptel doctor"})
	expect.Equal(t, "the order", evaluate[[]string](b, `[...document.querySelectorAll("section")].slice(1, 5).map(e => e.className)`),
		[]string{"answer", "findings", "timeline", "time"})
	expect.Contains(t, strings.Join(b.texts(".time td:first-child"), ", "), "Host code, Unknown")
	expect.Contains(t, b.texts(".lines figcaption")[0], "the 12 lines with the most time, of 45")
	expect.Equal(t, "chart labels", evaluate[[]string](b, `Chart.getChart(document.querySelector(".variables canvas")).data.labels`),
		[]string{hostileName, "large", "middle"})

	const sortBy, variables = `[...document.querySelectorAll("%s th")].find(e => e.textContent == %q).click(), 0`, ".variables td:first-child"
	evaluate[int](b, fmt.Sprintf(sortBy, ".variables", "To device"))
	expect.Equal(t, "sorted by bytes, not by their text", b.texts(variables), []string{"large", "middle", hostileName})
	evaluate[int](b, fmt.Sprintf(sortBy, ".variables", "To device"))
	expect.Equal(t, "sorted the other way", b.texts(variables), []string{hostileName, "middle", "large"})
	const scrolled = `document.querySelector(".lines .scroll").scrollTop`
	expect.Equal(t, "scrolled", evaluate[int](b, scrolled+" = 200, "+scrolled), 200)
	evaluate[int](b, fmt.Sprintf(sortBy, ".lines", "Calls"))
	expect.Equal(t, "scrolled after sorting", evaluate[int](b, scrolled), 0)

	const background = `getComputedStyle(document.body).backgroundColor`
	expect.Equal(t, "the system's dark theme", evaluate[string](b, background), "rgb(17, 21, 28)")
	expect.Equal(t, "the theme on paper", evaluate[string](b, `dispatchEvent(new Event("beforeprint")), root.dataset.theme`), "light")
	evaluate[bool](b, `dispatchEvent(new Event("afterprint"))`)
	b.click("#theme")
	expect.Equal(t, "the light theme", evaluate[string](b, background), "rgb(246, 247, 249)")
	b.emulate("print", "light")
	expect.Equal(t, "printed rows", evaluate[int](b, `[...document.querySelectorAll(".lines tbody tr")].filter(e => e.checkVisibility()).length`), 30)
	expect.Contains(t, evaluate[string](b, `document.querySelector(".lines").innerText`), "The first 30 of 45 rows.")
	b.emulate("", "light")

	ranks = hostileRanks(ms)
	ranks[1].at("app", 0, ranks[1].now, attributes{"omptel.role": "process", "omptel.exit.signal": "SIGSEGV"}).Status().SetCode(ptrace.StatusCodeError)
	b.show("crashed", pageOf(t, ranks[0].end(), ranks[1]))
	expect.Contains(t, strings.Join(b.texts("section:first-of-type.alarm"), ""), "ank 1", "SIGSEGV")
	expect.Contains(t, b.texts(".timeline .legend")[0], "Failed")

	var page bytes.Buffer
	before, after := hostileRanks(ms), hostileRanks(3*ms)
	must(t, view.ComparisonHTML(&page, compare.Runs(&reportOf(t, before[0].end(), before[1].end()).Runs[0], &reportOf(t, after[0].end(), after[1].end()).Runs[0])))
	b.show("comparison", page.Bytes())
	expect.Contains(t, b.texts(".answer")[0], "slower by 2.00 ms", "<b>.c", hostileName)
}

func TestTimelineOfAHundredRanksZooms(t *testing.T) { testZooming(t, 100) }

func TestMatrixTimelineOfAThousandRanksZooms(t *testing.T) { testZooming(t, 1000) }

func testZooming(t *testing.T, ranks int64) {
	slow := int(ranks * 7 / 10)
	var traces []*trace
	for rank := range ranks {
		tr := newTrace("run", rank)
		work := 4 * ms
		if rank == int64(slow) {
			work = 9 * ms
		}
		for range 5 {
			tr.launch(7, work)
			tr.mpi("MPI_Allreduce", 10*ms-work, line(8))
		}
		tr.at("traffic", 0, 0, attributes{"omptel.role": "traffic", "mpi.sent.by_peer": []any{fmt.Sprintf("%d:5:4000", (rank+1)%ranks)}})
		traces = append(traces, tr.end())
	}
	b := openTab(t)
	b.show(fmt.Sprint(ranks, "-ranks"), pageOf(t, traces...))
	expect.Equal(t, "who talks to whom", len(b.texts(".messages canvas")), 1)

	b.mouse("mousePressed", "left", 10*ms, slow-10)
	b.mouse("mouseReleased", "left", 20*ms, slow+10)
	for rank, want := range map[int]string{slow: "kernel main at app.c:7: 9 ms\nKernels 100%", slow + 1: "MPI_Allreduce at app.c:8: 6 ms\nMPI 100%"} {
		b.mouse("mouseMoved", "none", 16*ms, rank)
		expect.Contains(t, b.texts(".timeline .tip")[0], fmt.Sprintf("rank %d at", rank), want)
	}
	const milliseconds = `Math.round((` + timelineChart + `.scales.x.max - ` + timelineChart + `.scales.x.min) / 1e6)`
	expect.Equal(t, "after a drag", evaluate[int](b, milliseconds), 10)
	b.click(`.zoom [title="Zoom out"]`)
	expect.Equal(t, "after zooming out", evaluate[int](b, milliseconds), 30)
	b.click(`.zoom [title="Show all"]`)
	expect.Equal(t, "all", evaluate[int](b, milliseconds), 50)
}
