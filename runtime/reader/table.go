package reader

import (
	"io"
	"iter"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/driver"
	"example.com/drover/functions/table/cells"
	"example.com/drover/functions/table/sorted"
)

// tableChunk is about the size of a chunk of a keyed table's rows.
const tableChunk = 256 << 10

// tableLines gives the rows of a piece of a keyed table as lines of JSON.
type tableLines struct {
	next func() ([]byte, error, bool)
	stop func()
}

// pieceFile reads the file of a piece that has been taken.
type pieceFile struct {
	reader *Reader
	piece  int
}

func (f pieceFile) ReadAt(p []byte, offset int64) (int, error) {
	return f.reader.ReadFileAt(f.piece, p, offset)
}

// tableRows yields chunks of the current piece or, for a sample or a head, so many bytes from about an offset.
func (r *Reader) tableRows(offset, most int64) iter.Seq2[[]byte, error] {
	p, file := r.Pieces[r.current], pieceFile{r, len(r.taken) - 1}
	return func(yield func([]byte, error) bool) {
		table, err := sorted.OpenSnapshot(file, p.File.Size)
		if err != nil {
			yield(nil, err)
			return
		}
		keys, some := cells.Range{From: table.Near(offset)}, true
		if most == 0 {
			keys, some = table.Keys(p.Offset, p.Length)
		}
		if !some {
			return
		}
		selected, _ := cells.RangeOf(p.File.At.Path) // the location has been parsed
		keys = keys.Within(selected)
		var chunk []byte
		send := func() bool {
			n := len(chunk)
			chunk = append(chunk, make([]byte, driver.ChunkSlack)...)[:0]
			return n == 0 || yield(chunk[:n], nil)
		}
		wanted := true
		err = table.Stack(0, len(table.Runs)).Scan(r.ctx, keys, func(key string, row []cells.Cell) bool {
			if chunk = append(cells.AppendJSON(chunk, cells.Row{Key: key, Cells: row}, false), '\n'); most > 0 {
				return int64(len(chunk)) < most
			}
			wanted = len(chunk) < tableChunk || send()
			return wanted
		})
		if wanted && err != nil {
			yield(nil, err)
		} else if wanted {
			send()
		}
	}
}

func (r *Reader) nextTableChunk(beyond bool) (c mr.Chunk, err error) {
	if r.table == nil {
		p, most := r.Pieces[r.current], int64(0)
		if r.Sample {
			most = p.Length
		}
		r.table = new(tableLines)
		r.table.next, r.table.stop = iter.Pull2(r.tableRows(p.Offset, most))
	}
	if beyond { // a row is one line, and belongs to one piece
		return c, io.EOF
	}
	data, err, ok := r.table.next()
	if err != nil {
		return c, r.fail(err)
	} else if !ok {
		return c, io.EOF
	}
	return r.countLines(mr.Chunk{Data: data}, false), nil
}

func (r *Reader) tableHead(n int) ([]byte, error) {
	for head, err := range r.tableRows(0, int64(max(n, 1))) {
		return head, r.fail(err)
	}
	return make([]byte, 0, driver.ChunkSlack), nil
}
