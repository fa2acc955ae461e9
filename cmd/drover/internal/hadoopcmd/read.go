package hadoopcmd

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/drover/blocks/files"
	"example.com/drover/blocks/files/packing"
	"example.com/drover/cmd/drover/internal/app"
)

func (s *shell) copyOut(w io.Writer, i item) error { return s.copyRange(w, i, 0, -1) }

func (s *shell) copyRange(w io.Writer, i item, offset, length int64) error {
	if i.Dir {
		return pathError(i.String(), errIsDir)
	}
	return s.files.Copy(s.ctx, w, i.Path, offset, length)
}

// glimpse is how many bytes -head and -tail show.
const glimpse = 1024

func (s *shell) head(operands []string) error {
	if len(operands) > 1 {
		return errTooMany
	}
	return s.each(operands, func(i item) error { return s.copyRange(s.out, i, 0, min(i.Size, glimpse)) })
}

func (s *shell) tail(operands []string) error {
	pause, err := strconv.Atoi(cmp.Or(s.values["s"], "5000"))
	if err != nil || pause < 1 {
		return usageError(fmt.Sprintf("%q is not a number of milliseconds", s.values["s"]))
	}
	if len(operands) > 1 {
		return errTooMany
	}
	return s.each(operands, func(i item) error {
		for from := max(i.Size-glimpse, 0); ; {
			if err := s.copyRange(s.out, i, from, i.Size-from); err != nil || !s.flags["f"] {
				return err
			}
			if err := s.out.Flush(); err != nil {
				return err
			}
			select {
			case <-s.ctx.Done():
				return s.ctx.Err()
			case <-time.After(time.Duration(pause) * time.Millisecond):
			}
			now, err := s.expand(i.String())
			if err != nil {
				return err
			}
			if from, i = i.Size, now[0]; from > i.Size { // it has been replaced
				from = 0
			}
		}
	})
}

func (s *shell) cat(operands []string) error {
	return s.each(operands, func(i item) error { return s.copyOut(s.out, i) })
}

func (s *shell) text(operands []string) error {
	return s.each(operands, func(i item) error {
		if i.Dir || i.Size == 0 {
			return s.copyOut(s.out, i)
		}
		raw, w := io.Pipe()
		defer func() { _ = raw.Close() }()
		go func() { w.CloseWithError(s.copyOut(w, i)) }()
		text, err := packing.OpenText(i.name(), raw)
		if err == nil {
			_, err = io.Copy(s.out, text)
			text.Close()
		}
		if err != nil {
			return pathError(i.String(), err)
		}
		return nil
	})
}

// localPath reads an operand that must be the caller's own.
func (s *shell) localPath(asked string) (string, error) {
	p, err := s.paths.local(asked)
	if err == nil && p.Kind != files.Local {
		err = pathError(asked, errors.New("is not a local path"))
	}
	if p.origin == "" {
		return asked, err
	}
	return p.Path, err
}

func (s *shell) get(operands []string) error {
	if len(operands) == 1 {
		operands = append(operands, ".")
	}
	last := len(operands) - 1
	if operands[last] == "-" {
		return s.cat(operands[:last])
	}
	target, err := s.localPath(operands[last])
	if err != nil {
		return err
	}
	items := s.gather(operands[:last])
	info, err := os.Stat(target)
	into := err == nil && info.IsDir()
	if !into && (len(items) > 1 || strings.HasSuffix(target, "/")) {
		if err == nil {
			return pathError(target, errNotDir)
		}
		return pathError(target, errMissing)
	}
	for _, i := range items {
		name := target
		if into {
			name = filepath.Join(target, i.name())
		}
		s.report(s.download(i, name))
	}
	return nil
}

func (s *shell) download(top item, name string) error {
	if !top.Dir {
		if _, err := os.Lstat(name); err == nil && !s.flags["f"] {
			return pathError(name, errExists)
		}
		return app.WriteWhole(name, func(w io.Writer) error { return s.copyOut(w, top) })
	}
	items, err := s.children(top)
	if err == nil {
		err = os.MkdirAll(name, 0o777)
	}
	// A copy that is cut short must not look finished.
	if i := slices.IndexFunc(items, func(i item) bool { return i.name() == "_SUCCESS" }); i >= 0 {
		items = slices.Concat(items[:i], items[i+1:], items[i:i+1])
	}
	for i := 0; i < len(items) && err == nil; i++ {
		err = s.download(items[i], filepath.Join(name, items[i].name()))
	}
	return err
}

func (s *shell) getMerge(operands []string) error {
	last := len(operands) - 1
	target, err := s.localPath(operands[last])
	if err != nil {
		return err
	}
	var list []item
	for _, top := range s.gather(operands[:last]) {
		items := []item{top}
		if top.Dir {
			items, err = s.children(top)
			s.report(err)
		}
		list = append(list, slices.DeleteFunc(items, func(i item) bool {
			return i.Dir || i.Size == 0 && (s.flags["skip-empty-file"] || files.IsFormatName(i.name()))
		})...)
	}
	if s.failed {
		return nil
	}
	return app.WriteWhole(target, func(w io.Writer) (err error) {
		for i := 0; i < len(list) && err == nil; i++ {
			if err = s.copyOut(w, list[i]); err == nil && s.flags["nl"] {
				_, err = io.WriteString(w, "\n")
			}
		}
		return err
	})
}
