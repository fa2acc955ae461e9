package hadoopcmd

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"example.com/drover/infra/cli/app"
)

// Name is the command's name, and that of a link that stands for it.
const Name = "hadoop"

// Command returns "drover hadoop".
func Command(a *app.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:                Name + " fs|jar|version ...",
		Short:              "Hadoop's command line, for Streaming jobs and file scripts",
		DisableFlagParsing: true, // Hadoop's flags have one dash
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && isSetting(a, args[0]) {
				a.Flags.SetInterspersed(false)
				if err := a.Flags.Parse(args); err != nil {
					return app.Usage("%v", err)
				}
				args = a.Flags.Args()
			}
			h := session{in: os.Stdin, out: a.Stdout, errs: a.Stderr, dfs: a.Files, run: a.Run}
			if code := h.main(cmd.Context(), args); code != 0 {
				return &app.Exit{Code: code}
			}
			return nil
		},
	}
	cmd.SetHelpFunc(func(cmd *cobra.Command, _ []string) { _, _ = cmd.OutOrStdout().Write([]byte(help())) })
	return cmd
}

func isSetting(a *app.App, arg string) bool {
	name, _, _ := strings.Cut(arg, "=")
	name, isFlag := strings.CutPrefix(name, "--")
	return isFlag && a.Flags.Lookup(name) != nil
}
