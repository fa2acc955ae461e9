package app

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"

	"example.com/drover/blocks/files"
	"example.com/drover/blocks/files/packing"
	"example.com/drover/functions/mr"
	"example.com/drover/runtime/output"
)

// Merge writes files one after another, unpacked, and a table's header once. It
// goes by their declared formats, and fails rather than mix two tables.
func Merge(ctx context.Context, w io.Writer, from *files.Access, list []files.File) error {
	for _, f := range list {
		if first := list[0]; f.Format.HasHeader() != first.Format.HasHeader() {
			return files.Refusef("only one of %v and %v is a part of a table, so they cannot share a file", first, f)
		}
	}
	m := &merger{w: w, last: '\n'}
	for _, f := range list {
		if f.Size == 0 {
			continue
		}
		if err := errors.Join(ctx.Err(), m.add(ctx, from, f)); err != nil {
			return err
		}
	}
	return nil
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

func (m *merger) add(ctx context.Context, from *files.Access, f files.File) error {
	ext := path.Ext(f.Name)
	packed := ext == ".gz" || ext == ".zst" // as --compress names parts
	if !packed && f.Format == mr.Plain {
		return from.Copy(ctx, m.w, f)
	}
	stored := output.Stream(func(w io.Writer) error { return from.Copy(ctx, w, f) })
	defer func() { _ = stored.Close() }()
	var text io.Reader = stored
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

// WriteWhole makes a local file appear whole or not at all. A device or a link,
// such as /dev/stdout, is written in place.
func WriteWhole(name string, write func(io.Writer) error) error {
	temporary := filepath.Join(filepath.Dir(name), ".drover-"+rand.Text())
	if info, err := os.Lstat(name); err == nil && !info.Mode().IsRegular() {
		temporary = name
	} else if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	if err != nil {
		return err
	}
	if err = errors.Join(write(file), file.Close()); temporary == name {
		return err
	}
	if err == nil {
		return os.Rename(temporary, name)
	}
	return errors.Join(err, os.Remove(temporary))
}
