package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/drover/cmd/drover/internal/app"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/spec"
	"example.com/drover/functions/mr"
	"example.com/drover/infra/engine"
)

func deployCommand(a *app.App) *cobra.Command {
	cmd := &cobra.Command{
		Use: "deploy job.yaml|./DIR --name NAME [flags]", Short: "Make a spec or a Go package a function that anyone can run by name",
		Long: "Make a spec, with its shipped files, or a Go package the next version of a function, and print its number.\n" +
			"A spec may have params, a trigger and notify. Flags win over it.",
		Example:            "  drover deploy report.yaml --name report\n  drover deploy ./myfunction --name mine --file stopwords.txt",
		DisableFlagParsing: true, // they are laid over the spec
		RunE:               func(cmd *cobra.Command, args []string) error { return deploy(cmd, a, args) },
	}
	new(jobFlags).declareDeploy(cmd.Flags())
	return cmd
}

func (j *jobFlags) declareDeploy(flags *pflag.FlagSet) {
	options := j.spec.Options
	j.declare(flags, &mr.Function{Ships: true})
	j.spec.Options = options
	flags.Lookup("name").Usage = "the function's name (default: the spec's, or that of its file or folder)"
	flags.Lookup("json").Usage = "print the function as JSON"
}

func deploy(cmd *cobra.Command, a *app.App, args []string) error {
	var flags jobFlags
	parse := func() (*pflag.FlagSet, error) {
		set := pflag.NewFlagSet("", pflag.ContinueOnError)
		set.SetOutput(io.Discard)
		flags.declareDeploy(set)
		set.AddFlagSet(a.Flags)
		return set, set.Parse(args)
	}
	set, err := parse()
	if errors.Is(err, pflag.ErrHelp) {
		return cmd.Help()
	} else if err == nil && set.NArg() != 1 {
		err = errors.New("give one spec, or one folder of Go")
	}
	if err != nil {
		return usage(cmd, err)
	}
	d, err := readDefinition(cmd.Context(), a, set.Arg(0))
	if err != nil {
		return err
	}
	flags.spec = d.Spec
	_, _ = parse() // again, so that flags win over the file
	if d.Spec, err = flags.finish(); err != nil {
		return usage(cmd, err)
	}
	file, _ := filepath.Abs(set.Arg(0))
	name := cmp.Or(d.Name, strings.TrimSuffix(filepath.Base(file), filepath.Ext(file)))
	d.Name = ""
	fn, err := a.Deploy(cmd.Context(), name, d)
	if err != nil {
		return err
	}
	for _, note := range fn.Notes {
		a.Say("note: %s", app.Printable(note))
	}
	if c, _ := a.Client(); c == nil && (d.Trigger != nil || d.Notify != nil) {
		a.Say("note: triggers fire and messages are sent only while drover serve runs on this data folder")
	}
	if flags.json {
		return a.JSON(fn)
	} else if fn.SigningKey != "" {
		a.Say("its messages are signed with this key, which is not shown again: %s", fn.SigningKey)
	}
	_, err = fmt.Fprintln(a.Stdout, fn.Version)
	return err
}

func readDefinition(ctx context.Context, a *app.App, name string) (api.Definition, error) {
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		if !spec.IsPackage(name) {
			name = "./" + name
		}
		program, err := a.Program(ctx, name)
		if err != nil {
			return api.Definition{}, err
		}
		return spec.PackageDefinition(name, &program.Function), nil
	}
	data, err := readAll(name)
	if err != nil {
		return api.Definition{}, err
	}
	d, err := spec.ParseDefinition(engine.Functions, data)
	if err != nil {
		return d, app.Usage("%s: %w", name, err)
	}
	return d, nil
}

// deployedCommand returns the subcommand of run for the deployed function that the arguments name.
func (l launcher) deployedCommand(ctx context.Context, name string, args []string) (*cobra.Command, error) {
	// The settings say where to ask, and may come after the name.
	settings := pflag.NewFlagSet("", pflag.ContinueOnError)
	settings.ParseErrorsAllowlist.UnknownFlags = true
	settings.BoolP("help", "h", false, "")
	settings.SetOutput(io.Discard)
	settings.AddFlagSet(l.Flags)
	_ = settings.Parse(args) // the subcommand says what is wrong
	fn, err := l.Deployed(ctx, name)
	if err != nil {
		return nil, err
	}
	var flags jobFlags
	cmd := &cobra.Command{
		Use: name + " [options] [INPUT...] [-o OUTPUT]", Short: deployedSummary(fn),
		RunE: func(cmd *cobra.Command, inputs []string) error {
			flags.spec.Function, flags.spec.Input = name, inputs
			return l.launch(cmd, &flags)
		},
	}
	flags.declare(cmd.Flags(), &fn.Function)
	return cmd, nil
}

func deployedSummary(fn api.Function) string {
	return strings.TrimSpace(fmt.Sprintf("%s (deployed, version %d)", app.Printable(fn.Summary), fn.Version))
}

// listDeployed has the help of run list the deployed functions too, if they can be had at once.
func (l launcher) listDeployed(run *cobra.Command) {
	usual := run.HelpFunc()
	run.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		defer usual(cmd, args)
		s, err := l.Settings()
		if cmd != run || err != nil {
			return
		} else if _, err := os.Stat(s.DataDir); err != nil && s.URL == "" { // help makes no folder
			return
		}
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		var all []api.Function
		if d, err := l.Deployer(); err == nil {
			all, _ = d.Functions(ctx)
		}
		for _, fn := range all {
			if fn.Version > 0 {
				run.AddCommand(&cobra.Command{Use: fn.Name, Short: deployedSummary(fn), Run: func(*cobra.Command, []string) {}})
			}
		}
	})
}
