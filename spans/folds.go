package spans

import (
	"fmt"
	"time"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/totals"
)

const (
	maxFolds     = 1 << 16
	maxHistories = 1 << 17
	// Programs that number their spans' names would leave nothing to fold.
	maxFoldNames = 256

	minFoldWindow = int64(5 * time.Second)
	maxFoldWindow = int64(10 * time.Minute)
	// The window grows until the folded spans are this share of the rate.
	foldShare = 0.1
)

// site identifies work for the budget. A scope has neither kind nor site.
type site struct {
	site *event.Site
	// name is an MPI function's or an application span's.
	name  string
	kind  event.Kind // of the region, or of the operation outside any
	shape shape
}

type shape uint8

const (
	regionShape shape = iota
	operationShape
	callShape
	spanShape
	stepShape
)

// foldKey is what work must share to be folded together. Within a region, operations are
// then told apart by kind, variable and devices.
type foldKey struct {
	site
	application string
	device      int32 // or an MPI call's peer
	nowait      bool
}

// equals is ==, without the calls that the compiler's own version makes.
func (k *foldKey) equals(other *foldKey) bool {
	return k.site.site == other.site.site && k.kind == other.kind && k.shape == other.shape && k.device == other.device &&
		k.nowait == other.nowait && k.name == other.name && k.application == other.application
}

type fold struct {
	key     foldKey
	history *history
	sum     event.Region // of a call or scope, only the Timing
	sums    totals.Sums
	bytes   int64 // an MPI call's, or negative
	used    bool
	// next is the fold that followed this one last time. Programs loop, so it is tried first.
	next *fold
}

type folds struct {
	byKey                        map[foldKey]*fold
	last                         *fold
	used                         []*fold
	spans                        int // that the used folds will give
	opened                       int64
	histories                    map[site]*history
	spanSites                    int
	shared                       history // of all the sites past the limit
	names                        map[string]struct{}
	announcedRate, announcedDisk bool
}

func newFolds() folds {
	return folds{last: &fold{}, byKey: map[foldKey]*fold{}, histories: map[site]*history{}, names: map[string]struct{}{}}
}

// foldRegion returns false if the region is to be sent whole.
func (b *Builder) foldRegion(r *event.Region, surplus []event.Operation) bool {
	if b.budget.unlimited() || r.Incomplete || r.Count > 0 {
		return false
	}
	var key foldKey // filled in place: a literal is built aside, and copying it stalls
	key.site.site, key.kind, key.device, key.nowait = r.Site, r.Kind, r.Device, r.Nowait
	end := r.End
	for i := range r.Operations {
		op := &r.Operations[i]
		if op.Incomplete || op.Count > 0 {
			return false
		}
		end = max(end, op.End) // a nowait kernel outlives its region
	}
	if r.Kind == event.NoRegion && len(r.Operations) > 0 {
		key.kind, key.shape = r.Operations[0].Kind, operationShape
	}
	f := b.foldFor(&key, r.Scope, r.Start, end)
	if f == nil {
		return false
	}
	sum := &f.sum
	sum.Kind, sum.DeviceType, sum.TypeInferred = r.Kind, r.DeviceType, r.TypeInferred
	totals.Absorb(&sum.Timing, &r.Timing)
	before := len(f.sums.Operations)
	for i := range r.Operations {
		f.sums.Add(&r.Operations[i])
	}
	for i := range surplus {
		f.sums.Add(&surplus[i])
	}
	b.folds.spans += len(f.sums.Operations) - before
	return true
}

func (b *Builder) foldCall(c *event.Call) bool {
	if b.budget.unlimited() || c.Incomplete || c.Error != "" {
		return false
	}
	var key foldKey
	key.site.site, key.name, key.shape, key.device = c.Site, c.Function, callShape, c.Message.Peer
	f := b.foldFor(&key, c.Scope, c.Start, c.End)
	if f == nil {
		return false
	}
	totals.Absorb(&f.sum.Timing, &c.Timing)
	if c.Message.Bytes >= 0 {
		f.bytes = max(f.bytes, 0) + c.Message.Bytes
	}
	return true
}

func (b *Builder) foldScope(s *event.Scope) bool {
	if b.budget.unlimited() || s.Incomplete {
		return false
	}
	key := foldKey{site: site{shape: stepShape}}
	if s.Kind == event.ApplicationScope {
		key.name, key.shape = b.folds.limitName(b.scopeName(s)), spanShape
	}
	f := b.foldFor(&key, s.Parent, s.Start, s.End)
	if f != nil {
		totals.Absorb(&f.sum.Timing, &s.Timing)
	}
	return f != nil
}

