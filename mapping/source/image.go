package source

import (
	"bytes"
	"debug/elf"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/omptel/omptel/shim"
)

const (
	maxHeaderBytes = 4 << 20 // of section headers and their names
	debugRoot      = "/usr/lib/debug"
)

// image is a module's ELF file. It is mapped, so that its size costs no memory.
type image struct {
	*elf.File
	data   []byte
	budget *budget
	// spent is this image's part of the budget's tables.
	spent int
	// symbols is nil until there have been enough searches to be worth an index.
	symbols  []symbol
	searches int
	debug    *debugInfo
}

// HasLines says whether an ELF file, or a separate debug file of it, has line tables.
func HasLines(path string) (found bool, err error) {
	var b budget
	err = guarded(&b, func() error {
		image, err := openImage(path, nil, &b)
		if err == nil {
			found = image.hasLines()
			image.close()
		}
		return err
	})
	return found, err
}

// openImage opens a file, or in its place the debug file that was split off from it. Unless
// notes is nil, the file must be the one that was loaded with them.
func openImage(path string, notes *uint64, b *budget) (*image, error) {
	loaded, err := mapImage(path, b)
	if err != nil {
		return nil, err
	}
	if notes != nil && loaded.notes() != *notes {
		loaded.close()
		return nil, errors.New("it was replaced after it was loaded")
	}
	for _, candidate := range loaded.debugFiles(path) {
		if split, err := mapImage(candidate, b); err == nil {
			if split.hasLines() && bytes.Equal(split.buildID(), loaded.buildID()) {
				loaded.close()
				return split, nil
			}
			split.close()
		}
	}
	return loaded, nil
}

func mapImage(path string, b *budget) (*image, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0) // it may be a FIFO by now
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	data, err := unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_PRIVATE)
	if err != nil {
		return nil, err
	}
	mapped, reader := &image{data: data, budget: b}, &limitedReader{bytes.NewReader(data), maxHeaderBytes}
	if mapped.File, err = elf.NewFile(reader); err == nil && mapped.Class != elf.ELFCLASS64 {
		err = errors.New("it is not a 64-bit file")
	}
	if err != nil {
		mapped.close()
		return nil, err
	}
	reader.left = maxTableBytes // from now on only compressed sections are read through it
	return mapped, nil
}

// limitedReader keeps package debug/elf from reading as much as a damaged header says.
type limitedReader struct {
	io.ReaderAt
	left int
}

func (r *limitedReader) ReadAt(buffer []byte, offset int64) (int, error) {
	if r.left -= len(buffer); r.left < 0 {
		return 0, errTooLarge
	}
	return r.ReaderAt.ReadAt(buffer, offset)
}

func (i *image) close() {
	i.budget.tableBytes -= i.spent
	_ = unix.Munmap(i.data)
}

// dropPages keeps what was read once from counting as the sidecar's memory.
func (i *image) dropPages() { _ = unix.Madvise(i.data, unix.MADV_DONTNEED) }

func (i *image) spend(bytes uint64) error {
	if bytes > uint64(maxTableBytes-i.budget.tableBytes) {
		return errTooLarge
	}
	i.spent += int(bytes)
	i.budget.tableBytes += int(bytes)
	return nil
}

// bytesAt returns nil for a range that is not all in the file.
func (i *image) bytesAt(offset, size uint64) []byte {
	if offset > uint64(len(i.data)) || size > uint64(len(i.data))-offset {
		return nil
	}
	return i.data[offset:][:size:size]
}

// stored returns a section as it is in the file, or nil.
func (i *image) stored(section *elf.Section) []byte {
	if section == nil || section.Type == elf.SHT_NOBITS {
		return nil
	}
	return i.bytesAt(section.Offset, section.FileSize)
}

func (i *image) uncompressed(name string) ([]byte, error) {
	section := i.Section(name)
	if section == nil || section.Flags&elf.SHF_COMPRESSED == 0 {
		return i.stored(section), nil
	}
	if err := i.spend(section.Size); err != nil {
		return nil, err
	}
	data := make([]byte, section.Size)
	_, err := io.ReadFull(section.Open(), data)
	return data, err
}

func (i *image) hasLines() bool { return len(i.stored(i.Section(".debug_line"))) > 0 }

func (i *image) notes() (hash uint64) {
	for _, note := range i.Progs {
		isLoaded := func(load *elf.Prog) bool {
			return load.Type == elf.PT_LOAD && load.Vaddr <= note.Vaddr && note.Vaddr+note.Memsz <= load.Vaddr+load.Memsz
		}
		if note.Type == elf.PT_NOTE && slices.ContainsFunc(i.Progs, isLoaded) {
			hash = shim.HashNotes(hash, i.bytesAt(note.Off, min(note.Filesz, maxHeaderBytes)))
		}
	}
	return hash
}

func (i *image) buildID() []byte {
	const header, longest = 16, 64
	note := i.stored(i.Section(".note.gnu.build-id"))
	return note[min(header, len(note)):min(header+longest, len(note))]
}

// debugFiles lists where GDB looks. Without a build id, a match could not be told.
func (i *image) debugFiles(path string) []string {
	id := hex.EncodeToString(i.buildID())
	if i.hasLines() || id == "" {
		return nil
	}
	files := []string{filepath.Join(debugRoot, ".build-id", id[:2], id[2:]+".debug")}
	if name, dir := cString(i.stored(i.Section(".gnu_debuglink")), 0), filepath.Dir(path); name != "" {
		files = append(files, filepath.Join(dir, name), filepath.Join(dir, ".debug", name), filepath.Join(debugRoot, dir, name))
	}
	return files
}

// cString returns "" for one that is out of bounds or has no end in sight.
func cString(table []byte, offset uint32) string {
	rest := table[min(int(offset), len(table)):]
	rest = rest[:min(len(rest), shim.MaxText)]
	return string(rest[:max(bytes.IndexByte(rest, 0), 0)])
}
