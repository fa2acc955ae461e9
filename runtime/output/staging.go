package output

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"syscall"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"example.com/drover/blocks/files"
	"example.com/drover/blocks/object"
	"example.com/drover/functions/mr/driver"
	"example.com/drover/runtime/task"
)

// A Staging writes one attempt's files, one at a time: Create, Write, and then
// Keep or Drop. It is for one goroutine.
type Staging struct {
	// Part says what the next part is.
	driver.Part

	ctx    context.Context
	at     files.Location
	place  place
	stager stager
	list   stagedList

	file       staged
	buffer     *bufio.Writer
	compressor io.WriteCloser // over buffer, if the file is a compressed part
}

// NewStaging returns a staging, which the caller must close.
func NewStaging(ctx context.Context, a *files.Access, out task.Output) (*Staging, error) {
	p, at, err := findPlace(ctx, a, out)
	if err != nil {
		return nil, err
	}
	return newStaging(ctx, p, at, out), nil
}

func newStaging(ctx context.Context, p place, at files.Location, out task.Output) *Staging {
	return &Staging{ctx: ctx, at: at, place: p, stager: p.stager(ctx), list: stagedList{Version: formatVersion, Output: out}}
}

// Create begins a file. Replace says that it may take the place of another.
func (s *Staging) Create(name string, replace bool) error {
	if out := &s.list.Output; out.File {
		if name = path.Base(out.Location); len(s.list.Files) > 0 {
			return files.Refusef("%v is one file, and cannot hold several parts", s.Current())
		}
	}
	s.file, s.compressor = staged{Name: name, Replace: replace, Spare: s.Spare}, nil
	w, err := s.stager.create(name)
	if err != nil {
		return s.explain(err)
	}
	if s.buffer == nil {
		s.buffer = bufio.NewWriterSize(nil, 32<<10)
	}
	s.buffer.Reset(counter{w, &s.file.Size})
	return nil
}

// CreatePart begins the part of one task of a stage.
func (s *Staging) CreatePart(index, tasks int) (err error) {
	out := s.list.Output
	// All of a stage's parts have the same width, so that names sort as numbers do.
	name := fmt.Sprintf("%s%0*d%s", out.PartPrefix, max(5, len(strconv.Itoa(tasks-1))), index+s.Run, out.PartSuffix)
	switch {
	case s.Mark:
		return s.Create(files.MarkName(s.Run, out.Job), true)
	case out.File && tasks > 1:
		return files.Refusef("%s is one file, which %d tasks cannot write", out.Location, tasks)
	case s.Folder == "":
	case !out.Partitioned || !inPartition(s.Folder+"/"+name):
		return files.Refusef("%q is not a partition of %v", s.Folder, s.at)
	default:
		name = s.Folder + "/" + name
	}
	switch out.Compression {
	case "":
		return s.Create(name, out.Overwrite)
	case "gzip":
		if err = s.Create(name+".gz", out.Overwrite); err == nil {
			s.compressor = gzip.NewWriter(s.buffer)
		}
	case "zstd":
		if err = s.Create(name+".zst", out.Overwrite); err == nil {
			s.compressor, err = zstd.NewWriter(s.buffer, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true), zstd.WithAllLitEntropyCompression(true))
		}
	default:
		err = files.Refusef("unknown compression %q: use gzip or zstd", out.Compression)
	}
	return err
}

func (s *Staging) Write(p []byte) (n int, err error) {
	if s.compressor != nil {
		n, err = s.compressor.Write(p)
	} else {
		n, err = s.buffer.Write(p)
	}
	return n, s.explain(err)
}

// Keep finishes the current file.
func (s *Staging) Keep() (err error) {
	if s.compressor != nil {
		err = s.compressor.Close()
	}
	if err == nil {
		err = s.buffer.Flush()
	}
	if err == nil {
		err = s.stager.keep(&s.file)
	}
	if err == nil {
		s.list.Files = append(s.list.Files, s.file)
	}
	return s.explain(err)
}

// Size returns the bytes of the files so far.
func (s *Staging) Size() (bytes int64) {
	for _, f := range s.list.Files {
		bytes += f.Size
	}
	if s.buffer != nil && (bytes == 0 || s.list.Files[len(s.list.Files)-1].Name != s.file.Name) {
		bytes += s.file.Size
	}
	return bytes
}

// Current returns where the current file will be published.
func (s *Staging) Current() files.Location { return s.at.Join(s.file.Name) }

// Drop forgets the current file.
func (s *Staging) Drop() { s.stager.drop() }

// Finish returns the content of Report.Staged.
func (s *Staging) Finish() ([]byte, error) {
	if err := s.stager.flush(s.list.Files); err != nil || len(s.list.Files) == 0 {
		return nil, s.explain(err)
	}
	return s.list.encode(), nil
}

// Close frees the staging. Unless its files are wanted it discards them; what
// it cannot is left for the job's end.
func (s *Staging) Close(wanted bool) {
	s.stager.drop()
	s.stager.close()
	if !wanted {
		ctx, cancel := cleanupContext(s.ctx)
		defer cancel()
		_ = s.place.discard(ctx, s.list.Files)
	}
}

// cleanupContext allows a little time to clean up after ctx has ended.
func cleanupContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
}

func (s *Staging) explain(err error) error { return explain(s.Current(), err) }

func explain(at files.Location, err error) error {
	switch {
	case err == nil, errors.As(err, new(sendError)):
		return err
	case object.IsFull(err):
		errno, _ := errors.AsType[syscall.Errno](err) // without the name of a staged file
		return fmt.Errorf("cannot write %v: %w", at, cmp.Or(errno, syscall.ENOSPC))
	}
	return fmt.Errorf("cannot write %v: %w", at, files.NoEOF(err))
}

type counter struct {
	io.Writer
	total *int64
}

func (c counter) Write(p []byte) (int, error) {
	n, err := c.Writer.Write(p)
	*c.total += int64(n)
	return n, err
}
