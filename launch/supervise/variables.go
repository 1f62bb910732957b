package supervise

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

var errNoSymbol = errors.New("the executable has no such symbol at a fixed address")

// readOwnVariables copies variables of this process, given their symbols and pointers of their sizes.
// It searches the raw tables, since elf.File.Symbols would slow the start of every rank.
func readOwnVariables(variables map[string]any) error {
	file, err := os.Open("/proc/self/exe")
	if err != nil {
		return err
	}
	defer file.Close()
	executable, err := elf.NewFile(file)
	if err != nil {
		return err
	}
	symbolSection, nameSection := executable.Section(".symtab"), executable.Section(".strtab")
	if symbolSection == nil || nameSection == nil || executable.Type != elf.ET_EXEC {
		return errNoSymbol
	}
	// The tables take megabytes, so they are mapped and not copied.
	end := max(symbolSection.Offset+symbolSection.Size, nameSection.Offset+nameSection.Size)
	mapped, err := unix.Mmap(int(file.Fd()), 0, int(end), unix.PROT_READ, unix.MAP_PRIVATE)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Munmap(mapped) }()
	symbols, names := mapped[symbolSection.Offset:][:symbolSection.Size], mapped[nameSection.Offset:][:nameSection.Size]
	memory, err := os.Open("/proc/self/mem")
	if err != nil {
		return err
	}
	defer memory.Close()
	var errs []error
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
