// Package each runs a command once for each input file, or group of files.
package each

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"example.com/drover/functions/internal/grouping"
	"example.com/drover/functions/internal/pipe"
	"example.com/drover/functions/mr"
	"example.com/drover/functions/mr/proc"
)

// Function is the built-in each.
var Function = &mr.Function{
	Name:    "each",
	Summary: "Run a command for each file, or group of files",
	Ships:   true,
	Options: []mr.Option{
		{Name: "command", Type: mr.String, Code: true, Required: true, Help: "shell command that reads the files {in}, or else standard input, and writes the file {out}, or prints its result"},
		{Name: "ext", Type: mr.String, Required: true, Selects: true, Help: "extension of the output files, such as txt"},
		{Name: "match", Type: mr.List, Selects: true, Help: "take only files with these extensions, and count the rest as skipped"},
		grouping.Group,
		grouping.Manifest,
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
	if err := grouping.Apply(s.Options, documents); err != nil {
		return nil, err
	}
	run := func(t *mr.Task) error { return run(t, documents.ByFolder || documents.Manifest != "") }
	return &mr.Plan{Stages: []mr.Stage{{Name: "each", Read: &mr.Read{Documents: documents}, Run: run}}}, nil
}

func dotted(ext string) string { return "." + strings.TrimPrefix(ext, ".") }

// A rejection is the fault of one file. Any other error is the worker's.
type rejection struct{ error }

func run(t *mr.Task, grouped bool) error {
	if err := pipe.MendScripts(t, pipe.Commands(t.Options.String("command"))...); err != nil {
		return err
	}
	var fault error
	err := t.Documents(func(d *mr.Document) error {
		if fault != nil {
			return fault
		}
		err := convert(t, d, grouped)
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

func convert(t *mr.Task, d *mr.Document, grouped bool) error {
	dir, err := t.TempDir()
	if err == nil {
		dir, err = os.MkdirTemp(dir, "each-")
	}
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }() // the worker removes what is left
	template := t.Options.String("command")
	command, out, err := commandFor(t, d, dir, grouped)
	if err != nil {
		return err
	}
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
	if errors.Is(err, syscall.E2BIG) && grouped {
		return rejection{fmt.Errorf("its %d files and its fields are too much for a command line; in place of {in}, read the list in $%s", len(d.Files), listVariable)}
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
	switch info, err := os.Stat(out); {
	case errors.Is(err, fs.ErrNotExist):
		return silent("did not write {out}", stderr)
	case err == nil && !info.Mode().IsRegular():
		return silent("made {out} something other than a file", stderr)
	}
	return copyFrom(d, out)
}

// commandFor puts a document's files in a folder, and returns its command and the path of {out}.
func commandFor(t *mr.Task, d *mr.Document, dir string, grouped bool) (*pipe.Command, string, error) {
	template := t.Options.String("command")
	listed := grouped && strings.Contains(template, listVariable)
	piped := !strings.Contains(template, "{in}") && !listed
	files, err := prepare(dir, d, piped)
	if err == nil {
		err = files.shorten(t.Dir)
	}
	if err != nil {
		return nil, "", err
	}
	env := []string{"DROVER_INPUT_FILE=" + d.Files[0].Path, "DROVER_DOCUMENT=" + d.Name, inVariable + "=" + files.in[0], outVariable + "=" + files.out}
	for _, name := range slices.Sorted(maps.Keys(d.Fields)) {
		env = append(env, "DROVER_FIELD_"+strings.ToUpper(name)+"="+strings.ReplaceAll(d.Fields[name], "\x00", ""))
	}
	words := `"$` + inVariable + `"`
	for i := 1; i < len(files.in) && strings.Contains(template, "{in}"); i++ {
		variable := fmt.Sprint(inVariable, i+1)
		env, words = append(env, variable+"="+files.in[i]), words+` "$`+variable+`"`
	}
	if piped {
		template = "exec < {in}; " + template
	} else if list := filepath.Join(dir, "list"); grouped {
		env, err = append(env, listVariable+"="+list), files.writeList(list)
	}
	command := pipe.Shell(t, "command", expand(template, words, strings.Join(files.plainIn, " "), files.plainOut))
	command.Env = append(command.Env, env...)
	return command, files.out, err
}

func silent(what, stderr string) error {
	if stderr != "" {
		what += ": " + stderr
	}
	return rejection{errors.New("the command " + what)}
}

type counter struct {
	io.Writer
	bytes int
}

func (c *counter) Write(p []byte) (int, error) {
	c.bytes += len(p)
	return c.Writer.Write(p)
}
