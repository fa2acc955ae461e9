package hadoopcmd

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/drover/cmd/drover/internal/app"
	"example.com/drover/coordinator/api"
	"example.com/drover/infra/taskfs"
)

// Arguments returns drover's arguments for a command line, which may have
// reached it through a link that is named as one of Hadoop's programs.
func Arguments(line []string) []string {
	if name := filepath.Base(line[0]); slices.Contains(taskfs.Programs, name) {
		return append([]string{name}, line[1:]...)
	}
	return line[1:]
}

// Commands returns "drover hadoop", "drover hdfs" and "drover mapred".
func Commands(a *app.App) []*cobra.Command {
	return []*cobra.Command{
		command(a, "hadoop fs|jar|version ...", "Hadoop's command line, for Streaming jobs and file scripts"),
		command(a, "hdfs dfs ...", "The same as hadoop fs"),
		command(a, "mapred streaming ...", "The same as hadoop jar, with no jar"),
	}
}

func command(a *app.App, use, short string) *cobra.Command {
	cmd := &cobra.Command{
		Use:                use,
		Short:              short,
		DisableFlagParsing: true, // Hadoop's flags have one dash
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && isSetting(a, args[0]) {
				a.Flags.SetInterspersed(false)
				if err := a.Flags.Parse(args); err != nil {
					return app.Usage("%v", err)
				}
				args = a.Flags.Args()
			}
			h := session{in: os.Stdin, out: a.Stdout, errs: a.Stderr, dfs: a.Files, run: a.Run, tellWaits: a.TellWaits}
			h.bucket, _ = a.Buckets() // dfs reports wrong settings
			h.cluster = func(ctx context.Context) (api.Cluster, error) {
				jobs, err := a.Jobs()
				if err != nil {
					return api.Cluster{}, err
				}
				return jobs.Cluster(ctx)
			}
			if code := h.main(cmd.Context(), cmd.Name(), args); code != 0 {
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
