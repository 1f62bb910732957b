package source

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/omptel/omptel/text/mangled"
)

// MaxName bounds the names of devices, functions, spans and attributes, in bytes.
const MaxName = 256

const (
	maxSiteText = 1024
	maxVariable = 256
)

// What compilers write for a name that they do not have.
const unknown = "unknown"

// location is a compiler's description of a directive. Without -g its line is 0.
type location struct {
	file, function string
	line           int
	isKernel       bool
}

// defineLocation reads ";file;function;line;column;;", from the right: a path may hold a ";".
func (r *Resolver) defineLocation(address uint64, text []byte, isKernel bool) {
	rest, whole := bytes.CutSuffix(text, []byte(";;"))
	rest, _ = cutLastField(rest)
	rest, digits := cutLastField(rest)
	rest, function := cutLastField(rest)
	file, _ := bytes.CutPrefix(rest, []byte(";"))
	line, err := strconv.ParseUint(string(digits), 10, 31)
	if !whole || err != nil || len(file) == 0 || string(file) == unknown {
		file, function, line = nil, nil, 0
	}
	old, known := r.locations[address]
	if !known && !r.admits(len(r.locations)) {
		return
	}
	now := location{r.keepBytes(file, maxSiteText), r.keepBytes(function, maxSiteText), int(line), isKernel}
	if now.file == "" {
		now.line = 0
	}
	if known && now != old {
		r.forgetCalls()
	}
	r.locations[address] = now
}

func cutLastField(text []byte) (rest, field []byte) {
	at := bytes.LastIndexByte(text, ';')
	return text[:max(at, 0)], text[at+1:]
}

// defineName reads ";expression;file;line;column;;".
func (r *Resolver) defineName(address uint64, text []byte) {
	name, rest, _ := bytes.Cut(bytes.TrimPrefix(text, []byte(";")), []byte(";"))
	second, _, _ := bytes.Cut(rest, []byte(";"))
	if string(second) == unknown {
		name = nil
	} else if isFlangName(name) {
		name = second
	}
	address &= nameAddress
	if _, known := r.names[address]; known || r.admits(len(r.names)) {
		r.names[address] = r.keepBytes(name, maxVariable)
	}
}

// keepBytes allocates nothing for a text that is sent again.
func (r *Resolver) keepBytes(text []byte, limit int) string {
	if kept, known := r.texts[string(text)]; known && len(kept) <= limit {
		return kept
	}
	return r.keep(Clean(string(text), limit))
}

// Clean makes text valid UTF-8 of at most limit bytes.
func Clean(text string, limit int) string {
	if text = strings.ToValidUTF8(text, "\uFFFD"); len(text) > limit {
		return strings.Clone(strings.ToValidUTF8(text[:limit], ""))
	}
	return text
}

// readable gives a function's name as clang gives it for a directive: qualified, and without
// parameters. A function that the compiler made up has none.
func readable(symbol string) string {
	symbol, _, _ = strings.Cut(symbol, ".omp_") // main.omp_outlined, .omp_task_entry.
	if symbol == unknown || strings.HasPrefix(symbol, ".") || strings.HasPrefix(symbol, "__omp_") {
		return ""
	}
	if name, isFlang := demangleFlang(symbol); isFlang {
		return name
	}
	if module, name, isGFortran := strings.Cut(symbol, "_MOD_"); isGFortran && strings.HasPrefix(module, "__") {
		return module[len("__"):] + "::" + name
	}
	return mangled.Function(symbol)
}
