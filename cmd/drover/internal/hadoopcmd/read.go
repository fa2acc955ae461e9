package hadoopcmd

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"example.com/drover/blocks/files"
	"example.com/drover/blocks/files/packing"
)

func (s *shell) copyRange(i item, offset, length int64) error {
	if i.Folder {
		return pathError(i.String(), errIsDir)
	}
	return s.view.CopyRange(s.ctx, s.out, i.File, offset, length)
}

// readEach calls read with the content of each file. It goes on after errors.
func (s *shell) readEach(items []item, read func(item, io.Reader) error) error {
	for len(items) > 0 && s.ctx.Err() == nil {
		all := items
		err := s.view.ReadEach(s.ctx, func(send func(files.File) error) error {
			return files.Listed(all)(func(i item) error { return send(i.File) })
		}, func(_ files.File, r io.Reader) error {
			if i := items[0]; i.Folder {
				s.report(pathError(i.String(), errIsDir))
			} else {
				s.report(read(i, r))
			}
			items = items[1:]
			return nil
		})
		if err != nil && s.ctx.Err() == nil {
			s.report(err)
			items = items[min(1, len(items)):]
		}
	}
	return s.ctx.Err()
}

// glimpse is how many bytes -head and -tail show.
const glimpse = 1024

func (s *shell) head(operands []string) error {
	if len(operands) > 1 {
		return errTooMany
	}
	return s.each(operands, func(i item) error { return s.copyRange(i, 0, min(i.Size, glimpse)) })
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
			if err := s.copyRange(i, from, i.Size-from); err != nil || !s.flags["f"] {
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
			s.view = s.view.View()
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
	return s.readEach(s.gather(operands), func(_ item, r io.Reader) error { return files.Pour(s.ctx, s.out, r) })
}

func (s *shell) text(operands []string) error {
	return s.readEach(s.gather(operands), func(i item, raw io.Reader) error {
		if i.Size == 0 {
			return nil
		}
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

// localAddress reads an operand that must be the caller's own.
func (s *shell) localAddress(asked string) (address, error) {
	p, err := s.paths.local(asked)
	if err == nil && p.Kind != files.Local {
		err = pathError(asked, errors.New("is not a local path"))
	}
	return p, err
}

func (s *shell) get(operands []string) error {
	if len(operands) == 1 {
		operands = append(operands, ".")
	}
	last := len(operands) - 1
	if operands[last] == "-" {
		return s.cat(operands[:last])
	}
	target, err := s.localAddress(operands[last])
	if err != nil {
		return err
	}
	return s.copyOut(s.gather(operands[:last]), target)
}

// copyOut copies to a local folder or a bucket.
func (s *shell) copyOut(items []item, target address) error {
	old, kind, _ := s.view.Stat(s.ctx, target.Location) // the copy reports what matters
	slash := strings.HasSuffix(target.asked, "/")
	into := old.Folder || slash && target.Kind == files.S3
	if !into && (len(items) > 1 || slash) {
		if kind != files.Missing {
			return pathError(target.asked, errNotDir)
		}
		return pathError(target.asked, errMissing)
	}
	var pairs []files.Pair
	for _, i := range items {
		p := files.Pair{From: i.File, To: target.Location}
		if into {
			p.To = p.To.Join(strings.TrimPrefix(i.name(), "/"))
		}
		switch info, err := os.Lstat(p.To.Path); {
		case err != nil || i.Folder || target.Kind != files.Local || s.flags["f"] && info.Mode().IsRegular():
			pairs = append(pairs, p)
		case s.flags["f"]: // a device or a link
			s.report(files.WriteWhole(p.To.Path, func(w io.Writer) error { return s.view.Copy(s.ctx, w, i.File) }))
		default:
			s.report(pathError(target.spell(p.To.Path), errExists))
		}
	}
	_, err := s.view.CopyAll(s.ctx, pairs, files.CopyOptions{Overwrite: s.flags["f"], Exclusive: !s.flags["f"]})
	if taken, ok := errors.AsType[*files.ExistsError](err); ok {
		return pathError(target.spell(taken.At.Path), errExists)
	}
	return err
}

func (s *shell) getMerge(operands []string) error {
	last := len(operands) - 1
	target, err := s.localAddress(operands[last])
	if err != nil {
		return err
	}
	var parts []files.File
	for _, top := range s.gather(operands[:last]) {
		items := []item{top}
		if top.Folder {
			items, err = s.children(top)
			s.report(err)
		}
		for _, i := range items {
			if !i.Folder && (i.Size != 0 || !s.flags["skip-empty-file"] && !files.IsFormatName(i.name())) {
				parts = append(parts, i.File)
			}
		}
	}
	if s.failed {
		return nil
	}
	return files.WriteWhole(target.Path, func(w io.Writer) error {
		return s.view.ReadEach(s.ctx, files.Listed(parts), func(_ files.File, r io.Reader) error {
			if s.flags["nl"] {
				r = io.MultiReader(r, strings.NewReader("\n"))
			}
			return files.Pour(s.ctx, w, r)
		})
	})
}
