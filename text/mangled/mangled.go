// Package mangled makes the names of C++ functions and of kernels readable. It is not a public API.
package mangled

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

var (
	// LLVM names a target region's kernel for its file, the function around it, and its line. From
	// the second kernel of a line on, it adds a count.
	offloadSymbol = regexp.MustCompile(`^__omp_offloading_[0-9a-f]+_[0-9a-f]+_(.+)_l\d+(?:_(\d+))?$`)
	// The demangler writes a lambda as "$_0", counting from 0, or as "{lambda(int)#1}", counting from 1.
	lambdaName = regexp.MustCompile(`\$_(\d+)|\{lambda\([^{}]*\)#(\d+)\}`)
)

// maxNameLog2 bounds a demangled name, which can be far longer than its symbol.
const maxNameLog2 = 10

// Function gives a qualified name without parameters, as in "forall<hydro()::lambda 2>".
func Function(symbol string) string {
	name := demangle.Filter(symbol, demangle.NoParams, demangle.NoRust, demangle.MaxLength(maxNameLog2))
	return lambdaName.ReplaceAllStringFunc(name, func(lambda string) string {
		if digits, fromZero := strings.CutPrefix(lambda, "$_"); fromZero {
			number, _ := strconv.Atoi(digits)
			return "lambda " + strconv.Itoa(number+1)
		}
		return "lambda " + lambdaName.FindStringSubmatch(lambda)[2]
	})
}

// OfKernel gives the symbol of the function around a target region, and which of that line's kernels
// it is, counting from 1. Any other kernel is a function itself.
func OfKernel(kernel string) (function string, ordinal int) {
	match := offloadSymbol.FindStringSubmatch(kernel)
	if match == nil {
		return kernel, 1
	}
	count, _ := strconv.Atoi(match[2])
	return match[1], count + 1
}

// Stem leaves out a name's scopes and template arguments, which compilers spell in several ways.
func Stem(name string) string {
	var stem []rune
	depth := 0
	for _, c := range name {
		switch {
		case c == '<':
			depth++
		case c == '>' && depth > 0:
			depth--
		case depth > 0:
		case c == ':':
			stem = stem[:0]
		default:
			stem = append(stem, c)
		}
	}
	return string(stem)
}
