package spans

import (
	"fmt"
	"path"

	"github.com/omptel/omptel/event"
)

// maxNames bounds the cache, which a program that numbers its spans would fill without end.
const maxNames = 1 << 14

// names remembers span names, so that each is put together once.
type names struct {
	known map[nameParts]string
	// latest spares a loop the hashing.
	latest [event.Kinds]struct {
		nameParts
		name string
	}
}

// nameParts is a title, and a site or a subject such as a variable.
type nameParts struct {
	title, subject string
	site           *event.Site
	folded         bool
}

func (n *names) ofKind(kind event.Kind, subject string, site *event.Site, folded bool) string {
	latest := &n.latest[kind]
	if latest.name == "" || latest.site != site || latest.folded != folded || latest.subject != subject {
		latest.nameParts = nameParts{kind.Title(), subject, site, folded}
		latest.name = n.of(latest.nameParts)
	}
	return latest.name
}

func (n *names) of(parts nameParts) string {
	if parts.subject == "" && parts.site == nil && !parts.folded {
		return parts.title
	}
	name, known := n.known[parts]
	if !known {
		if len(n.known) == maxNames {
			clear(n.known)
		}
		name = parts.String()
		n.known[parts] = name
	}
	return name
}

func (p nameParts) String() string {
	name := p.title
	switch site := p.site; {
	case p.subject != "":
		name += " " + p.subject
	case site == nil:
	case site.File != "" && site.Line != 0:
		name += fmt.Sprintf(" %s:%d", path.Base(site.File), site.Line)
	case site.Module != "":
		name += fmt.Sprintf(" %s+%#x", path.Base(site.Module), site.Offset)
	case site.Function != "":
		name += " " + site.Function
	}
	if p.subject == "" && p.site != nil && p.site.Instance {
		name += " " + shortened(p.site.Function)
	}
	if p.folded {
		name += FoldedSuffix
	}
	return name
}

// shortened keeps both ends of a template's name, since the lambda that tells it apart comes last.
func shortened(name string) string {
	const half = 48
	if letters := []rune(name); len(letters) > 2*half {
		return string(letters[:half]) + "…" + string(letters[len(letters)-half:])
	}
	return name
}
