package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/drover/cmd/drover/internal/app"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/spec"
	"example.com/drover/functions/mr"
	"example.com/drover/infra/engine"
)

// A launcher is "drover run" or, without stay, "drover submit".
type launcher struct {
	*app.App
	stay bool
}

func runCommand(a *app.App, stay bool, args []string) *cobra.Command {
	l := launcher{a, stay}
	name, short := "run", "Run a job, show its progress and wait for it"
	if !stay {
		name, short = "submit", "Start a job on a server and print its id"
	}
	cmd := &cobra.Command{
		Use: name + " FUNCTION|./DIR [options] INPUT... -o OUTPUT", Short: short,
		Example: fmt.Sprintf("  drover %[1]s wordcount books/ -o dfs:///counts\n  drover %[1]s ./myfunction s3://logs/2026 -o dfs:///report\n  drover %[1]s -f job.yaml", name),
		// A Go function's flags are known only once it is built.
		DisableFlagParsing: true, Args: cobra.ArbitraryArgs, RunE: l.runOther,
	}
	var shown jobFlags
	shown.declare(cmd.Flags(), nil)
	if !slices.Contains(args, name) { // the functions' flags would take most of a millisecond
		return cmd
	}
	l.listDeployed(cmd)
	for _, fn := range engine.Functions {
		cmd.AddCommand(l.functionCommand(fn.Name, fn))
	}
	return cmd
}

func (l launcher) functionCommand(name string, fn *mr.Function) *cobra.Command {
	var flags jobFlags
	cmd := &cobra.Command{
		Use: fn.Name + " [options] INPUT... -o OUTPUT", Short: fn.Summary, Hidden: fn.Hidden,
		RunE: func(cmd *cobra.Command, inputs []string) error {
			switch {
			case len(inputs) == 0 && fn.Inputs == nil:
				return usage(cmd, errors.New("no INPUT"))
			case flags.spec.Output == "" && !fn.Outputless:
				return usage(cmd, errors.New("no output: add -o OUTPUT, or -o - to print the result"))
			}
			flags.spec.Function, flags.spec.Input = name, inputs
			return l.launch(cmd, &flags)
		},
	}
	if flags.declare(cmd.Flags(), fn); fn.Outputless {
		cmd.Use = fn.Name + " [options] INPUT..."
		for _, name := range []string{"output", "overwrite", "update", "compress"} {
			cmd.Flags().Lookup(name).Hidden = true
		}
	} else if fn.Inputs != nil && fn.Adds != "" {
		cmd.Use = fn.Name + " [options] -o OUTPUT"
	}
	return cmd
}

// runOther runs a spec file, a deployed function or a Go package.
func (l launcher) runOther(cmd *cobra.Command, args []string) error {
	parse := func(flags *jobFlags) (*pflag.FlagSet, error) {
		set := pflag.NewFlagSet("", pflag.ContinueOnError)
		set.SetOutput(io.Discard)
		set.SetInterspersed(false)
		flags.declare(set, nil)
		set.AddFlagSet(l.Flags)
		return set, set.Parse(args)
	}
	var flags jobFlags
	set, err := parse(&flags)
	switch {
	case errors.Is(err, pflag.ErrHelp):
		return cmd.Help()
	case err != nil:
		return usage(cmd, err)
	case flags.file != "" && set.NArg() == 0:
		if flags.spec, err = readSpec(flags.file); err != nil {
			return err
		}
		_, _ = parse(&flags) // again, so that flags win over the file
		return l.launch(cmd, &flags)
	case flags.file != "":
		return usage(cmd, errors.New("with -f, the function and input come from the spec"))
	case set.NArg() == 0:
		return usage(cmd, errors.New("name a function, or a spec with -f"))
	}
	sub, err := l.otherCommand(cmd, set.Arg(0), args)
	if err != nil {
		return err
	}
	sub.SetContext(cmd.Context())
	sub.InitDefaultHelpFlag()
	cmd.AddCommand(sub)
	if err := sub.ParseFlags(args); err != nil {
		return usage(sub, err)
	}
	if sub.Flags().Changed("help") {
		return sub.Help()
	}
	return sub.RunE(sub, sub.Flags().Args()[1:])
}

// otherCommand returns the subcommand for a deployed function or a Go package.
func (l launcher) otherCommand(cmd *cobra.Command, name string, args []string) (*cobra.Command, error) {
	var unknown error
	if !spec.IsPackage(name) {
		sub, err := l.deployedCommand(cmd.Context(), name, args)
		if unknown = err; api.KindOf(err) != api.NotFound {
			return sub, err
		}
	}
	if err := cmp.Or(checkPackage(name), unknown); err != nil {
		return nil, usage(cmd, err)
	}
	program, err := l.Program(cmd.Context(), name)
	if err != nil {
		return nil, err
	}
	program.Function.Ships = true
	sub := l.functionCommand(name, &program.Function)
	sub.Use = name + " [options] INPUT... -o OUTPUT"
	return sub, nil
}

// readAll reads a file, or standard input for "-", up to a little more than a spec may hold.
func readAll(name string) ([]byte, error) {
	file := os.Stdin
	if name != "-" {
		var err error
		if file, err = os.Open(name); err != nil {
			return nil, app.Usage("%w", err)
		}
		defer func() { _ = file.Close() }()
	}
	data, err := io.ReadAll(io.LimitReader(file, spec.MaxBytes+1))
	if err != nil {
		return nil, app.Usage("%s: %w", name, err)
	}
	return data, nil
}

func readSpec(name string) (api.Spec, error) {
	data, err := readAll(name)
	if err != nil {
		return api.Spec{}, err
	}
	s, err := spec.Parse(engine.Functions, data)
	if err != nil {
		return s, app.Usage("%s: %w", name, err)
	}
	return s, nil
}

func (l launcher) launch(cmd *cobra.Command, flags *jobFlags) error {
	s, err := flags.finish()
	if err != nil {
		return usage(cmd, err)
	}
	if !l.stay {
		return l.submit(cmd, s, flags.json)
	}
	prints := func(step api.Step) bool { return step.Output == app.Stdout }
	if flags.json && (prints(s.Step) || slices.ContainsFunc(s.Steps, prints)) {
		return usage(cmd, errors.New("--json and -o - both want standard output"))
	}
	display := newDisplay(l.App, flags.json)
	return display.end(l.Run(cmd.Context(), s, display.update))
}

func (l launcher) submit(cmd *cobra.Command, s api.Spec, asJSON bool) error {
	if c, err := l.Client(); err != nil {
		return err
	} else if c == nil {
		return app.Usage("submit needs a server: set DROVER_URL (drover serve starts one), or use run")
	}
	job, err := l.Submit(cmd.Context(), s, false)
	if err != nil {
		return err
	}
	if asJSON {
		return l.JSON(job)
	}
	_, err = fmt.Fprintln(l.Stdout, job.ID)
	return err
}
