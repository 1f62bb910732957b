package source

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/omptel/omptel/event"
	"github.com/omptel/omptel/testkit/expect"
)

func TestPathsAreBoundedInNumberAndLength(t *testing.T) {
	p := &NewResolver(nil).paths
	long := p.intern(slices.Repeat([]string{"step at a.c:1"}, 1000)).Text
	if len(long) > maxPathText || !strings.HasSuffix(long, "step at a.c:1\n...") {
		t.Errorf("a long path became %q", long)
	}
	for i := range MaxPaths {
		p.intern([]string{"near", fmt.Sprint("far", i)})
	}
	expect.Equal(t, "a known path", p.intern([]string{"near", "far0"}).Text, "near\nfar0")
	expect.Equal(t, "one too many", p.intern([]string{"near", "new"}).Text, "near\n...")
	for i := range MaxPaths {
		p.intern([]string{fmt.Sprint("near", i), "far"})
	}
	expect.Equal(t, "past both bounds", p.intern([]string{"new", "far"}) == event.UnknownCallers, true)
}
