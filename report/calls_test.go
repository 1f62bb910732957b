package report_test

import (
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/omptel/omptel/testkit/expect"
)

func calledBy(lines ...string) attributes {
	return attributes{"code.stacktrace": strings.Join(lines, "\n")}
}

// wrapped has one MPI line that works for heavy and for light, which takes 100 ms.
func wrapped(heavy time.Duration, light string) *trace {
	tr := single().with(format2)
	call := attributes{"mpi.operation": "MPI_Allreduce", "code.file.path": "/src/comm.c", "code.line.number": 5, "code.function.name": "total"}
	tr.next("MPI_Allreduce", heavy, call, calledBy("sum at /src/comm.c:9", "heavy at /src/app.c:20", "main at /src/app.c:40"))
	tr.next("MPI_Allreduce", 100*ms, call, calledBy("sum at /src/comm.c:9", light+" at /src/app.c:30", "main at /src/app.c:41"))
	return tr.end()
}

func TestTheFirstSentenceNamesWhereAWrappersPathsPart(t *testing.T) {
	text := wordsOf(t, wrapped(300*ms, "light"))
	for _, want := range []string{"in `total`, with 75.0% of that called from `heavy` at app.c:20", "heavy app.c:20 - 300 ms 75.0%"} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in: %s", want, text)
		}
	}
}

func TestWhatAParallelRegionCallsIsPartOfItsTime(t *testing.T) {
	tr := single().with(format2)
	tr.at("parallel", 0, 10*ms, line(7), attributes{"omp.operation": "parallel", "omp.threads": 2})
	tr.next("MPI_Send", 4*ms, line(9), attributes{"mpi.operation": "MPI_Send"}, calledBy("main at app.c:7"))
	roots := reportOf(t, tr.end()).Runs[0].CallTree
	expect.Equal(t, "roots", len(roots), 1)
	expect.Equal(t, "the whole, and its own part", []time.Duration{time.Duration(roots[0].Time), time.Duration(roots[0].Own.Time)}, []time.Duration{10 * ms, 6 * ms})
}

func TestAComparisonNamesTheCallerThatLostTime(t *testing.T) {
	_, text := comparisonOf(t, []*trace{wrapped(300*ms, "light")}, []*trace{wrapped(900*ms, "light")})
	if !strings.Contains(words(text), "By caller, it lost most under `main → heavy → sum → total`.") {
		t.Error(text)
	}
}

func TestTheFlameGraphZoomsAndFollowsTheKeyboard(t *testing.T) {
	b := openTab(t)
	b.show("flame", pageOf(t, wrapped(300*ms, hostileName)))
	press := func(keys ...string) string {
		must(t, chromedp.Do(b.ctx, chromedp.KeyEvent(strings.Join(keys, ""))))
		return b.texts(".flame [role=status]")[0]
	}
	shareOfFocus := func() int {
		return evaluate[int](b, `Math.round(100 * document.activeElement.offsetWidth / document.querySelector(".boxes").offsetWidth)`)
	}
	b.click(".flame button")
	expect.Equal(t, "a caller", press(kb.ArrowDown, kb.ArrowRight, kb.ArrowDown), hostileName+" app.c:30: 100 ms (25.0%), 1 call")
	expect.Equal(t, "its width", shareOfFocus(), 25)
	press(kb.Enter)
	expect.Equal(t, "its width when zoomed", shareOfFocus(), 100)
	expect.Equal(t, "boxes when zoomed", len(b.texts(".flame button")), 5)
	press(kb.Escape)
	expect.Equal(t, "all boxes", len(b.texts(".flame button")), 9)
}
