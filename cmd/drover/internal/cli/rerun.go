package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/spec"
	"example.com/drover/functions/mr"
	"example.com/drover/infra/engine"
)

// submitted returns a job's spec as its user would write it.
func (j *jobCommands) submitted(ctx context.Context, id string) (api.Spec, error) {
	past, err := j.Historian()
	if err != nil {
		return api.Spec{}, err
	}
	s, err := past.Spec(ctx, id)
	return spec.Unbuilt(s), err
}

func (j *jobCommands) spec(ctx context.Context, _ api.Service, id string) error {
	s, err := j.submitted(ctx, id)
	if s.Transfer, s.Folder = nil, ""; err != nil {
		return err
	} else if j.json {
		return j.JSON(s)
	}
	return printYAML(j.Stdout, s)
}

// printYAML goes by way of JSON, whose names and order the fields have.
func printYAML(w io.Writer, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	d := json.NewDecoder(bytes.NewReader(data))
	d.UseNumber()
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	return errors.Join(encoder.Encode(nextNode(d)), encoder.Close())
}

// nextNode reads one value of JSON that is known to be valid.
func nextNode(d *json.Decoder) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode}
	switch token, _ := d.Token(); token := token.(type) {
	case json.Delim:
		if node.Kind = yaml.MappingNode; token == '[' {
			node.Kind = yaml.SequenceNode
		}
		for d.More() {
			node.Content = append(node.Content, nextNode(d))
		}
		_, _ = d.Token()
	case json.Number:
		node.Value = token.String()
	case string:
		node.SetString(token)
	default:
		_ = node.Encode(token) // true, false or null
	}
	return node
}

func (j *jobCommands) rerunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "rerun [ID] [flags] [INPUT...]", Short: "Run the same job again, and wait for it",
		Long: "Run the same job again, and wait for it. It takes the flags of its function too, and flags win.\n" +
			"Local files are read as they are now, and a Go package is built again.",
		Example: "  drover job rerun --overwrite\n  drover job rerun 20270103-020000-1234abcde --param year=2027 -o report.xlsx",
		// Which flags there are depends on the job.
		DisableFlagParsing: true, RunE: j.rerun,
	}
	var shown jobFlags
	shown.declareRerun(cmd.Flags(), nil)
	return cmd
}

// declareRerun is declare, with no flag for a spec file.
func (j *jobFlags) declareRerun(flags *pflag.FlagSet, fn *mr.Function) {
	if fn == nil {
		fn = &mr.Function{}
	}
	j.declare(flags, fn)
}

func (j *jobCommands) rerun(cmd *cobra.Command, args []string) error {
	ctx := cmd.Context()
	parse := func(flags *jobFlags, fn *mr.Function, lenient bool) (*pflag.FlagSet, error) {
		set := pflag.NewFlagSet("", pflag.ContinueOnError)
		set.SetOutput(io.Discard)
		set.ParseErrorsAllowlist.UnknownFlags = lenient
		flags.declareRerun(set, fn)
		set.AddFlagSet(j.Flags)
		return set, set.Parse(args)
	}
	first, err := parse(new(jobFlags), nil, true)
	if errors.Is(err, pflag.ErrHelp) {
		return cmd.Help()
	} else if err != nil {
		return usage(cmd, err)
	}
	id, err := j.pick(ctx, first.Args())
	if err != nil {
		return err
	}
	earlier, err := j.submitted(ctx, id)
	if err != nil {
		return err
	}
	fn, err := j.functionOf(ctx, id, earlier)
	if err != nil {
		return err
	}

	flags := jobFlags{spec: earlier}
	flags.spec.Env = nil
	set, err := parse(&flags, fn, false)
	if err != nil {
		return usage(cmd, err)
	} else if set.Arg(0) != first.Arg(0) {
		return usage(cmd, errors.New("put the job's ID before its function's flags"))
	} else if set.NArg() > 1 {
		flags.spec.Input = set.Args()[1:]
	}
	s, err := flags.finish()
	if err != nil {
		return usage(cmd, err)
	}
	s.Step = spec.Overlay(fn, earlier.Step, s.Step)
	if s, err = j.Again(ctx, id, earlier, s); err != nil {
		return err
	}
	j.Quiet = s.Function == "sql"
	return launcher{j.App, true}.launch(cmd, &jobFlags{spec: s, json: flags.json})
}

// functionOf returns the function of a job of one step, or nil for a pipeline.
func (j *jobCommands) functionOf(ctx context.Context, id string, s api.Spec) (*mr.Function, error) {
	if len(s.Steps) > 0 {
		return nil, nil
	} else if s.Code != nil || engine.Functions.Find(s.Function) != nil {
		return spec.Function(engine.Functions, s.Step, "")
	} else if !spec.IsPackage(s.Function) {
		fn, err := j.Deployed(ctx, s.Function)
		return &fn.Function, err
	}
	if err := j.CheckPackage(id, s, s.Function); err != nil {
		return nil, err
	}
	program, err := j.Program(ctx, s.Function)
	if err != nil {
		return nil, err
	}
	return &program.Function, nil
}
