package hadoopcmd

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"example.com/drover/runtime/input"
	"example.com/drover/runtime/location"
)

func (s *shell) list(operands []string) error {
	owner := userName()
	show := func(i item) {
		mode, replicas, size := "-rw-r--r--", strconv.Itoa(i.Replicas), i.Size
		if i.Dir {
			mode, replicas, size = "drwxr-xr-x", "-", 0
		}
		if !s.flags["C"] {
			s.printf("%s %3s %s supergroup %10s %s ", mode, replicas, owner, s.size(size), i.Modified.Local().Format("2006-01-02 15:04"))
		}
		s.printf("%s\n", i)
	}
	var contents func(dir item) error
	contents = func(dir item) error {
		items, err := s.children(dir)
		if len(items) > 0 && !s.flags["R"] && !s.flags["C"] {
			s.printf("Found %d items\n", len(items))
		}
		for _, i := range items {
			if show(i); i.Dir && s.flags["R"] {
				err = cmp.Or(err, contents(i))
			}
		}
		return err
	}
	return s.each(operands, func(i item) error {
		if i.Dir && !s.flags["d"] {
			return contents(i)
		}
		show(i)
		return nil
	})
}

// size prints bytes or, with -h, as Hadoop does: 1.5 K.
func (s *shell) size(bytes int64) string {
	if !s.flags["h"] || bytes < 1024 {
		return strconv.FormatInt(bytes, 10)
	}
	size, unit := float64(bytes)/1024, 0
	for ; size >= 1024; unit++ {
		size /= 1024
	}
	return fmt.Sprintf("%.1f %c", size, "KMGTPE"[unit])
}

func (s *shell) usage(operands []string) error {
	return s.each(operands, func(top item) (err error) {
		items := []item{top}
		if top.Dir && !s.flags["s"] {
			items, err = s.children(top)
		}
		for _, i := range items {
			stored, err := s.stored(i)
			if err != nil {
				return err
			}
			s.printf("%s  %s  %s\n", s.size(i.Size), s.size(stored), i)
		}
		return err
	})
}

// stored returns the bytes of all the replicas under a path.
func (s *shell) stored(top item) (bytes int64, err error) {
	if !top.Dir {
		return top.Size * int64(top.Replicas), nil
	}
	items, err := s.children(top)
	for _, i := range items {
		n, err := s.stored(i)
		if bytes += n; err != nil {
			return 0, err
		}
	}
	return bytes, err
}

func (s *shell) test(operands []string) error {
	checks := map[string]func(item) bool{
		"e": func(item) bool { return true },
		"d": func(i item) bool { return i.Dir },
		"f": func(i item) bool { return !i.Dir },
		"s": func(i item) bool { return !i.Dir && i.Size > 0 },
		"z": func(i item) bool { return i.Dir || i.Size == 0 },
	}
	var check func(item) bool
	for flag, c := range checks {
		if s.flags[flag] {
			if check != nil {
				return errors.New("only one test flag is allowed")
			}
			check = c
		}
	}
	if check == nil || len(operands) > 1 {
		return errors.New("give one of -e, -d, -f, -s and -z, and one path")
	}
	items, err := s.expand(operands[0])
	if err != nil && !errors.Is(err, errMissing) {
		return err
	}
	s.failed = err != nil || slices.ContainsFunc(items, func(i item) bool { return !check(i) })
	return nil
}

func (s *shell) copyOut(w io.Writer, i item) error {
	if i.Dir {
		return pathError(i.String(), errIsDir)
	}
	return s.files.Copy(s.ctx, w, i.Path)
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
		text, err := input.Decompress(i.Path, raw)
		if err == nil {
			_, err = io.Copy(s.out, text)
			err = errors.Join(err, text.Close())
		}
		if err != nil {
			return pathError(i.String(), err)
		}
		return nil
	})
}

// localPath reads an operand that must be the caller's own.
func localPath(asked string) (string, error) {
	p, err := localPlace(asked)
	if err == nil && p.Kind != location.Local {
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
	target, err := localPath(operands[last])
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
		return writeWhole(name, func(w io.Writer) error { return s.copyOut(w, top) })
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
	target, err := localPath(operands[last])
	if err != nil {
		return err
	}
	var files []item
	for _, top := range s.gather(operands[:last]) {
		items := []item{top}
		if top.Dir {
			items, err = s.children(top)
			s.report(err)
		}
		files = append(files, slices.DeleteFunc(items, func(i item) bool { return i.Dir || i.Size == 0 && s.flags["skip-empty-file"] })...)
	}
	if s.failed {
		return nil
	}
	return writeWhole(target, func(w io.Writer) (err error) {
		for i := 0; i < len(files) && err == nil; i++ {
			if err = s.copyOut(w, files[i]); err == nil && s.flags["nl"] {
				_, err = io.WriteString(w, "\n")
			}
		}
		return err
	})
}

// writeWhole makes a local file appear whole or not at all. A device or a link,
// such as /dev/stdout, is written in place.
func writeWhole(name string, write func(io.Writer) error) error {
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
