package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"example.com/drover/blocks/dfs"
	"example.com/drover/blocks/files"
	"example.com/drover/cmd/drover/internal/app"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/spec"
	"example.com/drover/functions/verify"
)

const aboutVerify = `Read every file of a per-file result, and compare it with _manifest.jsonl.

It prints each file that is missing, changed, unreadable or unlisted, and then
exits with 1. Running the job again with --update makes such outputs anew.`

// A verifier is one run of "drover verify".
type verifier struct {
	*app.App
	spec          api.Spec
	folder        string
	inputs, match []string
	json          bool

	mendable, unsound bool             // an update would make some output; some input is not what it was
	findings          []verify.Finding // for --json
	suspects          bytes.Buffer     // the lines of the outputs that --update must read
}

func verifyCommand(a *app.App) *cobra.Command {
	v := &verifier{App: a, findings: []verify.Finding{}}
	cmd := &cobra.Command{
		Use: "verify OUTPUT [--input INPUT]...", Short: "Check a per-file result, and its sources, against its manifest", Long: aboutVerify,
		Example: "  drover verify pdfs --input archive", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			v.folder = args[0]
			return v.run(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&v.inputs, "input", nil, "an `INPUT` of the job, whose files are checked too")
	flags.StringSliceVar(&v.match, "match", nil, "the `extensions` of the inputs that should have an output (default: those in the manifest)")
	flags.IntVar(&v.spec.Priority, "priority", 0, "from -10 to 10; each point doubles the job's share of a cluster")
	flags.Var(&v.spec.SplitSize, "split-size", "input for each task (default: by size and slots)")
	flags.BoolVar(&v.json, "json", false, "print the findings and the job's status as JSON")
	return cmd
}

func (v *verifier) run(ctx context.Context) error {
	settings, err := v.Settings()
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(append(v.inputs, v.folder), func(l string) bool { return !spec.IsLocal(l) }) {
		settings.URL = "" // sending the files would cost more than checking them
	}
	s := v.spec
	s.Function, s.Output, s.AllowEmpty = verify.Function.Name, app.Stdout, true
	s.Options = map[string]any{"folder": v.folder}
	for name, list := range map[string][]string{"input": v.inputs, "match": v.match} {
		if len(list) > 0 {
			s.Options[name] = list
		}
	}

	stdout := v.Stdout
	result, delivery := io.Pipe()
	read := make(chan error, 1)
	go func() {
		err := v.readFindings(result, stdout)
		_ = result.CloseWithError(err)
		read <- err
	}()
	v.Stdout = delivery
	display := newDisplay(v.App, false)
	job, err := v.Run(ctx, s, display.update)
	_ = delivery.Close()
	if v.Stdout, err = stdout, cmp.Or(err, <-read); err != nil || job.State != api.Succeeded {
		return display.end(job, err)
	}
	return v.conclude(ctx, job)
}

// readFindings prints the job's result as it comes.
func (v *verifier) readFindings(result io.Reader, stdout io.Writer) error {
	out := bufio.NewWriter(stdout)
	for lines := json.NewDecoder(result); ; {
		var f verify.Finding
		if err := lines.Decode(&f); errors.Is(err, io.EOF) {
			_ = out.Flush() // a reader that has gone has seen enough
			return nil
		} else if err != nil {
			return err
		}
		if v.note(f); v.json {
			v.findings = append(v.findings, f)
		} else if _, _ = fmt.Fprintf(out, "%-10s  %s", f.Problem, app.Printable(v.nameOf(f))); f.Detail != "" {
			_, _ = fmt.Fprintf(out, "  (%s)\n", app.Printable(f.Detail))
		} else {
			_ = out.WriteByte('\n')
		}
	}
}

// note keeps what decides the advice, and what an update must be told.
func (v *verifier) note(f verify.Finding) {
	switch {
	case f.Problem == verify.Unchecked, f.Problem == verify.Unlisted && f.Output != "":
	case f.Input != "" && f.Problem != verify.Unlisted:
		v.unsound = true
	case f.Problem == verify.Missing, f.Problem == verify.Unlisted:
		v.mendable = true
	default:
		v.mendable, _ = true, json.NewEncoder(&v.suspects).Encode(f)
	}
}

// nameOf names a file from the user's own arguments, as far as those show where it is.
func (v *verifier) nameOf(f verify.Finding) string {
	if f.Output != "" {
		return strings.TrimSuffix(v.folder, "/") + "/" + f.Output
	}
	if in := v.inputs[0]; len(v.inputs) == 1 && !strings.ContainsAny(in, "*?[{") && !strings.HasSuffix("/"+in, "/"+f.Input) {
		return strings.TrimSuffix(in, "/") + "/" + f.Input
	}
	return cmp.Or(f.Location, f.Input)
}

func (v *verifier) conclude(ctx context.Context, job api.Job) error {
	if v.json {
		if err := v.JSON(map[string]any{"findings": v.findings, "job": job}); err != nil {
			return err
		}
	}
	for _, note := range job.Notes {
		v.Say("%s", app.Printable(note))
	}
	count := job.Counters
	checked := english.Plural(int(count[verify.Outputs]), "output", "")
	if len(v.inputs) > 0 {
		checked += " and " + english.Plural(int(count[verify.Sources]), "input", "")
	}
	checked = fmt.Sprintf("checked %s in %s (job %s), reading %s", checked, took(job), job.ID, humanize.IBytes(uint64(count["input_bytes"])))
	var damage []string
	for _, problem := range []string{verify.Missing, verify.Changed, verify.Unreadable, verify.Unlisted} {
		if count[problem] > 0 {
			damage = append(damage, fmt.Sprint(count[problem], " ", problem))
		}
	}
	if v.Say("%s: %s", checked, cmp.Or(strings.Join(damage, ", "), "no damage")); damage == nil {
		return nil
	}
	if v.suspects.Len() > 0 {
		if err := v.noteSuspects(ctx); err != nil {
			v.Say("drover: cannot write %s: %v; so remove the changed outputs before an --update, which may not notice them", files.DamagedName, err)
		}
	}
	if v.unsound {
		v.Say("restore the inputs that were not meant to change before any --update, since their outputs may be the only good copies")
	}
	if v.mendable {
		v.Say("to make the outputs anew, run their job again with --update")
	}
	return &app.Exit{Code: app.ExitFailed}
}

// noteSuspects leaves the list by which --update knows the files that have changed in silence.
func (v *verifier) noteSuspects(ctx context.Context) error {
	folder, err := files.Parse(v.folder)
	if err != nil {
		return err
	}
	at, list := folder.Join(files.DamagedName), v.suspects.Bytes()
	switch at.Kind {
	case files.Local:
		return os.WriteFile(at.Path, list, 0o666)
	case files.DFS:
		client, err := v.Files(ctx)
		if err == nil {
			source := files.SourceOfBytes(list, at.Path)
			_, err = client.Upload(ctx, files.Pushed(files.Listed([]files.Source{source})), dfs.Options{Overwrite: true})
		}
		return err
	}
	open, _ := v.Buckets() // the settings have been read
	bucket, err := open(ctx, at.Bucket)
	if err != nil {
		return err
	}
	return files.S3Error(bucket.Put(ctx, at.Key(), list))
}
