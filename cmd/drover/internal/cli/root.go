// Package cli is the drover command.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/drover/cmd/drover/internal/app"
	"example.com/drover/cmd/drover/internal/clustercmd"
	"example.com/drover/cmd/drover/internal/fscmd"
	"example.com/drover/cmd/drover/internal/hadoopcmd"
	"example.com/drover/cmd/drover/internal/ingestcmd"
	"example.com/drover/cmd/drover/internal/newcmd"
	"example.com/drover/cmd/drover/internal/tablecmd"
	"example.com/drover/coordinator/api"
	"example.com/drover/infra/settings"
)

const about = `Drover runs MapReduce jobs over local files, its own block store (dfs://) and S3.

With no DROVER_URL, jobs run inside this process. With one, they run on that server.

Exit codes: 0 done; 1 failed, and nothing published; 2 wrong usage, and nothing
started; 3 too many files rejected, and the rest published; 130 interrupted.`

// Main runs the command line and returns the exit code.
func Main(args []string) int {
	defer profile()()
	a, ctx := app.New(), app.Signals()
	root := rootCommand(a, shieldComments(hadoopcmd.Arguments(args)))
	err := execute(a.BearOutages(ctx), root)
	if closeErr := a.Close(ctx); closeErr != nil && err == nil {
		a.Say("drover: cannot tidy the data folder: %v", closeErr)
	}
	if cause := context.Cause(ctx); cause != nil && errors.Is(err, context.Canceled) {
		err = cause
	}
	if err != nil && errors.Is(context.Cause(ctx), app.ErrInterrupted) {
		err = &app.Exit{Code: app.ExitInterrupted, Err: err}
	}
	if err != nil && err.Error() != "" {
		a.Say("drover: %v", err)
	}
	return app.ExitCode(err)
}

func rootCommand(a *app.App, args []string) *cobra.Command {
	root := &cobra.Command{Use: "drover", Long: about, Version: version(), SilenceErrors: true, SilenceUsage: true}
	root.SetArgs(args)
	root.AddCommand(
		runCommand(a, true, args),
		runCommand(a, false, args),
		sqlCommand(a),
		verifyCommand(a),
		jobCommand(a),
		deployCommand(a),
		functionCommand(a),
		cacheCommand(a),
		secretCommand(a),
		tokenCommand(a),
		fscmd.Command(a),
		ingestcmd.Command(a),
		tablecmd.Command(a, func(ctx context.Context, s api.Spec, json bool) error {
			display := newDisplay(a, json)
			return display.end(a.Run(ctx, s, display.update))
		}),
		newcmd.Command(),
		serveCommand(a),
		coordinatorCommand(a),
		workerCommand(a),
		clustercmd.Cluster(a),
		clustercmd.Autoscale(a),
		versionCommand(),
		settingsTopic(a),
	)
	root.AddCommand(hadoopcmd.Commands(a)...)
	// Every command takes every setting. Help lists them once, as a topic.
	a.Flags.VisitAll(func(f *pflag.Flag) { f.Hidden = true })
	root.PersistentFlags().AddFlagSet(a.Flags)
	return root
}

// execute runs a command. An error that comes before the command's own code is one of usage.
func execute(ctx context.Context, root *cobra.Command) error {
	begun := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := cmp.Or(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		begun = err == nil
		return err
	}
	root.InitDefaultCompletionCmd()
	for _, cmd := range append(root.Commands(), root) {
		if cmd.HasSubCommands() && !cmd.Runnable() {
			group(cmd)
		}
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !begun {
		return usage(cmd, err)
	}
	return err
}

func settingsTopic(a *app.App) *cobra.Command {
	var text strings.Builder
	text.WriteString("Each setting is an environment variable and a flag of every command. The flag wins.\n")
	a.Flags.VisitAll(func(f *pflag.Flag) {
		fmt.Fprintf(&text, "\n  %s, --%s\n      %s", settings.Variable(f.Name), f.Name, f.Usage)
		if f.DefValue != "" {
			fmt.Fprintf(&text, " (default: %s)", f.DefValue)
		}
	})
	return &cobra.Command{Use: "settings", Short: "Environment variables, and their flags", Long: text.String()}
}
