package reliability_test

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/omptel/omptel/testkit"
)

// Each seed kills the program at a random moment. Odd ones also stop the collector at another,
// and start it again before or after the kill. OMPTEL_TEST_SEEDS sets the number of seeds.
func TestRandomKillsAndRestartsLoseNoFinishedRegion(t *testing.T) {
	t.Parallel()
	seeds, err := strconv.Atoi(cmp.Or(os.Getenv("OMPTEL_TEST_SEEDS"), "10"))
	testkit.Must(t, err)
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			pause := func() { time.Sleep(time.Duration(random.Int64N(int64(200 * time.Millisecond)))) }
			collector := startCollector(t)
			p := startPuppet(t, byVariable(t, puppetProgram(t)).To(collector).Env("OTEL_BSP_SCHEDULE_DELAY=20"))
			p.tell("forever", []int{0, 20, 1000}[random.IntN(3)])
			p.WaitForOutput("running")
			sidecar := sidecarOf(t, p.PID)

			signal := []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGSEGV}[random.IntN(3)]
			events := []func(){func() { p.Signal(signal) }}
			if seed%2 == 1 {
				events = slices.Insert([]func(){collector.Stop, func() { testkit.Must(t, collector.Start()) }}, random.IntN(3), events[0])
			}
			for _, event := range events {
				pause()
				event()
			}
			p.Wait()
			sidecar.waitUntilGone()
			if spooled, _ := os.ReadDir(filepath.Join(p.Dir, "omptel-spool")); len(spooled) > 0 {
				testkit.Command(t, testkit.Omptel(t), "send", "omptel-spool").In(p.Dir).To(collector).MustRun()
			}

			counter, err := os.ReadFile(filepath.Join(p.Dir, "finished"))
			testkit.Must(t, err)
			want := int64(binary.NativeEndian.Uint64(counter))
			received := collector.Spans().Unique() // a reply that is cut off makes a batch come again
			testkit.CheckRules(t, received, testkit.Rules{})
			// The kill may fall between a region's end and its counting.
			totals := finished(received).Totals()
			for _, operation := range []string{"target", "alloc", "transfer_to_device", "submit", "transfer_from_device", "delete"} {
				if got := totals[operation].Count; got != want && got != want+1 {
					t.Errorf("%d regions finished, and %d of %s arrived\n%s", want, got, operation, p.Stderr())
				}
			}
		})
	}
}
