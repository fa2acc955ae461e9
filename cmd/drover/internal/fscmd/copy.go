package fscmd

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"strings"

	"example.com/drover/blocks"
	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/files"
	"example.com/drover/blocks/namespace"
)

func (s *session) put(args []string) error {
	args, last := args[:len(args)-1], args[len(args)-1]
	if _, err := fullPath(last); err != nil {
		return err
	}
	for _, arg := range args {
		if _, err := fullPath(arg); err == nil {
			return files.Refusef("%s is in the block store already: use `drover fs cp`", arg)
		}
	}
	d, err := s.destination(files.Parse, last, len(args))
	switch {
	case err != nil:
		return err
	case slices.Contains(args, "-") && d.into:
		return files.Refusef("standard input needs a file's name, and %v is a folder", d)
	case args[0] == "-":
		return s.upload("Put", dfs.Stream(s.stdin(), d.Path), d, args)
	}
	pairs, err := s.pairs(files.Parse, args, d)
	if err != nil {
		return err
	}
	return s.copy("Put", args, pairs, d)
}

func (s *session) get(args []string) error {
	if s.merge {
		return s.getMerged(args)
	}
	if len(args) == 1 {
		args = append(args, ".")
	}
	args, last := args[:len(args)-1], args[len(args)-1]
	for _, arg := range args {
		if l, err := files.Parse(arg); err == nil && l.Kind == files.Local {
			return files.Refusef("%s is not in the block store or a bucket: write dfs:///PATH or s3://BUCKET/KEY", arg)
		}
	}
	if last == "-" {
		return s.cat(args)
	}
	if l, err := files.Parse(last); err == nil && l.Kind != files.Local {
		return files.Refusef("%s is not a local path; the last argument says where the files go", last)
	}
	pairs, d, err := s.route(files.Parse, args, last)
	if err != nil {
		return err
	}
	return s.copy("Got", args, pairs, d)
}

func (s *session) cp(args []string) error {
	short := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "/") })
	for _, arg := range args {
		switch l, err := anywhere(arg); {
		case err != nil:
			return err
		case arg == "-":
			return files.Refusef("cp copies files: use `drover fs put -` or `drover fs cat`")
		case l.Kind != files.DFS && short >= 0:
			return files.Refusef("beside %s, %s could be local or in the block store: write file://%[2]s or dfs://%[2]s", arg, args[short])
		}
	}
	args, last := args[:len(args)-1], args[len(args)-1]
	pairs, d, err := s.route(anywhere, args, last)
	if err != nil {
		return err
	}
	if d.Kind == files.DFS && !slices.ContainsFunc(pairs, func(p pair) bool { return p.From.At.Kind != files.DFS }) {
		return s.rename(pairs, d, namespace.Copy)
	}
	return s.copy("Copied", args, pairs, d)
}

// route returns where the sources of get, cp or mv go.
func (s *session) route(parse parser, sources []string, last string) (all []pair, d destination, err error) {
	if d, err = s.destination(parse, last, len(sources)); err == nil {
		all, err = s.pairs(parse, sources, d)
	}
	return all, d, cmp.Or(err, distinct(all))
}

// copy moves the bytes of files.
func (s *session) copy(verb string, args []string, all []pair, d destination) error {
	pairs := make([]files.Pair, len(all))
	for i, p := range all {
		pairs[i] = p.Pair
	}
	if d.Kind == files.DFS {
		return s.upload(verb, s.view.Sources(s.ctx, pairs...), d, args)
	}
	o, finish := s.meter("Copying")
	result, err := s.view.CopyAll(s.ctx, pairs, o)
	if finish(); err != nil {
		return err
	}
	return s.summarize(verb, result)
}

// upload stores sources in dfs://. It carries on from an interrupted one with the same arguments.
func (s *session) upload(verb string, sources files.Sources, d destination, args []string) error {
	settings, _ := s.app.Settings() // the client has read them
	resume := []string{settings.URL, d.Path}
	for _, arg := range args {
		l, _ := files.Parse(arg) // it has been read before
		resume = append(resume, l.String())
	}
	// The heap is mostly a few block buffers, which the default would let garbage double.
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(4*max(s.client.Stores().Config().BlockSize, blocks.DefaultBlockSize) + 128<<20))
	o, finish := s.meter("Uploading")
	result, err := s.client.Upload(s.ctx, sources, dfs.Options{Overwrite: o.Overwrite, Planned: o.Planned, Progress: o.Progress, Resume: strings.Join(resume, "\x00")})
	finish()
	if err != nil && result.Resumable {
		return fmt.Errorf("%w; the same command carries on from here", err)
	} else if err != nil {
		return err
	}
	defer s.tidy()
	return s.summarize(verb, result)
}

// stdin returns standard input as a reader that an interrupt does not have to wait for.
func (s *session) stdin() io.Reader {
	r, w := io.Pipe()
	context.AfterFunc(s.ctx, func() { _ = w.CloseWithError(context.Cause(s.ctx)) })
	go func() {
		_, err := io.Copy(w, s.in)
		_ = w.CloseWithError(err)
	}()
	return r
}
