package delimited

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/format"
	"example.com/drover/functions/table/internal/cell"
	"example.com/drover/functions/table/internal/outline"
	"example.com/drover/functions/table/internal/slack"
	"example.com/drover/functions/table/internal/source"
)

var (
	errUnclosed = errors.New("a quote that opens in this row is never closed: mend it, or give --no-quotes")
	errShuffled = errors.New("the row is the header in another order: give the files apart that were strung together, or --verbatim if it is data")
	errSwallows = errors.New(`a quoted cell spans lines that look like rows: give --no-quotes if its quotes are data, or else --escape '"'`)
)

// A pick says that a field of the batch has the cells at some position.
type pick struct{ field, at int }

// A rowReader puts into a batch the rows that start in one piece.
type rowReader struct {
	*layout
	plainReader
	source *source.Text
	batch  *cell.Batch
	picks  []pick

	task   *mr.Task // gets the notes for the summary, if it is set
	judged int64    // the line up to which checkGap has looked

	provisional bool // a cell under no heading is a misfit
	forgiving   bool // malformed rows are passed over

	skip    int  // lines of the preamble yet to come
	foreign bool // the data goes on with a row of an earlier piece

	// held is lines that cannot be read before more is known: a row that has not
	// ended, or what may be the end of the file. They are tried again at a length of retry.
	held  mr.Chunk
	retry int
	own   int // how many of the bytes from there on are the piece's

	line    int64    // of the next row
	current mr.Chunk // the lines being read
}

