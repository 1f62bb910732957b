package supervise

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"
)

var errNoSymbol = errors.New("the executable has no such symbol at a fixed address")

// readOwnVariables copies variables of this process, given their symbols and pointers of their sizes.
// It searches the raw tables, since elf.File.Symbols would slow the start of every rank.
func readOwnVariables(variables map[string]any) error {
	executable, err := elf.Open("/proc/self/exe")
	if err != nil {
		return err
	}
	defer executable.Close()
	symbolSection, nameSection := executable.Section(".symtab"), executable.Section(".strtab")
	if symbolSection == nil || nameSection == nil || executable.Type != elf.ET_EXEC {
		return errNoSymbol
	}
	symbols, symbolsErr := symbolSection.Data()
	names, namesErr := nameSection.Data()
	memory, err := os.Open("/proc/self/mem")
	if err != nil {
		return err
	}
	defer memory.Close()
	errs := []error{symbolsErr, namesErr}
	for name, variable := range variables {
		symbol := symbolAt(symbols, bytes.Index(names, []byte("\x00"+name+"\x00"))+1)
		if int(symbol.Size) != binary.Size(variable) {
			return errNoSymbol
		}
		errs = append(errs, binary.Read(io.NewSectionReader(memory, int64(symbol.Value), int64(symbol.Size)), binary.NativeEndian, variable))
	}
	return errors.Join(errs...)
}

// symbolAt finds the symbol whose name has this offset. If there is none, the result has size 0.
func symbolAt(symbols []byte, nameOffset int) (symbol elf.Sym64) {
	for entry := range slices.Chunk(symbols, elf.Sym64Size) {
		if len(entry) == elf.Sym64Size && int(binary.NativeEndian.Uint32(entry)) == nameOffset {
			_, _ = binary.Decode(entry, binary.NativeEndian, &symbol) // the entry is whole
			break
		}
	}
	return symbol
}
