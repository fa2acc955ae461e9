package pdf

import (
	"io"
	"regexp"
	"strconv"
)

// recordsKey names, in the catalog, the streams that only Drover reads.
const recordsKey = "/DROV_Words"

// Record adds data in zlib's format for [Records] to find.
func (w *Writer) Record(packed []byte) {
	w.records = append(w.records, w.bytes("/Filter/FlateDecode", packed))
}

var (
	ending     = regexp.MustCompile(`/Root (\d+) 0 R[^\n]*\nstartxref\n(\d+)\n%%EOF\n$`)
	tableStart = regexp.MustCompile(`^xref\n0 \d+\n`)
	tableEntry = regexp.MustCompile(`^(\d{10}) 00000 n \n`)
	recordList = regexp.MustCompile(`^\d+ 0 obj\n<</Type/Catalog[^\n]*` + recordsKey + `\[([0-9R ]*)\]`)
	reference  = regexp.MustCompile(`(\d+) 0 R`)
	recordHead = regexp.MustCompile(`^\d+ 0 obj\n<</Filter/FlateDecode/Length (\d+)>>\nstream\n`)
)

// Records returns those of a file just as a [Writer] left it. Of any other file it
// returns what it can find, which may be damaged, and is never more than the file's size.
func Records(r io.ReaderAt, size int64) (records [][]byte) {
	read := func(at, n int64) []byte {
		if at < 0 || at >= size {
			return nil
		}
		data := make([]byte, min(n, size-at))
		got, _ := r.ReadAt(data, at)
		return data[:got]
	}
	number := func(digits []byte) int64 {
		n, _ := strconv.ParseInt(string(digits), 10, 48)
		return n
	}
	end := ending.FindSubmatch(read(max(size-256, 0), 256))
	if end == nil {
		return nil
	}
	table := number(end[2])
	entries := table + int64(len(tableStart.Find(read(table, 32))))
	offset := func(object []byte) int64 {
		if entry := tableEntry.FindSubmatch(read(entries+20*number(object), 20)); entry != nil {
			return number(entry[1])
		}
		return -1
	}
	root := offset(end[1])
	list := recordList.FindSubmatch(read(root, min(max(table-root, 0), 16<<20))) // the catalog is the last object
	if list == nil {
		return nil
	}
	left := size
	for _, ref := range reference.FindAllSubmatch(list[1], -1) {
		at := offset(ref[1])
		if head := recordHead.FindSubmatch(read(at, 80)); head != nil && number(head[1]) <= left {
			left -= number(head[1])
			records = append(records, read(at+int64(len(head[0])), number(head[1])))
		}
	}
	return records
}
