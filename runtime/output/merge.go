package output

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"

	"example.com/drover/blocks/files"
	"example.com/drover/blocks/files/packing"
	"example.com/drover/functions/mr"
)

// Merge writes files one after another, unpacked, and a table's header once. It
// goes by their declared formats, and fails rather than mix two tables.
func Merge(ctx context.Context, w io.Writer, from *files.System, list []files.File) error {
	for _, f := range list {
		switch first := list[0]; {
		case f.Format != mr.Plain && files.IsPartition(path.Base(path.Dir(f.Name))):
			return files.Refusef("%v has columns in its folders' names, which would be lost; %s", f, useSQL)
		case len(list) > 1 && (IsBinary(f.Name) || f.Format.Binary()):
			return files.Refusef("%v is not text, so it cannot be strung together with other files; %s", f, useSQL)
		case f.Format.HasHeader() != first.Format.HasHeader():
			return files.Refusef("only one of %v and %v is a part of a table, so they cannot share a file", first, f)
		}
	}
	m := &merger{w: w, last: '\n'}
	list = slices.DeleteFunc(slices.Clone(list), func(f files.File) bool { return f.Size == 0 })
	return from.ReadEach(ctx, files.Listed(list), func(f files.File, stored io.Reader) error { return m.add(ctx, f, stored) })
}

const useSQL = `drover sql "FROM 'FOLDER'" -o FILE makes one file of a table`

// IsBinary reports whether a file is named as a table that is not text.
func IsBinary(name string) bool {
	format, _ := files.NamedFormat(name)
	return format.Binary() || !format.Known()
}

type merger struct {
	w      io.Writer
	last   byte // that has been written
	header []byte
	first  files.File // that has the header
}

func (m *merger) Write(p []byte) (int, error) {
	if len(p) > 0 {
		m.last = p[len(p)-1]
	}
	return m.w.Write(p)
}

func (m *merger) add(ctx context.Context, f files.File, stored io.Reader) error {
	ext := path.Ext(f.Name)
	packed := ext == ".gz" || ext == ".zst" // as --compress names parts
	if !packed && (f.Format == mr.Plain || f.Format.Binary()) {
		return files.Pour(ctx, m.w, stored)
	}
	text := stored
	if packed {
		unpacked, err := packing.Open(f.Name, stored)
		if err != nil {
			return fmt.Errorf("%v: %w", f, err)
		}
		defer unpacked.Close()
		text = unpacked
	}
	var err error
	rows := bufio.NewReader(text)
	if f.Format.HasHeader() {
		err = m.takeHeader(rows, f)
	}
	if err == nil {
		_, err = rows.WriteTo(m)
	}
	if err == nil && m.last != '\n' && f.Format != mr.Plain {
		_, err = m.Write([]byte{'\n'})
	}
	if err != nil {
		return fmt.Errorf("%v: %w", f, err)
	}
	return nil
}

// takeHeader writes the first header, and compares the others with it.
func (m *merger) takeHeader(rows *bufio.Reader, f files.File) error {
	var header []byte
	for ended := false; !ended; _, ended = f.Format.RowEnd(header) {
		line, err := rows.ReadBytes('\n')
		switch {
		case err != nil && !errors.Is(err, io.EOF):
			return err
		case len(line) == 0 && header == nil:
			return nil
		case len(line) == 0 || len(header) > maxHeaderBytes:
			return errors.New("a quote in the header is never closed")
		}
		header = append(append(header, bytes.TrimSuffix(line, []byte{'\n'})...), '\n')
	}
	if m.header == nil {
		m.header, m.first = header, f
		_, err := m.Write(header)
		return err
	}
	if !bytes.Equal(header, m.header) {
		return fmt.Errorf("it begins with %.80q, and not with the header of %v, %.80q", header, m.first, m.header)
	}
	return nil
}

const maxHeaderBytes = 1 << 20 // of one that spans lines
