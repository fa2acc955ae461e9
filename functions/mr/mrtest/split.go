package mrtest

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"

	"example.com/drover/functions/mr"
)

// sampleEvery is the share of pieces that a Sample stage sees.
const sampleEvery = 3

// A split is the input of one task.
type split struct {
	pieces    []piece
	documents []mr.DocumentInfo
	rule      *mr.Documents
}

type pieceID struct{ file, offset int }

type piece struct {
	mr.Source
	id         pieceID
	text       string // of the whole file, each line ended by LF
	start, end int    // of the piece's lines in text
}

// normalize does to a file's text what a worker does.
func normalize(text string) string {
	text = strings.TrimPrefix(text, "\uFEFF")
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text
}

// lineStart returns the start of the first line at or after an offset.
func lineStart(text string, offset int) int {
	if offset == 0 || offset >= len(text) {
		return min(offset, len(text))
	}
	return offset + strings.IndexByte(text[offset-1:], '\n')
}

func (r *runner) splits(read *mr.Read) []split {
	if read.Documents != nil {
		return []split{{documents: r.documents(read.Documents), rule: read.Documents}}
	}
	var splits []split
	for i, f := range r.Inputs {
		if len(read.Inputs) > 0 && !slices.Contains(read.Inputs, f.Input) ||
			read.Files != nil && !slices.Contains(read.Files, f.Name) ||
			read.SkipUnderscore && strings.Contains("/"+f.Name, "/_") {
			continue
		}
		pieces := r.cut(i, read)
		for n, p := range pieces {
			last := n == len(pieces)-1
			switch {
			case read.Scan && last, read.Sample && n%sampleEvery != 0:
			case r.OneSplit && !read.OneFile && splits != nil:
				splits[0].pieces = append(splits[0].pieces, p)
			default:
				splits = append(splits, split{pieces: []piece{p}})
			}
		}
	}
	return splits
}

// cut divides a file into pieces, in the states that the last scan found.
func (r *runner) cut(file int, read *mr.Read) []piece {
	f, text := r.Inputs[file], normalize(r.Inputs[file].Data)
	var pieces []piece
	var state uint8
	format := read.FormatOf(f.Format)
	whole := format.HasHeader() && !read.Sample && !read.Scan && len(r.scans) == 0
	size := len(text)
	if read.Binary {
		size = len(f.Data)
	}
	for offset := 0; offset < size || pieces == nil; {
		end := min(offset+cmp.Or(r.SplitSize, int(read.SplitBytes), size), size)
		if whole || int64(size) <= read.WholeUpTo {
			end = size
		}
		if read.LinesPerSplit > 0 && !read.Binary {
			end = offset
			for range read.LinesPerSplit {
				end = lineStart(text, end+1)
			}
		}
		p := piece{
			Source: mr.Source{Path: f.Name, Name: f.Name, Input: f.Input, Offset: int64(offset), Length: int64(end - offset), Size: int64(len(f.Data)), State: state, Format: format},
			id:     pieceID{file, offset}, text: text, start: lineStart(text, offset), end: lineStart(text, end),
		}
		if read.Digest {
			p.SHA256 = fmt.Sprintf("%x", sha256.Sum256([]byte(f.Data)))
		}
		if next := r.scans[p.id]; int(state) < len(next) {
			state = next[state]
		}
		pieces, offset = append(pieces, p), end
	}
	return pieces
}

// documents gathers files into documents, in the order of Inputs.
func (r *runner) documents(rule *mr.Documents) []mr.DocumentInfo {
	if r.Documents != nil {
		return r.Documents
	}
	var documents []mr.DocumentInfo
	for _, f := range r.Inputs {
		ext := path.Ext(f.Name)
		if !rule.Takes(f.Name) {
			continue
		}
		name := strings.TrimSuffix(f.Name, ext) + rule.Ext
		if rule.ByFolder {
			name = path.Dir(f.Name) + rule.Ext
		}
		i := slices.IndexFunc(documents, func(d mr.DocumentInfo) bool { return d.Name == name })
		if i < 0 {
			i, documents = len(documents), append(documents, mr.DocumentInfo{Name: name})
		}
		documents[i].Files = append(documents[i].Files, mr.FileInfo{Name: f.Name, Path: f.Name, Size: int64(len(f.Data))})
	}
	return documents
}
