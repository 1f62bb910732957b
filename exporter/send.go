package exporter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"
	"golang.org/x/sys/unix"

	"github.com/omptel/omptel/awake"
	"github.com/omptel/omptel/config"
	"github.com/omptel/omptel/storage/tracefile"
)

const (
	// sendPatience is how long Send retries one request.
	sendPatience = 30 * time.Second
	// rejectedSuffix sets aside a spool file of which the collector rejected a part. OTLP forbids
	// sending that again, and does not say which spans they were.
	rejectedSuffix = ".rejected"
)

// SendTotals counts what Send has done so far. It may be read while Send runs.
type SendTotals struct {
	BytesRead atomic.Int64
	// Spans were accepted, and Rejected never will be.
	Spans, Rejected atomic.Int64
	// Files were sent whole, and Removed of them were spool files. Skipped were left alone.
	Files, Removed, Skipped atomic.Int64
	DamagedLines            atomic.Int64
}

type sender struct {
	client *client
	totals *SendTotals
	warn   func(line string)
	// stop ends the work on every file.
	stop context.CancelCauseFunc
	// answered says that there has been a collector, so that it is worth waiting for.
	answered, toldWaiting, toldWarning atomic.Bool
}

// Send sends trace and spool files, several at a time. It removes a spool file once all its spans
// are accepted, and never any other file. Trouble with one file goes to warn, which must be safe
// for concurrent use; the error says why Send stopped before the last file.
func Send(ctx context.Context, collector *config.Collector, files []string, totals *SendTotals, warn func(line string)) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	s := &sender{client: newClient(collector, false), totals: totals, warn: warn, stop: stop}
	defer s.client.close()

	var started atomic.Int64
	var workers sync.WaitGroup
	for range maxUploads {
		workers.Go(func() {
			for n := started.Add(1); n <= int64(len(files)) && ctx.Err() == nil; n = started.Add(1) {
				if err := s.sendPath(ctx, files[n-1]); err != nil && ctx.Err() == nil {
					warn(err.Error())
				}
			}
		})
	}
	workers.Wait()
	removeMarkers(files)
	return context.Cause(ctx)
}

func (s *sender) sendPath(ctx context.Context, path string) error {
	switch {
	case isSpoolFile(path):
		return s.sendSpool(ctx, path)
	case isSpoolFile(strings.TrimSuffix(path, rejectedSuffix)):
		return s.skip(path, "it was sent before, and the collector rejected some of its spans; rename it to send it again")
	}
	_, _, err := s.sendFile(ctx, path)
	return err
}

func (s *sender) skip(path, why string) error {
	s.totals.Skipped.Add(1)
	s.warn(path + " is skipped: " + why)
	return nil
}

func (s *sender) sendSpool(ctx context.Context, path string) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0) // NFS gives an exclusive lock only to a writer
	if errors.Is(err, fs.ErrNotExist) {
		return s.skip(path, "another omptel has sent it")
	}
	if err == nil {
		defer file.Close()
		err = unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	}
	if errors.Is(err, unix.EWOULDBLOCK) {
		return s.skip(path, "a running omptel is still using it")
	} else if err != nil {
		// Without the lock there is no telling whether it is still being written.
		_, _, sendErr := s.sendFile(ctx, path)
		if sendErr == nil {
			s.warn(fmt.Sprintf("%s is sent but not removed: it cannot be locked (%s)", path, reason(err)))
		}
		return sendErr
	}
	before, err := file.Stat()
	if err != nil {
		return err
	}
	if before.Size() == 0 && time.Since(before.ModTime()) < time.Minute {
		return s.skip(path, "it is new and empty") // its sidecar may be about to lock it
	}

	taken, rejected, err := s.sendFile(ctx, path)
	switch after, statErr := os.Stat(path); {
	case statErr != nil || after.Size() != before.Size():
		// Some cluster file systems keep locks to one node.
		s.warn(path + " is not removed: it changed while it was sent")
	case err != nil && slices.Contains(taken, true) && rejected == 0:
		dropLines(path, taken, s.warn)
	case err == nil && rejected > 0:
		err = os.Rename(path, path+rejectedSuffix)
	case err == nil:
		if err = os.Remove(path); err == nil {
			s.totals.Removed.Add(1)
		}
	}
	return err
}

// sendFile returns which documents the collector has taken.
func (s *sender) sendFile(ctx context.Context, path string) (taken []bool, rejected int, err error) {
	var refusal error
	var reported int64
	options := tracefile.Options{Warn: s.warn, SkipDamaged: true, Progress: func(read int64) {
		s.totals.BytesRead.Add(read - reported)
		reported = read
	}, OnDamage: func(int) { s.totals.DamagedLines.Add(1) }}
	err = tracefile.Read(path, options, func(traces ptrace.Traces) error {
		taken = append(taken, false)
		for request := range requests(traces) {
			result, err := s.deliver(ctx, request)
			if result.badRequest {
				refusal = fmt.Errorf("%s: %w", path, err)
				return nil // the next line may be sound
			} else if err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
			rejected += result.rejected
			s.count(path, request.SpanCount(), result)
		}
		taken[len(taken)-1] = true
		return nil
	})
	err = cmp.Or(err, refusal)
	if err == nil {
		s.totals.Files.Add(1)
	}
	return taken, rejected, err
}

func (s *sender) count(path string, spans int, result outcome) {
	endpoint := s.client.collector.Endpoint
	s.totals.Spans.Add(int64(max(spans-result.rejected, 0)))
	s.totals.Rejected.Add(int64(result.rejected))
	if result.rejected > 0 {
		s.warn(fmt.Sprintf("%s: %s rejected by %s (%s)", path, spansAre(int64(result.rejected)), endpoint, result.cause))
	} else if result.cause != "" && !s.toldWarning.Swap(true) {
		s.warn(endpoint + " warns: " + result.cause)
	}
}

// deliver retries one request until it is accepted, refused, or not worth waiting for.
func (s *sender) deliver(ctx context.Context, request ptrace.Traces) (outcome, error) {
	endpoint := s.client.collector.Endpoint
	giveUp := awake.Now().Add(sendPatience)
	for failures := 1; ctx.Err() == nil; failures++ {
		result := s.client.uploadTraces(ctx, request)
		if result.verdict != unreachable {
			s.answered.Store(true)
		}
		wait := max(backoff(failures), result.pause)
		switch {
		case result.verdict == accepted:
			return result, nil
		case result.verdict == refused:
			return result, fmt.Errorf("refused by %s (%s)", endpoint, result.cause)
		case !s.answered.Load() || giveUp.Sub(awake.Now()) < wait:
			s.stop(fmt.Errorf("cannot send to %s (%s)", endpoint, result.cause))
		case ctx.Err() == nil && !s.toldWaiting.Swap(true):
			s.warn(fmt.Sprintf("waiting for %s (%s)", endpoint, result.cause))
		}
		select {
		case <-ctx.Done():
		case <-time.After(wait):
		}
	}
	return outcome{}, context.Cause(ctx)
}

// removeMarkers clears away what firstToTell left beside the spool files.
func removeMarkers(files []string) {
	cleared := map[string]bool{}
	for _, path := range files {
		if dir := filepath.Dir(path); isSpoolFile(path) && !cleared[dir] {
			cleared[dir] = true
			markers, _ := fs.Glob(os.DirFS(dir), markerPrefix+"*") // the pattern is good
			for _, name := range markers {
				_ = os.Remove(filepath.Join(dir, name)) // empty and hidden, if it stays
			}
		}
	}
}
