package source_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/mapping/source"
	"github.com/omptel/omptel/shim"
)

// rig feeds a resolver as the library would.
type rig struct {
	*source.Resolver
	notices []string
	entry   shim.Entry
}

func newRig() *rig {
	r := &rig{}
	r.Resolver = source.NewResolver(func(line string) { r.notices = append(r.notices, line) })
	return r
}

func send[T any](r *rig, kind shim.Kind, code int32, payload T, text string) {
	r.entry.Kind, r.entry.Code, r.entry.Text = kind, code, append(r.entry.Text[:0], text...)
	*shim.PayloadOf[T](&r.entry.Record) = payload
	r.Consume(&r.entry)
}

func (r *rig) label(kind shim.Kind, address uint64, text string) {
	send(r, kind, 0, shim.Label{Address: address}, text)
}

type mapped struct {
	name    string
	address uint64
	bytes   int64
}

func (r *rig) items(list ...mapped) *source.Items {
	for i, each := range list {
		r.label(shim.RecordName, uint64(i+1), ";"+each.name+";a.c;1;1;;")
		send(r, shim.RecordItems, 1, shim.Item{Address: each.address, Bytes: each.bytes, Name: uint64(i + 1)}, "")
	}
	items := &source.Items{}
	r.TakeItems(0, items)
	return items
}

func TestLocations(t *testing.T) {
	for text, want := range map[string]source.Site{
		";a.c;main;14;1;;":             {File: "a.c", Function: "main", Line: 14},
		";odd;name.c;_ZN2ns1fEi;3;1;;": {File: "odd;name.c", Function: "ns::f", Line: 3},
		";a.f90;_QMsolverPsweep;7;9;;": {File: "a.f90", Function: "solver::sweep", Line: 7},
		";\xff.c;unknown;1;1;;":        {File: "\uFFFD.c", Line: 1},
		";unknown;unknown;0;0;;":       {},
		";a.c;main;-1;1;;":             {},
		";a.c;main;99999999999999;1;;": {},
		";a.c;main;14;1 cut off here":  {},
		";FIRModule;_QQmain;7;9;;":     {Function: "main"},
		"":                             {},
	} {
		r := newRig()
		r.label(shim.RecordLocation, 1, text)
		if got := r.Site(1, 0); (got == nil) != (want == source.Site{}) || got != nil && *got != want {
			t.Errorf("%q gives %+v, want %+v", text, got, want)
		}
	}
}

func TestOnePlaceIsOnePointer(t *testing.T) {
	r := newRig()
	r.label(shim.RecordLocation, 1, ";a.c;f;3;1;;")
	first := r.Site(1, 100)
	r.label(shim.RecordLocation, 2, ";a.c;f;3;1;;")
	if r.Site(1, 200) != first || r.Site(2, 300) != first {
		t.Error("copies of one directive have different sites")
	}
	r.label(shim.RecordLocation, 1, ";b.c;g;4;1;;")
	if got := r.Site(1, 100); got.File != "b.c" || first.File != "a.c" {
		t.Errorf("after its address was reused: %+v, and before: %+v", got, first)
	}
}

func TestSitesPastTheLimitsGetOneNotice(t *testing.T) {
	for padding, least := range map[int]int{0: source.MaxSites, 1000: 5000} {
		r, named := newRig(), 0
		for i := range uint64(source.MaxSites + 100) {
			r.label(shim.RecordLocation, i+1, fmt.Sprintf(";a.c;f%d%s;1;1;;", i, strings.Repeat("x", padding)))
			if r.Site(i+1, 0) != nil {
				named++
			}
		}
		if named < least || named > source.MaxSites || len(r.notices) != 1 || r.Site(1, 0) == nil {
			t.Errorf("with names of %d bytes, %d sites were named, and the notices are %q", padding, named, r.notices)
		}
	}
}

func TestVariables(t *testing.T) {
	items := newRig().items(
		mapped{"u[0:n]", 1000, 800}, mapped{"alias[0:n]", 1000, 800}, mapped{"next", 1800, 8},
		mapped{"s", 2000, 64}, mapped{"s.a", 2000, 4}, mapped{"s.p[0:m[1]]", 2016, shim.ItemPointer},
		mapped{"t[i.j].in.a", 3004, 4}, mapped{"t[i.j].in.b", 3016, 8},
		mapped{"padded", 4008, 16}, mapped{"grid[0:5:2]", 5000, shim.ItemStrided},
		mapped{"/src/a.f90;y(1:n)", 9000, 8}, mapped{"/src/a.f90;unknown", 9100, 8}, mapped{"unknown;unknown", 9200, 8},
	)
	for _, c := range []struct {
		address, bytes uint64
		want           string
	}{
		{1000, 800, "u[0:n]"}, {1400, 8, "u[0:n]"}, {1800, 8, "next"},
		{999, 8, ""}, {1796, 8, ""}, {1000, 808, ""}, {1808, 8, ""}, {1000, 1<<64 - 1, ""},
		{2000, 64, "s"}, {2000, 4, "s.a"}, {2016, 8, "s.p"}, {2032, 8, "s"},
		{3004, 20, "t[i.j].in"}, {3004, 24, "t[i.j].in"}, {3004, 400, ""},
		{4008, 24, "padded"}, {4008, 25, ""}, {5160, 8, "grid[0:5:2]"},
		{9000, 8, "y(1:n)"}, {9100, 8, ""}, {9200, 8, ""},
	} {
		if got := items.Variable(c.address, c.bytes); got != c.want {
			t.Errorf("%d bytes at %d are %q, want %q", c.bytes, c.address, got, c.want)
		}
	}
}

