package exporter

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/omptel/omptel/config"
	"github.com/omptel/omptel/testkit"
	"github.com/omptel/omptel/testkit/expect"
)

// unpacked reads a file that must be whole gzip.
func unpacked(t *testing.T, path string) testkit.Spans {
	t.Helper()
	packed, err := os.ReadFile(path)
	testkit.Must(t, err)
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	testkit.Must(t, err)
	text, err := io.ReadAll(reader)
	testkit.Must(t, err)
	plain := filepath.Join(t.TempDir(), "t.jsonl")
	testkit.Must(t, os.WriteFile(plain, text, 0o600))
	return testkit.ReadFiles(t, plain)
}

func TestCompressedFileIsWholeAfterEachBatch(t *testing.T) {
	path := filepath.Join(t.TempDir(), "t.jsonl.gz")
	first := start(t, config.Config{File: path}).add(5000).written()
	requireEachOnce(t, unpacked(t, path), 5000)
	expect.Equal(t, "printed", first.finish(), "")

	second := start(t, config.Config{File: path})
	second.added = 5000
	expect.Equal(t, "printed", second.add(10).finish(), "")
	requireEachOnce(t, unpacked(t, path), 5010)
}

func TestCutCompressedFileIsLeftAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "t.jsonl.gz")
	start(t, config.Config{File: path}).add(100).finish()
	testkit.Must(t, os.Truncate(path, 300))

	r := start(t, config.Config{File: path}).add(10)
	expect.Contains(t, r.finish(), "was cut off")
	requireEachOnce(t, unpacked(t, r.FilePath()), 10)
	if info, err := os.Stat(path); err != nil || info.Size() != 300 || !strings.HasSuffix(r.FilePath(), ".jsonl.gz") {
		t.Errorf("wrote %s, and left %v (%v)", r.FilePath(), info, err)
	}
}

func TestWithoutASpool(t *testing.T) {
	receiver := testkit.StartReceiver(t, testkit.ReceiverOptions{})
	receiver.Stop()
	settings := config.Config{Collector: collectorAt(receiver, testkit.GRPC), NoSpool: true, Log: config.LogErrors}

	r := start(t, settings).add(10)
	expect.Equal(t, "printed", r.finish(),
		"10 spans were lost: not sent to "+receiver.Address(testkit.GRPC)+" (connection refused), and OMPTEL_SPOOL is off")
	expect.Equal(t, "lost", r.Lost(), 10)
	if _, err := os.Stat(r.options.SpoolDir); err == nil {
		t.Error("there is a spool folder")
	}

	settings.Log = config.LogOff
	expect.Equal(t, "printed", start(t, settings).add(10).finish(), "")

	// Memory still bridges an outage.
	r = start(t, settings).add(10)
	r.Flush()
	testkit.Eventually(t, "a failed upload", r.ledger.inUse.Load)
	testkit.Must(t, receiver.Start())
	r.finish()
	requireEachOnce(t, receiver.Spans(), 10)
}
