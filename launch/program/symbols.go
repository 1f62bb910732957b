package program

import (
	"bytes"
	"debug/elf"
	"slices"
	"strings"
)

// Exports reports whether a program or library offers the symbol to others.
func Exports(path, name string) bool {
	return hasSymbol(path, ".dynstr", (*elf.File).DynamicSymbols, name, defines(name))
}

// Contains reports whether it defines the symbol, as far as stripping has left that to be seen.
func Contains(path, name string) bool {
	return hasSymbol(path, ".strtab", (*elf.File).Symbols, name, defines(name))
}

// Imports reports whether it takes a symbol with this prefix from another module.
func Imports(path, prefix string) bool {
	return hasSymbol(path, ".dynstr", (*elf.File).DynamicSymbols, prefix, func(symbol elf.Symbol) bool {
		return symbol.Section == elf.SHN_UNDEF && strings.HasPrefix(symbol.Name, prefix)
	})
}

// Mentions reports whether the text is among its constants.
func Mentions(path, text string) bool {
	file, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return sectionHas(file, ".rodata", text)
}

func sectionHas(file *elf.File, name, text string) bool {
	section := file.Section(name)
	if section == nil {
		return false
	}
	content, _ := section.Data()
	return bytes.Contains(content, []byte(text))
}

func defines(name string) func(elf.Symbol) bool {
	return func(symbol elf.Symbol) bool { return symbol.Section != elf.SHN_UNDEF && symbol.Name == name }
}

// hasSymbol looks for the text among the names first, since decoding a large table is slow.
func hasSymbol(path, namesSection string, table func(*elf.File) ([]elf.Symbol, error), text string, matches func(elf.Symbol) bool) bool {
	file, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	if !sectionHas(file, namesSection, text) {
		return false
	}
	symbols, _ := table(file)
	return slices.ContainsFunc(symbols, matches)
}
