package hadoopcmd

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"regexp"
	"strings"
	"time"

	"example.com/drover/blocks/files"

	"example.com/drover/blocks/namespace"
	"example.com/drover/blocks/tree"
)

func (s *shell) touch(operands []string) (err error) {
	var at time.Time
	if s.flags["t"] {
		if at, err = time.ParseInLocation("20060102:150405", s.values["t"], time.Local); err != nil {
			return usageError(fmt.Sprintf("%q is not a time of the form yyyyMMdd:HHmmss", s.values["t"]))
		}
	}
	touch := func(path string) error {
		if s.flags["a"] && !s.flags["m"] { // there are no access times
			return nil
		}
		return s.client.Commit(s.ctx, namespace.Touch(path, at))
	}
	for _, operand := range operands {
		items, err := s.expand(operand)
		if errors.Is(err, errMissing) && !strings.ContainsAny(operand, "*?[{") {
			err = s.eachNew([]string{operand}, func(p address, _ tree.Entry, _ bool) error {
				if s.flags["c"] {
					return nil
				}
				if err := s.create(p.Path); err != nil {
					return err
				}
				return touch(p.Path)
			})
		}
		s.report(err)
		s.report(s.visit(items, func(i item) error { return touch(i.At.Path) }))
	}
	return nil
}

func (s *shell) removeEmpty(operands []string) error {
	return s.each(operands, func(i item) error {
		if !i.Folder {
			return pathError(i.String(), errNotDir)
		}
		switch err := s.client.Commit(s.ctx, namespace.RemoveEmpty(i.At.Path)); {
		case !errors.Is(err, fs.ErrExist):
			return err
		case s.flags["-ignore-fail-on-non-empty"]:
			return nil
		}
		return pathError(i.String(), errors.New("Directory is not empty")) //nolint:staticcheck // Hadoop's words
	})
}

// The first operands of -chmod, -chown and -chgrp.
const (
	modePattern  = `\+?[01]?[0-7]{3}|[ugoa]*[-+=][rwxXt]*(,[ugoa]*[-+=][rwxXt]*)*`
	groupPattern = `[-_./@ \w]+`
	ownerPattern = groupPattern + `:?|(` + groupPattern + `)?:` + groupPattern
)

// permit returns a command that checks its operands, and has nothing to change.
func permit(what, pattern string) func(*shell, []string) error {
	return func(s *shell, operands []string) error {
		if !regexp.MustCompile(`^(` + pattern + `)$`).MatchString(operands[0]) {
			return usageError(fmt.Sprintf("'%s' does not match the expected pattern for %s", operands[0], what))
		}
		if s.gather(operands[1:]); !s.failed {
			_, _ = fmt.Fprintf(s.errs, "%s: warning: Drover keeps no owners or permissions, so nothing has changed\n", s.name)
		}
		return nil
	}
}

func (s *shell) appendTo(operands []string) error {
	last := len(operands) - 1
	target, err := s.dfsAddress(operands[last])
	if err != nil {
		return err
	}
	if e, _, err := s.stat(target.Path); err != nil {
		return err
	} else if e.IsDir() {
		return pathError(target.asked, errIsDir)
	}
	s.source = s.localAddress
	items := s.gather(operands[:last])
	if s.failed {
		return nil
	}
	// An append that meets another starts again, and a pipe can be read only once.
	held, err := os.CreateTemp("", "drover-append-")
	if err != nil {
		return err
	}
	defer func() { _ = held.Close() }()
	if err := os.Remove(held.Name()); err != nil {
		return err
	}
	for _, i := range items {
		if err := s.copyIn(held, i); err != nil {
			return err
		}
	}
	return s.client.Append(s.ctx, target.Path, func(w io.Writer) error {
		_, err := io.Copy(w, io.NewSectionReader(held, 0, math.MaxInt64))
		return err
	})
}

// copyIn writes a local file, or standard input, to w.
func (s *shell) copyIn(w io.Writer, i item) error {
	if i.isStdin() {
		return files.Pour(s.ctx, w, s.in)
	} else if i.Folder {
		return pathError(i.String(), errIsDir)
	}
	r, err := s.view.Source(i.File, "").Open(s.ctx)
	if err != nil {
		return err
	}
	return errors.Join(files.Pour(s.ctx, w, r), r.Close())
}
