package report_test

import (
	"bytes"
	"context"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/omptel/omptel/internal/expect"
	"github.com/omptel/omptel/internal/testkit"
	"github.com/omptel/omptel/report/view"
)

const hostileName = `</script><b>`

func startBrowser(t *testing.T) context.Context {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testkit.Need(t, "chromium")), chromedp.DisableGPU, chromedp.WSURLReadTimeout(testkit.Patience),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, cancel := context.WithTimeout(context.Background(), 2*testkit.Patience)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	return ctx
}

func evaluate[T any](ctx context.Context, t *testing.T, expression string) T {
	t.Helper()
	result, err := chromedp.Run(ctx, chromedp.Evaluate[T](expression))
	must(t, err)
	return result
}

func TestPageInABrowser(t *testing.T) {
	ranks := []*trace{newTrace(hostileName, 0), newTrace(hostileName, 1)}
	for _, tr := range ranks {
		tr.ResourceSpans().At(0).Resource().Attributes().PutStr("service.name", hostileName)
		tr.mapLoop(30, 7, hostileName, 2000)
		tr.mapLoop(2, 8, "large", 5_000_000)
		tr.mapLoop(1, 9, "middle", 900_000)
		tr.next(hostileName, ms, attributes{"omptel.role": "application"})
		tr.mpi("MPI_Finalize", µs)
		tr.now += ms
	}
	ranks[0].end()
	ranks[1].end(attributes{"omptel.untraced": []any{"offload"}})
	var page bytes.Buffer
	must(t, view.HTML(&page, reportOf(t, ranks...)))
	address := "file://" + saveAs(t, "report.html", page.Bytes())

	ctx := startBrowser(t)
	var mutex sync.Mutex
	var trouble []string
	must(t, chromedp.Listen(ctx, func(event any) {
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
			if e.Request.URL != address {
				trouble = append(trouble, "a request for "+e.Request.URL)
			}
		}
	}))
	_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}},
	})
	must(t, err)
	must(t, chromedp.Do(ctx, chromedp.Navigate(address)))
	texts := func(selector string) []string {
		return evaluate[[]string](ctx, t, `[...document.querySelectorAll("`+selector+`")].map(e => e.textContent)`)
	}
	click := func(selector string) { must(t, chromedp.Do(ctx, chromedp.Click(chromedp.CSS(selector)))) }

	expect.Equal(t, "elements made by names", texts("b"), []string{})
	expect.Equal(t, "names", texts("h1, .findings h3 code:first-of-type, .application td:first-child"), []string{hostileName, hostileName, hostileName})
	expect.Equal(t, "the first section", texts("section:first-of-type.partial code"), []string{"omptel run", "omptel doctor"})
	expect.Contains(t, strings.Join(texts(".time td:first-child"), ", "), "Host code, Unknown")
	expect.Equal(t, "chart labels", evaluate[[]string](ctx, t, `Chart.getChart(document.querySelector(".variables canvas")).data.labels`),
		[]string{hostileName, "large", "middle"})
	expect.Equal(t, "charts that show bars", evaluate[[]bool](ctx, t, `[...document.querySelectorAll("canvas")].map(c =>
		c.getContext("2d").getImageData(c.width / 2, 0, 1, c.height).data.filter((v, i) => i % 4 == 3 && v == 255).length > 10)`),
		[]bool{true, true, true, true})

	const toDevice, variables = ".variables th:nth-child(5) button", ".variables td:first-child"
	click(toDevice)
	expect.Equal(t, "sorted by bytes, not by their text", texts(variables), []string{"large", "middle", hostileName})
	click(toDevice)
	expect.Equal(t, "sorted the other way", texts(variables), []string{hostileName, "middle", "large"})

	const background = `getComputedStyle(document.body).backgroundColor`
	expect.Equal(t, "the system's dark theme", evaluate[string](ctx, t, background), "rgb(17, 21, 28)")
	click("#theme")
	expect.Equal(t, "the light theme", evaluate[string](ctx, t, background), "rgb(246, 247, 249)")

	mutex.Lock()
	defer mutex.Unlock()
	expect.Equal(t, "errors and requests", trouble, nil)
}