func (r *rowReader) read() error {
	state := int(r.source.State)
	r.skip, r.foreign, r.own = max(r.preamble-state, 0), state > r.preamble, math.MaxInt
	r.preparePlain()
	defer indexes.Put(r.index)
	if err := r.source.Chunks(r.chunk); err != nil {
		return err
	}
	for r.own = len(r.held.Data); r.own > 0; {
		c, err := r.source.Beyond()
		if errors.Is(err, io.EOF) {
			return r.last()
		}
		if err == nil {
			err = r.take(c)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *rowReader) chunk(c mr.Chunk) error {
	size, lines := 0, 0
	for ; r.skip > 0 && size < len(c.Data); r.skip-- {
		size, lines = size+slices.Index(c.Data[size:], '\n')+1, lines+1
	}
	if r.foreign {
		var ended bool
		size, lines, ended = r.quotes.RowEnd(c.Data, true)
		r.foreign = !ended
	}
	return r.take(after(c, size, int64(lines)))
}

// take reads what it can of the held lines and a chunk, and holds the rest.
func (r *rowReader) take(c mr.Chunk) error {
	if had := len(r.held.Data); had > 0 {
		r.held.CRLF, r.held.CR = appendMoved(r.held.CRLF, c.CRLF, had), appendMoved(r.held.CR, c.CR, had)
		if r.held.Data = slack.Add(append(r.held.Data, c.Data...)); len(r.held.Data) < r.retry {
			return nil
		}
		c = r.held
	}
	text := column.Borrow(c.Data)
	loose, _ := r.endingStart(text[:footerStart(text, r.SkipFooter)])
	text = text[:loose]
	size, err := r.rows(c, text, len(text))
	if err != nil {
		return err
	}
	rest := after(c, size, r.line-c.Line)
	if r.own -= size; len(rest.Data) > format.MaxRowBytes {
		return r.source.Fail(r.line, source.ErrLongRow)
	}
	r.held = mr.Chunk{Data: slack.Add(append(r.held.Data[:0], rest.Data...)), Line: rest.Line, CRLF: slices.Clone(rest.CRLF), CR: slices.Clone(rest.CR)}
	r.retry = min(2*len(rest.Data), format.MaxRowBytes)
	return nil
}

// last reads the held lines, which end the file.
func (r *rowReader) last() error {
	text := column.Borrow(r.held.Data)
	text = text[:footerStart(text, r.SkipFooter)]
	_, ending := r.endingStart(text)
	size, err := r.rows(r.held, text, ending)
	if err == nil && size < min(len(text), r.own) { // no reject: it would take all the rest of the file with it
		return r.source.Fail(r.line, errUnclosed)
	}
	return err
}

// footerStart returns where the last n lines that are not blank begin, or 0 if there are fewer.
func footerStart(text string, n int) int {
	end := len(text)
	for n > 0 && end > 0 {
		start := strings.LastIndexByte(text[:end-1], '\n') + 1
		if strings.Trim(text[start:end], " \t,;|\r\n") != "" {
			n--
		}
		end = start
	}
	return end
}

// endingStart takes a text to end a file. It returns where the last ordinary row
// ends, and where the totals, notes and blank rows begin that are below the table.
func (r *rowReader) endingStart(text string) (loose, below int) {
	loose, below = len(text), len(text)
	for left := outline.EndingRows; !r.exact && loose > 0 && left > 0; {
		start := strings.LastIndexByte(text[:loose-1], '\n') + 1
		ending := r.ending(text[start : loose-1])
		if ending == outline.Ordinary || ending != outline.Blank && !r.tidies() {
			break
		} else if ending != outline.Blank {
			left--
		}
		if ending >= outline.Note || ending == outline.Blank && below == loose {
			below = start
		}
		loose = start
	}
	return loose, below
}

func (r *rowReader) ending(row string) outline.Ending {
	if r.isComment(row) {
		return outline.Blank
	}
	cells, err := r.quotes.texts(row)
	if err != nil || r.repeatsHeader(row) {
		return outline.Ordinary
	}
	return r.Ending(cells)
}

// rows reads the piece's whole rows in the start of a chunk, and returns their
// size. Those from some position on are the last of the file.
func (r *rowReader) rows(c mr.Chunk, text string, ending int) (at int, err error) {
	r.line, r.current = c.Line, c
	plain := 0
	if r.own >= len(text) {
		plain = ending
	}
	for moved := true; moved && err == nil && at < min(len(text), r.own); {
		before := at
		if at < plain {
			at, err = r.window(text, at, plain)
		}
		if at == before && err == nil {
			at, err = r.row(text, at, at >= ending)
		}
		moved = at > before
	}
	if err != nil {
		return at, err
	}
	return at, r.batch.Flush()
}

// row reads a row of any kind and returns its end or, if it does not end, its start.
func (r *rowReader) row(text string, start int, last bool) (end int, err error) {
	size, lines, ended := r.quotes.RowEnd(column.Lend(text[start:]), false)
	if !ended {
		return start, nil
	}
	record, line := text[start:start+size-1], r.line
	if end, r.line = start+size, line+int64(lines); r.isComment(record) {
		return end, nil
	}
	if r.repeatsHeader(record) {
		r.note("copies of the header were skipped, which --verbatim keeps")
		return end, nil
	}
	if r.blank(record) {
		if !r.keepsBlank(record, last) {
			return end, r.checkGap(text[end:])
		}
		if len(r.Names) == 1 {
			record = record[:0]
		}
	}
	if lines > 1 {
		record = withCRs(r.current, record, start)
	}
	if last {
		if ending := r.ending(record); ending >= outline.Note {
			return end, r.reject(line, record, errors.New(ending.Refusal(strconv.Itoa(r.SkipFooter+countFooter(text[start:])))))
		}
	}
	cells, err := r.quotes.split(strings.TrimPrefix(record, byteOrderMark))
	if err == nil {
		err = r.fault(cells)
	}
	if err == nil && r.shufflesHeader(record) {
		err = errShuffled
	}
	if err == nil && lines > 1 && r.doubted && r.swallows(record, len(cells)) {
		err = errSwallows
	}
	if err != nil {
		return end, r.reject(line, record, err)
	}
	if r.provisional && slices.ContainsFunc(cells[min(r.Named, len(cells)):], func(raw string) bool { return !outline.IsBlank(r.quotes.text(raw)) }) {
		return end, fmt.Errorf("%w: a column without a heading has a cell", format.ErrMisfit)
	}
	b := r.batch
	if b.Size == b.Room() {
		if err := b.MakeRoom(); err != nil {
			return end, err
		}
	}
	for _, p := range r.picks {
		if b.Fields[p.field].Cells[b.Size] = ""; p.at < len(cells) {
			b.Fields[p.field].Cells[b.Size] = cells[p.at]
		}
	}
	b.Records[b.Size], b.Lines[b.Size] = record, line
	b.Size++
	return end, nil
}

// countFooter returns how many lines are not blank.
func countFooter(text string) (n int) {
	for end := len(text); end > 0; n++ {
		end = footerStart(text[:end], 1)
	}
	return n
}

// note has the summary count a row.
func (r *rowReader) note(text string) {
	if r.task != nil {
		r.task.Count(mr.Note+text, 1)
	}
}

func (r *rowReader) reject(line int64, record string, reason error) error {
	if r.forgiving {
		return nil
	}
	if err := r.batch.Flush(); err != nil { // which may reject earlier rows
		return err
	}
	return r.source.Reject(line, []byte(record), reason)
}
