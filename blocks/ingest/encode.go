package ingest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode/utf8"
)

// An envelope is a record with nothing left out. Bytes that are not UTF-8 go in a field of their own.
type envelope struct {
	Subject     string   `json:"subject,omitempty"`
	Partition   *int32   `json:"partition,omitempty"`
	Offset      int64    `json:"offset"`
	Time        string   `json:"time"`
	Key         *string  `json:"key,omitempty"`
	KeyBase64   []byte   `json:"key_base64,omitempty"`
	Headers     []header `json:"headers,omitempty"`
	Value       *string  `json:"value"`
	ValueBase64 []byte   `json:"value_base64,omitempty"`
}

type header struct {
	Name        string  `json:"name"`
	Value       *string `json:"value"`
	ValueBase64 []byte  `json:"value_base64,omitempty"`
}

func textOrBytes(b []byte) (*string, []byte) {
	if b == nil || !utf8.Valid(b) {
		return nil, b
	}
	return new(string(b)), nil
}

// wrap appends a record's envelope, as a line.
func wrap(to *bytes.Buffer, r *Record) {
	e := envelope{Subject: r.Subject, Offset: r.Offset, Time: r.Time.UTC().Format("2006-01-02T15:04:05.000000Z")}
	if r.Partition != NoPartition {
		e.Partition = &r.Partition
	}
	e.Key, e.KeyBase64 = textOrBytes(r.Key)
	e.Value, e.ValueBase64 = textOrBytes(r.Value)
	for _, h := range r.Headers {
		text, raw := textOrBytes(h.Value)
		e.Headers = append(e.Headers, header{h.Name, text, raw})
	}
	encoder := json.NewEncoder(to)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(&e) // it holds nothing that could fail
}

// What a line does not keep of a message.
const (
	noteCompacted = "is JSON of several lines; such records are written on one, without their indentation"
	noteTombstone = "has no value; such records are written as empty lines"
)

// asLine returns a message's value as one line or, with quoted, one row of CSV, and a
// note if that has changed it. If it cannot be one, the result is why not.
func asLine(value []byte, quoted bool) (line []byte, note, unfit string) {
	line = trimLineEnd(value)
	switch {
	case value == nil:
		return nil, noteTombstone, ""
	case len(line) > MaxRecord:
		return nil, "", tooLarge
	case bytes.IndexByte(line, 0) >= 0:
		return nil, "", "is binary"
	case quoted:
		if row := append(line[:len(line):len(line)], '\n'); new(rowEnds).next(row) != len(row) {
			return nil, "", "is not one row of CSV"
		}
		return line, "", ""
	case bytes.IndexByte(line, '\n') < 0 && bytes.IndexByte(line, '\r') < 0:
		return line, "", ""
	}
	var compact bytes.Buffer
	if json.Compact(&compact, line) != nil {
		return nil, "", "holds a line break"
	}
	return compact.Bytes(), noteCompacted, ""
}

var tooLarge = fmt.Sprintf("is larger than %d MiB", MaxRecord>>20)

func trimLineEnd(b []byte) []byte {
	if n := len(b); n > 0 && b[n-1] == '\n' {
		b = b[:n-1]
	}
	if n := len(b); n > 0 && b[n-1] == '\r' {
		b = b[:n-1]
	}
	return b
}