func TestItemsServeOneRegion(t *testing.T) {
	r := newRig()
	items := r.items(mapped{"v", 100, 16})
	items.Variable(100, 16)
	r.label(shim.RecordName, 2, ";v.data[0:v.n];a.c;1;1;;")
	send(r, shim.RecordMapperItems, 1, shim.Item{Address: 40, Bytes: 8, Name: 2}, "")
	if got := items.Variable(40, 8); got != "v.data[0:v.n]" {
		t.Errorf("the mapper's item is %q", got)
	}
	if r.TakeItems(0, items); items.Variable(100, 16) != "" {
		t.Error("the next region has the same items")
	}
}

func TestMapTypes(t *testing.T) {
	r := newRig()
	for i, each := range []struct {
		name    string
		mapType uint64
	}{{"a", shim.ItemImplicit}, {"f", shim.ItemPrivate}, {"b[0:n]", shim.ItemAlways | shim.ItemDelete}, {"s.x", 0}, {"s.y", 0}, {"v", 0}} {
		label := uint64(i + 1)
		r.label(shim.RecordName, label, ";"+each.name+";a.c;1;1;;")
		send(r, shim.RecordItems, 1, shim.Item{Address: 100 * label, Bytes: 100, Name: label | each.mapType<<shim.ItemTypeShift}, "")
	}
	items := &source.Items{}
	r.TakeItems(0, items)
	r.label(shim.RecordName, 9, ";self;a.c;1;1;;")
	send(r, shim.RecordMapperItems, 1, shim.Item{Address: 600, Bytes: 100, Name: 9}, "")
	for name, want := range map[string]event.MapType{
		"a": event.MapImplicit, "f": event.MapPrivate, "b[0:n]": event.MapAlways | event.MapDelete,
		"s.x": 0, "s": event.MapMembers, "v": event.MapByMapper,
	} {
		if got := items.MapType(name); got != want|event.MapKnown {
			t.Errorf("%s has the map type %b, want %b", name, got, want|event.MapKnown)
		}
	}
}

func TestAnyRecordsGiveWellFormedAnswers(t *testing.T) {
	pieces := rapid.SampledFrom([]string{";", ";;", "7", "a.c", "_Z", "_Q", "[", "]", ".", "\xff", strings.Repeat("é", 700)})
	number := rapid.OneOf(rapid.Uint64Max(4), rapid.Uint64())
	check := rapid.MakeFuzz(func(t *rapid.T) {
		r, items := newRig(), &source.Items{}
		for range 20 {
			var payload [6]uint64
			for i := range payload {
				payload[i] = number.Draw(t, "word")
			}
			kind := shim.RecordFirstSource + shim.Kind(rapid.IntRange(0, 6).Draw(t, "kind"))
			text := "/dev/null/" + strings.Join(rapid.SliceOfN(pieces, 0, 4).Draw(t, "text"), "") + ";f;1;1;;"
			send(r, kind, rapid.Int32().Draw(t, "code"), payload, text[rapid.SampledFrom([]int{0, 9, 10}).Draw(t, "cut")*min(int(kind-shim.RecordModule), 1):])
			r.TakeItems(0, items)
			if name := items.Variable(payload[0], payload[1]); len(name) > 256 || !utf8.ValidString(name) {
				t.Fatalf("the variable is %q", name)
			}
			if site := r.Site(payload[0], payload[1]); site != nil {
				for _, text := range []string{site.File, site.Function, site.Module, site.Kernel} {
					if len(text) > 1024 || !utf8.ValidString(text) || site.Line < 0 {
						t.Fatalf("the site is %+v", site)
					}
				}
			}
		}
	})
	for seed := range byte(100) {
		check(t, randomBytes(seed, 1<<16))
	}
}

// region does what the mapper does for one with two items.
func (r *rig) region(items *source.Items) bool {
	send(r, shim.RecordItems, 2, [2]shim.Item{{Address: 900, Bytes: 8, Name: 1}, {Address: 100, Bytes: 80, Name: 1}}, "")
	r.TakeItems(0, items)
	return r.Site(2, 3) != nil && items.Variable(100, 80) != "" && items.Variable(900, 8) != ""
}

func (r *rig) describeRegion() {
	r.label(shim.RecordName, 1, ";u[0:n];a.c;1;1;;")
	r.label(shim.RecordLocation, 2, ";a.c;main;14;1;;")
}

func TestNothingIsAllocatedOnceWarm(t *testing.T) {
	r, items := newRig(), &source.Items{}
	r.describeRegion()
	r.region(items)
	if n := testing.AllocsPerRun(100, func() {
		if r.describeRegion(); !r.region(items) { // a thread may send a string again
			t.Fatal("the region is not resolved")
		}
	}); n != 0 {
		t.Errorf("a region takes %v allocations", n)
	}
}

func BenchmarkRegion(b *testing.B) {
	r, items := newRig(), &source.Items{}
	r.describeRegion()
	for b.Loop() {
		r.region(items)
	}
}

func BenchmarkVariableAmongAThousand(b *testing.B) {
	list := make([]mapped, 1000)
	for i := range list {
		list[i] = mapped{"v", uint64(i*7%1000) * 64, 32}
	}
	items := newRig().items(list...)
	for i := uint64(0); b.Loop(); i++ {
		items.Variable(i%1000*64, 32)
	}
}
