package exporter

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"

	"github.com/omptel/omptel/storage/tracefile"
)

// seal ends each write. What is appended to a member that was cut off could not be read.
const seal = tracefile.Seal

var errUnsealed = errors.New("was cut off, or compressed by another program")

// memberWriter makes a whole gzip member of each batch, so that a kill leaves a readable file.
type memberWriter struct {
	packed bytes.Buffer
	writer *gzip.Writer
}

// compress returns bytes that last until the next call.
func (m *memberWriter) compress(text []byte) []byte {
	if m.packed.Reset(); m.writer == nil {
		m.writer, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed) // the level is valid
	}
	m.writer.Reset(&m.packed)
	_, _ = m.writer.Write(text) // a buffer takes everything
	_ = m.writer.Close()
	m.packed.WriteString(seal)
	return m.packed.Bytes()
}

// checkSeal returns the size of a compressed file that can be appended to.
func checkSeal(file *os.File) (int64, error) {
	size, err := file.Seek(0, io.SeekEnd)
	var last [len(seal)]byte
	if n, _ := file.ReadAt(last[:], size-int64(len(seal))); size > 0 && string(last[:n]) != seal {
		err = errUnsealed
	}
	return size, err
}
