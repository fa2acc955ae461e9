package table

import (
	"fmt"
	"io"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
)

// binaryKind returns "" for a file that is none of the binary kinds.
func binaryKind(*mr.Piece, mr.Options) (format.Kind, error) { return "", nil }

func binaryReader(format.Kind) format.Reader { return nil }

func newBinaryWriter(kind format.Kind, _ io.Writer, _ []column.Field) (format.Writer, error) {
	return nil, fmt.Errorf("tables cannot be written as %s", kind)
}
