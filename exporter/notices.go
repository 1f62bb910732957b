package exporter

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/omptel/omptel/config"
	"github.com/omptel/omptel/text/terminal"
)

// notices writes the lines for stderr. A kind of trouble is told once when it begins, if the
// program is still running, and once with its count at exit.
type notices struct {
	Options
	ledger *ledger
	began  time.Time
	// closing leaves new trouble to the summary.
	closing bool

	sendFault, fileFault, spoolFault, rejection string
	unspooled, rejected                         int64
	filePath                                    string
	toldSpooling, toldWarning, toldRestored     bool
}

func (n *notices) say(format string, args ...any) { n.Notify(fmt.Sprintf(format, args...)) }

func (n *notices) observe(result outcome) {
	switch {
	case result.verdict != accepted:
		// An upload that we cut short at exit must not hide why the others failed.
		if result.cause != noAnswer || n.sendFault == "" {
			n.sendFault = result.cause
		}
	case result.rejected > 0:
		n.rejection = result.cause
		n.rejected += int64(result.rejected)
		n.ledger.lostFromCollector.Add(int64(result.rejected))
	case result.cause != "" && !n.toldWarning && n.Speaks():
		n.toldWarning = true
		n.say("%s warns: %s", n.Collector.Endpoint, result.cause)
	}
}

func (n *notices) spooling() {
	if n.sendFault != "" && !n.toldSpooling && n.Speaks() && !n.closing {
		n.toldSpooling = true
		n.say("cannot send to %s (%s): keeping spans in %s", n.Collector.Endpoint, n.sendFault, n.SpoolDir)
	}
}

func (n *notices) fileFailed(path string, spans int, err error) {
	n.filePath = path
	n.ledger.lostFromFile.Add(int64(spans))
	n.writeFailed(&n.fileFault, path, err)
}

func (n *notices) spoolFailed(spans int, err error) {
	n.ledger.lostFromCollector.Add(int64(spans))
	n.unspooled += int64(spans)
	if !n.NoSpool {
		n.writeFailed(&n.spoolFault, n.SpoolDir, err)
	} else if n.unspooled == int64(spans) && !n.closing {
		n.say("spans are being lost: %s, and %v", n.notSent(), errSpoolOff)
	}
}

func (n *notices) writeFailed(fault *string, path string, err error) {
	if *fault == "" && !n.closing {
		n.say("cannot write to %s (%s): spans are being lost", path, reason(err))
	}
	*fault = reason(err)
}

func (n *notices) restored(path string) {
	if !n.toldRestored && n.Speaks() {
		n.toldRestored = true
		n.say("%s was removed during the run, and is written again with this run's spans", path)
	}
}

func (n *notices) diverted(wanted, path string, cause error) {
	switch {
	case n.Log != config.LogNotices:
	case errors.Is(cause, errUnsealed):
		n.say("%s %v, so this process writes to %s", wanted, cause, path)
	default:
		n.say("another process is writing to %s, so this one writes to %s", wanted, path)
	}
}

func (n *notices) closed(path string, err error) {
	if err != nil {
		n.say("%s may be incomplete: %s", path, reason(err))
	}
}

func (n *notices) notSent() string {
	switch {
	case n.Collector == nil:
		return "not sent"
	case n.closing:
		return fmt.Sprintf("not sent to %s (%s)", n.Collector.Endpoint, cmp.Or(n.sendFault, outOfTime))
	}
	return fmt.Sprintf("not sent to %s (%s)", n.Collector.Endpoint, cmp.Or(n.sendFault, "it is too slow"))
}

const outOfTime = "OMPTEL_EXIT_TIMEOUT ran out"

func (n *notices) summarize(s *spool) {
	notSent := n.notSent()
	command := "omptel send " + shellWord(s.dir)
	if endpoint := n.EndpointFlag; endpoint != "" {
		command += " --endpoint " + shellWord(endpoint)
	}
	var kept int64
	for _, g := range s.segments {
		kept += int64(g.spans)
	}
	if kept > 0 && n.Launch.Size <= 1 {
		n.say("%s %s but kept on disk; to send them, run: %s", spansAre(kept), notSent, command)
	} else if kept > 0 && s.firstToTell(n.Launch.RunID, n.began) {
		n.say("on this rank %s %s but kept on disk; to send the spans of all ranks that share the folder, run: %s",
			spansAre(kept), notSent, command)
	}
	if n.unspooled > 0 && n.NoSpool {
		n.say("%s lost: %s, and %v", spansAre(n.unspooled), notSent, errSpoolOff)
	} else if n.unspooled > 0 {
		n.say("%s lost: %s, and not kept in %s (%s)", spansAre(n.unspooled), notSent, s.dir, n.spoolFault)
	}
	if n.rejected > 0 {
		n.say("%s lost: rejected by %s (%s)", spansAre(n.rejected), n.Collector.Endpoint, n.rejection)
	}
	if lost := n.ledger.lostFromFile.Load(); lost > 0 {
		n.say("%s lost: not written to %s (%s)", spansAre(lost), n.filePath, n.fileFault)
	}
}

func spansAre(count int64) string {
	if count == 1 {
		return "1 span was"
	}
	return fmt.Sprintf("%d spans were", count)
}

// shellWord quotes a path or a URL, if need be, so that a command can be pasted.
func shellWord(path string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-+:"
	if strings.Trim(path, plain) == "" {
		return path
	}
	if terminal.Printable(path) != path {
		return "$'" + strings.ReplaceAll(strings.TrimSuffix(strconv.Quote(path)[1:], `"`), "'", `\'`) + "'"
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
