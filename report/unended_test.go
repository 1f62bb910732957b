package report_test

import (
	"testing"
	"time"

	"github.com/omptel/omptel/report"
	"github.com/omptel/omptel/report/saved"
	"github.com/omptel/omptel/testkit/expect"
)

func TestAHeartbeatVouchesForTheTimeBeforeIt(t *testing.T) {
	for sent, unknown := range map[int]time.Duration{3: 0, 4: 8 * ms} {
		tr := single().with(format2)
		tr.launch(3, ms)
		tr.now += 8 * ms
		last := tr.launch(3, ms)
		tr.at("heartbeat", time.Second, time.Second, attributes{
			"omptel.role": "heartbeat", "omptel.heartbeat.spans": sent, "omptel.heartbeat.last_event": int64(last.EndTimestamp()),
		})
		expect.Equal(t, "unknown time", reportOf(t, tr).Runs[0].UnknownTime, report.Duration(unknown))
		expect.Contains(t, wordsOf(t, tr), "The run has taken 10.0 ms so far.")
	}
}

func TestARunningJobsStepsAreCountedFromItsSums(t *testing.T) {
	tr := single().with(format2)
	tr.next("profile", 0, attributes{
		"omptel.role": "profile", "omptel.profile": profileOfSteps(t, 10),
	})
	tr.next("step (folded)", 30*ms, attributes{"omptel.role": "step", "omptel.folded.count": 30})
	tr.next("step", ms, attributes{"omptel.role": "step", "omptel.step": 900}) // the sums of those before it are yet to come
	expect.Contains(t, wordsOf(t, tr), "Its 31 steps so far usually take")
	tr.next("heartbeat", 0, attributes{"omptel.role": "heartbeat", "omptel.heartbeat.spans": 4, "omptel.heartbeat.steps": 47})
	expect.Contains(t, wordsOf(t, tr), "Its 47 steps so far usually take", "less up to date than the totals")
}

func TestARunningJobsFirstStepsCountThoughTheyHaveNoSpans(t *testing.T) {
	tr := single().with(format2)
	for step := 400; step <= 402; step++ {
		tr.next("step", ms, attributes{"omptel.role": "step", "omptel.step": step})
	}
	tr.next("heartbeat", 0, attributes{"omptel.role": "heartbeat", "omptel.heartbeat.spans": 4, "omptel.heartbeat.steps": 403})
	expect.Contains(t, wordsOf(t, tr), "Its 402 steps so far usually take")
}

func profileOfSteps(t *testing.T, steps int) string {
	p := profiled(single())
	for range steps {
		p.step()
		p.kernel(3, ms)
	}
	var text string
	_, err := read(save(t, p.finish()), func(span *saved.Span) { text += span.Text("omptel.profile") })
	must(t, err)
	return text
}
