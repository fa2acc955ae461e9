// Package each runs a command once for each input file.
package each

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"example.com/drover/functions/internal/pipe"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/proc"
)

// Function is the built-in each.
var Function = &mr.Function{
	Name:    "each",
	Summary: "Run a command for each file",
	Ships:   true,
	Options: []mr.Option{
		{Name: "command", Type: mr.String, Required: true, Help: "shell command that reads the file {in}, or else standard input, and writes the file {out}, or prints its result"},
		{Name: "ext", Type: mr.String, Required: true, Selects: true, Help: "extension of the output files, such as txt"},
		{Name: "match", Type: mr.List, Selects: true, Help: "take only files with these extensions, and count the rest as skipped"},
	},
	Plan: plan,
}

func plan(s mr.Setup) (*mr.Plan, error) {
	if strings.TrimSpace(s.Options.String("command")) == "" {
		return nil, errors.New("--command is empty")
	}
	documents := &mr.Documents{Ext: dotted(s.Options.String("ext"))}
	if documents.Ext == "." || plain(documents.Ext) != documents.Ext || strings.Contains(documents.Ext, "/") {
		return nil, fmt.Errorf("--ext %q is not an extension such as txt or tar.gz", s.Options.String("ext"))
	}
	for _, ext := range s.Options.List("match") {
		documents.Match = append(documents.Match, dotted(strings.ToLower(ext)))
	}
	return &mr.Plan{Stages: []mr.Stage{{Name: "each", Read: &mr.Read{Documents: documents}, Run: run}}}, nil
}

func dotted(ext string) string { return "." + strings.TrimPrefix(ext, ".") }

// A rejection is the fault of one file. Any other error is the worker's.
type rejection struct{ error }

func run(t *mr.Task) error {
	if err := pipe.MendScripts(t, pipe.Commands(t.Options.String("command"))...); err != nil {
		return err
	}
	var fault error
	err := t.Documents(func(d *mr.Document) error {
		if fault != nil {
			return fault
		}
		err := convert(t, d)
		if !errors.As(err, new(rejection)) {
			fault = err
		}
		return err
	})
	if err != nil {
		return err
	}
	return fault
}

func convert(t *mr.Task, d *mr.Document) error {
	source, err := d.Local(0)
	if err != nil {
		return rejection{err} // the worker knows if a store was at fault
	}
	dir, err := t.TempDir()
	if err == nil {
		dir, err = os.MkdirTemp(dir, "each-")
	}
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }() // the worker removes what is left
	files, err := prepare(dir, source, path.Base(d.Files[0].Name), path.Base(d.Name))
	if err != nil {
		return err
	}
	if err := files.shorten(t.Dir); err != nil {
		return err
	}

	template := t.Options.String("command")
	if !strings.Contains(template, "{in}") {
		template = "exec < {in}; " + template
	}
	command := pipe.Shell(t, "command", expand(template, files.plainIn, files.plainOut))
	command.Env = append(command.Env, "DROVER_INPUT_FILE="+d.Files[0].Path, inVariable+"="+files.in, outVariable+"="+files.out)
	printed := &counter{Writer: d}
	stdout := io.Writer(printed)
	writes := strings.Contains(template, "{out}")
	if writes {
		stdout, command.Chatty = t.Log(), true
	}
	stderr, err := command.Run(t, stdout)
	if errors.As(err, new(*proc.ExitError)) {
		return rejection{err}
	}
	if err != nil {
		return err
	}
	if !writes {
		if printed.bytes == 0 {
			return silent("printed nothing", stderr)
		}
		return nil
	}
	switch info, err := os.Stat(files.out); {
	case errors.Is(err, fs.ErrNotExist):
		return silent("did not write {out}", stderr)
	case err == nil && !info.Mode().IsRegular():
		return silent("made {out} something other than a file", stderr)
	}
	return copyFrom(d, files.out)
}

func silent(what, stderr string) error {
	if stderr != "" {
		what += ": " + stderr
	}
	return rejection{errors.New("the command " + what)}
}

// paths names the files of one run. All but in are safe in any shell text.
type paths struct{ in, out, plainIn, plainOut string }

// prepare copies the input, since a command may change or remove it and source
// may be the user's original.
func prepare(dir, source, inName, outName string) (paths, error) {
	p := paths{
		in:      filepath.Join(dir, "in", inName),
		plainIn: filepath.Join(dir, "alias", plain(inName)),
		out:     filepath.Join(dir, "out", plain(outName)),
	}
	p.plainOut = p.out
	for _, name := range []string{p.in, p.plainIn, p.out} {
		if err := os.Mkdir(filepath.Dir(name), 0o700); err != nil {
			return p, err
		}
	}
	file, err := os.Create(p.in)
	if err != nil {
		return p, err
	}
	return p, errors.Join(copyFrom(file, source), file.Close(), os.Link(p.in, p.plainIn))
}

// shorten makes the plain paths relative to the command's folder if the
// worker's own folder has an awkward name, as "Application Support" is.
func (p *paths) shorten(from string) (err error) {
	for _, name := range []*string{&p.plainIn, &p.plainOut} {
		if err == nil && plain(*name) != *name {
			*name, err = filepath.Rel(from, *name)
		}
	}
	return err
}

func copyFrom(w io.Writer, name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	_, err = io.Copy(w, file)
	return errors.Join(err, file.Close())
}

type counter struct {
	io.Writer
	bytes int
}

func (c *counter) Write(p []byte) (int, error) {
	c.bytes += len(p)
	return c.Writer.Write(p)
}
