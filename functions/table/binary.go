package table

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
	"example.com/drover/functions/table/internal/parquet"
)

// binaryKind goes by a file's first bytes. It returns "" for one that is of no binary kind.
func binaryKind(p *mr.Piece, _ mr.Options) (format.Kind, error) {
	first := make([]byte, 8)
	n, err := format.Stored(p).ReadAt(first, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return "", format.Blame(p, err)
	}
	// Text may begin with the same letters, but has no control character so soon.
	head := string(first[:n])
	binary := strings.ContainsFunc(head, func(r rune) bool { return r < ' ' && !strings.ContainsRune("\t\r\n", r) })
	switch {
	case strings.HasPrefix(head, parquet.Magic) && (binary || n == len(parquet.Magic)), strings.HasPrefix(head, parquet.EncryptedMagic) && endsWith(p, parquet.EncryptedMagic):
		return format.Parquet, nil
	}
	return "", nil
}

func endsWith(p *mr.Piece, magic string) bool {
	last := make([]byte, len(magic))
	n, _ := p.ReadAt(last, p.Size-int64(len(last)))
	return string(last[:n]) == magic
}

func binaryReader(format.Kind) format.Reader { return parquet.Reader }

func newBinaryWriter(kind format.Kind, w io.Writer, fields []column.Field) (format.Writer, error) {
	if kind == format.Parquet {
		return parquet.NewWriter(w, fields)
	}
	return nil, fmt.Errorf("tables cannot be written as %s", kind)
}