// foldFor returns the fold that work under this scope goes into, or nil if the budget admits it.
func (b *Builder) foldFor(key *foldKey, scope *event.Scope, start, end int64) *fold {
	fs := &b.folds
	key.application = scope.Name
	f := fs.last.next
	if f == nil || !f.key.equals(key) {
		f = b.findFold(key)
		fs.last.next = f
	}
	fs.last = f
	if b.budget.admits(f.history, end-start, end) {
		return nil
	}
	if !f.used {
		if len(fs.used) == 0 {
			fs.opened = end
		}
		f.used, fs.used, fs.spans = true, append(fs.used, f), fs.spans+1
		b.announceFolding()
	}
	return f
}

func (b *Builder) findFold(key *foldKey) *fold {
	fs := &b.folds
	f := fs.byKey[*key]
	if f == nil {
		key.application = fs.limitName(key.application)
		f = fs.byKey[*key]
	}
	if f == nil {
		if len(fs.byKey) == maxFolds {
			b.sendFolds()
			fs.forget()
		}
		f = &fold{key: *key, history: fs.historyOf(key.site), bytes: -1}
		f.sum.Site, f.sum.Device, f.sum.Nowait = key.site.site, key.device, key.nowait
		fs.byKey[*key] = f
	}
	return f
}

// forget may only follow sendFolds.
func (fs *folds) forget() {
	clear(fs.byKey)
	fs.last = &fold{}
}

func (fs *folds) limitName(name string) string {
	if _, known := fs.names[name]; !known && name != "" {
		if len(fs.names) == maxFoldNames {
			return OtherNames
		}
		fs.names[name] = struct{}{}
	}
	return name
}

func (fs *folds) historyOf(s site) *history {
	h := fs.histories[s]
	if h != nil {
		return h
	}
	if len(fs.histories) == maxHistories || (s.shape == spanShape && fs.spanSites == maxFoldNames) {
		return &fs.shared
	}
	if s.shape == spanShape {
		fs.spanSites++
	}
	h = &history{}
	fs.histories[s] = h
	return h
}

func (b *Builder) announceFolding() {
	switch fs := &b.folds; {
	case b.budget.closed && !fs.announcedDisk:
		fs.announcedDisk = true
		b.options.Notify("OMPTEL_DISK_LIMIT is nearly reached: further spans are folded into sums, and totals stay exact")
	case !b.budget.closed && !fs.announcedRate:
		fs.announcedRate = true
		b.options.Notify(fmt.Sprintf("more than %.4g spans a second: the rest are folded into sums, and totals stay exact "+
			"(OMPTEL_SPAN_RATE=unlimited sends every span)", b.budget.rate))
	}
}

func (b *Builder) foldsAreDue(now int64) bool {
	window := maxFoldWindow
	if !b.budget.closed && b.budget.rate > 0 {
		window = min(int64(float64(b.folds.spans)/(foldShare*b.budget.rate)*1e9), window)
	}
	return len(b.folds.used) > 0 && now-b.folds.opened > max(window, minFoldWindow)
}

// sendFolds hangs the sums under the process, since they span steps and application spans.
func (b *Builder) sendFolds() {
	fs := &b.folds
	for _, f := range fs.used {
		b.draftFold(f)
		b.sendDraft(b.place(b.process))
		f.sums.Reset()
		f.sum.Timing, f.bytes, f.used = event.Timing{}, -1, false
	}
	fs.used, fs.spans = fs.used[:0], 0
	if len(fs.names) == maxFoldNames { // give the names that are in use now their turn
		clear(fs.names)
		fs.forget()
	}
}

func (b *Builder) draftFold(f *fold) {
	key := &f.key
	var span *Span
	switch key.shape {
	case regionShape, operationShape:
		b.draftRegion(&f.sum, f.sums.Operations, key.application)
		return
	case callShape:
		span = b.draftCall(&event.Call{
			Timing: f.sum.Timing, Function: key.name, Site: key.site.site,
			Message: event.Message{Peer: key.device, Tag: -1, Bytes: f.bytes},
		})
	case spanShape, stepShape:
		title, role := key.name, RoleApplication
		if key.shape == stepShape {
			title, role = "step", RoleStep
		}
		b.draft.reset()
		span = b.addSpan(b.names.of(nameParts{title: title, folded: true}), 0, &f.sum.Timing)
		span.addText(KeyRole, role)
	}
	span.addText(KeyApplicationSpan, key.application)
}
