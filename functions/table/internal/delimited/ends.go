package delimited

import (
	"slices"
	"strings"

	"example.com/drover/functions/mr"
	"example.com/drover/functions/table/column"
	"example.com/drover/functions/table/internal/slack"
)

// after returns what follows some bytes and lines of a chunk.
func after(c mr.Chunk, size int, lines int64) mr.Chunk {
	if size == 0 {
		return c
	}
	return mr.Chunk{Data: c.Data[size:], Line: c.Line + lines, CRLF: appendMoved(nil, c.CRLF, -size), CR: appendMoved(nil, c.CR, -size)}
}

// appendMoved adds to the indexes of some line ends, and leaves out those that are then negative.
func appendMoved(to, ends []int32, by int) []int32 {
	first, _ := slices.BinarySearch(ends, int32(-by))
	for _, at := range ends[first:] {
		to = append(to, at+int32(by))
	}
	return to
}

// withCRs gives a row that starts somewhere in a chunk the line ends that it has in the file.
func withCRs(c mr.Chunk, record string, start int) string {
	if len(c.CRLF)+len(c.CR) == 0 {
		return record
	}
	var whole []byte
	for line := range strings.SplitSeq(record, "\n") {
		whole, start = append(whole, line...), start+len(line)
		if _, found := slices.BinarySearch(c.CRLF, int32(start)); found {
			whole = append(whole, "\r\n"...)
		} else if _, found = slices.BinarySearch(c.CR, int32(start)); found {
			whole = append(whole, '\r')
		} else {
			whole = append(whole, '\n')
		}
		start++
	}
	return strings.TrimRight(column.Borrow(slack.Add(whole)), "\r\n")
}
