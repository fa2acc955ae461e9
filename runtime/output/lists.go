package output

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"example.com/drover/functions/mr"
)

// An Entry is a line of _manifest.jsonl: one output file and what it was made of.
type Entry struct {
	Version     int               `json:"version"`
	Output      string            `json:"output"`
	OutputBytes []byte            `json:"output_base64,omitempty"`
	Of          string            `json:"of,omitempty"` // the output of which this is a companion; it then has no inputs
	OfBytes     []byte            `json:"of_base64,omitempty"`
	Bytes       int64             `json:"bytes"`
	SHA256      string            `json:"sha256"`
	XXH128      string            `json:"xxh128,omitempty"` // as blocks.Sum
	Pages       int               `json:"pages,omitempty"`
	Repairs     []string          `json:"repairs,omitempty"`
	OCR         []mr.PageOCR      `json:"ocr,omitempty"`
	Fields      map[string]string `json:"fields,omitempty"`
	Inputs      []EntryInput      `json:"inputs"`
	Stamp       string            `json:"stamp"` // changes when the inputs or fields may have
	Recipe      string            `json:"recipe,omitempty"`
	Stale       string            `json:"stale,omitempty"` // why the file is not, or no longer, what the entry says
}

// The values of Entry.Stale.
const (
	staleChanged  = "changed"
	staleRejected = "rejected"
	staleLeft     = "superseded" // a companion that was left when its output was made of something else
)

var errUnreadable = errors.New("not an entry that this release can read")

// Source is a hash of the recipe, the fields, and the inputs' names and content.
func (e *Entry) Source() uint64 {
	text := append(make([]byte, 0, 256), e.Recipe...)
	if len(e.Fields) == 0 {
		text = append(text, " map[]"...)
	} else {
		text = append(text, fmt.Sprintf(" %q", e.Fields)...)
	}
	for _, in := range e.Inputs {
		text = append(append(strconv.AppendQuote(append(text, ' '), in.File), ' '), in.SHA256...)
	}
	return xxh3.Hash(text)
}

// StampOf returns the stamp of the companions of an output with some [Entry.Source].
func StampOf(source uint64) string { return fmt.Sprintf("%016x", source) }

func (e *Entry) stamped() uint64 { return xxh3.HashString(e.Recipe + " " + e.Stamp) }

// restampPrefix begins a line that is among a task's entries, but is not one.
const restampPrefix = `{"restamp":`

// AppendRestamp appends a line that only gives a new stamp to an output's present entry.
func (e Entry) AppendRestamp(list []byte) []byte {
	return appendLine(list, struct {
		Restamp bool   `json:"restamp"`
		Output  []byte `json:"output_base64"`
		Stamp   string `json:"stamp"`
	}{true, []byte(e.Output), e.Stamp})
}

func isRestamp(line []byte) bool { return bytes.HasPrefix(line, []byte(restampPrefix)) }

// An EntryInput is one input file of an Entry.
type EntryInput struct {
	File      string `json:"file"` // relative to its INPUT argument
	FileBytes []byte `json:"file_base64,omitempty"`
	Bytes     int64  `json:"bytes"`
	SHA256    string `json:"sha256"`
}

// Append appends the entry's line.
func (e Entry) Append(list []byte) []byte {
	e.Version, e.OutputBytes, e.OfBytes = formatVersion, exact(e.Output), exact(e.Of)
	for i := range e.Inputs {
		e.Inputs[i].FileBytes = exact(e.Inputs[i].File)
	}
	return appendLine(list, e)
}

// A Reject is a line of _rejects.jsonl, for a bad record or document, or of _skipped.jsonl.
type Reject struct {
	Version     int     `json:"version"`
	File        string  `json:"file"`
	FileBytes   []byte  `json:"file_base64,omitempty"`
	Line        int64   `json:"line,omitempty"`
	AfterByte   int64   `json:"after_byte,omitempty"` // if set, Line counts from there
	Record      *string `json:"record,omitempty"`
	RecordBytes []byte  `json:"record_base64,omitempty"`
	Truncated   bool    `json:"truncated,omitempty"`
	Output      string  `json:"output,omitempty"` // that the document would have had
	OutputBytes []byte  `json:"output_base64,omitempty"`
	Reason      string  `json:"reason"`
}

// Append appends the reject's line.
func (r Reject) Append(list []byte) []byte {
	r.Version, r.FileBytes, r.OutputBytes = formatVersion, exact(r.File), exact(r.Output)
	if r.Record != nil {
		r.RecordBytes = exact(*r.Record)
	}
	return appendLine(list, r)
}

// Renumber makes a reject's line count from the start of its file, given the
// number there of the line from which it has counted. With 0 it changes nothing.
func Renumber(line []byte, first int64) []byte {
	if first == 0 {
		return line
	}
	at := relativeLine.FindSubmatchIndex(line)
	if at == nil {
		return line
	}
	n, _ := strconv.ParseInt(string(line[at[2]:at[3]]), 10, 64)
	return slices.Concat(line[:at[2]], strconv.AppendInt(nil, first+n-1, 10), line[at[1]:])
}

// relativeLine cannot match within a string, where quotes are escaped.
var relativeLine = regexp.MustCompile(`,"line":(\d+),"after_byte":\d+`)

// exact returns the bytes of a string that JSON cannot hold, or else nil.
func exact(s string) []byte {
	if utf8.ValidString(s) {
		return nil
	}
	return []byte(s)
}

func appendLine(list []byte, v any) []byte {
	out := bytes.NewBuffer(list)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // strings and numbers always encode
	return out.Bytes()
}
