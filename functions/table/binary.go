package table

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
	"example.com/drover/functions/table/internal/avro"
	"example.com/drover/functions/table/internal/parquet"
	"example.com/drover/functions/table/internal/xlsx"
)

// binaryKind goes by a file's first bytes. It returns "" for one that is of no binary kind.
func binaryKind(p *mr.Piece, _ mr.Options) (format.Kind, error) {
	file, first := format.Stored(p), make([]byte, 8)
	n, err := file.ReadAt(first, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return "", format.Blame(p, err)
	}
	head := string(first[:n])
	// Text may begin with Parquet's letters, but has no control character so soon, and does not end with them.
	control := strings.ContainsFunc(head, func(r rune) bool { return r < ' ' && !strings.ContainsRune("\t\r\n", r) })
	switch magic := head[:min(n, len(parquet.Magic))]; {
	case (magic == parquet.Magic || magic == parquet.EncryptedMagic) && (control || endsWith(p, magic)):
		return format.Parquet, nil
	case magic == avro.Magic:
		return format.Avro, nil
	case magic == "PK\x03\x04" && xlsx.Is(file):
		return format.XLSX, nil
	}
	return "", nil
}

func endsWith(p *mr.Piece, magic string) bool {
	last := make([]byte, len(magic))
	n, _ := p.ReadAt(last, p.Size-int64(len(last)))
	return string(last[:n]) == magic
}

// Foresee has the worker fetch early what a scan of a piece will read, if its file is
// remote and its kind lets that be known. Soon says that this task will do the scan.
func Foresee(kind format.Kind, piece mr.Source, r *format.Request, soon bool) {
	if kind == format.Parquet {
		parquet.Foresee(piece, r, soon)
	}
}

func binaryReader(kind format.Kind) format.Reader {
	switch kind {
	case format.Avro:
		return avro.Reader
	case format.XLSX:
		return xlsx.Reader
	}
	return parquet.Reader
}

func newBinaryWriter(kind format.Kind, w io.Writer, fields []column.Field) (format.Writer, error) {
	switch kind {
	case format.Parquet:
		return parquet.NewWriter(w, fields)
	case format.XLSX:
		return xlsx.NewWriter(w, fields)
	}
	return nil, fmt.Errorf("tables cannot be written as %s", kind)
}
