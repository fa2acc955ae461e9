package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"example.com/drover/cmd/drover/internal/app"
	"example.com/drover/coordinator/api"
)

func (j *jobCommands) removeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "rm ID... | --all", Short: "Forget ended jobs, and free what they keep", Long: `Forget ended jobs, and free at once their scratch data, logs, unpublished output,
uploads and undelivered results. Published output is never touched.`}
	all := cmd.Flags().Bool("all", false, "every job that has ended")
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		if *all == (len(ids) > 0) {
			return app.Usage("name the jobs to remove, or pass --all")
		}
		done, err := j.Remove(cmd.Context(), ids)
		for _, problem := range done.Problems {
			err = errors.Join(err, errors.New(app.Printable(problem)))
		}
		switch {
		case err != nil && len(done.Jobs) == 0 && done.Freed == 0:
			return err
		case j.json:
			return errors.Join(err, j.JSON(done))
		}
		text := fmt.Sprintf("removed %s, and freed %s on the stores", english.Plural(len(done.Jobs), "job", ""), inBytes(done.Freed))
		if done.Running > 0 {
			text += fmt.Sprintf("; left %d running", done.Running)
		}
		j.Say("%s", text)
		return err
	}
	return cmd
}

func cacheCommand(a *app.App) *cobra.Command {
	cmd := &cobra.Command{Use: "cache", Short: "Measure or empty the cache of map results"}
	asJSON := cmd.PersistentFlags().Bool("json", false, "print JSON")
	add := func(name, short string, do func(api.Housekeeper, context.Context) (api.Cache, error), show func(api.Cache) error) {
		cmd.AddCommand(&cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
			keeper, err := a.Housekeeper()
			if err != nil {
				return err
			}
			c, err := do(keeper, cmd.Context())
			if err != nil {
				return err
			} else if *asJSON {
				return a.JSON(c)
			}
			return show(c)
		}})
	}
	add("size", "Show what the cache holds", api.Housekeeper.Cache, func(c api.Cache) error {
		_, err := fmt.Fprintf(a.Stdout, "%s in %s; the limit is %s\n", inBytes(c.Bytes), english.Plural(c.Entries, "result", ""), inBytes(c.Limit))
		return err
	})
	add("clear", "Empty the cache; running jobs are safe", api.Housekeeper.ClearCache, func(c api.Cache) error {
		if c.Bytes > 0 {
			a.Say("freed %s; left %s that running jobs have written", inBytes(c.Freed), inBytes(c.Bytes))
		} else {
			a.Say("freed %s", inBytes(c.Freed))
		}
		return nil
	})
	return cmd
}

func inBytes(n int64) string { return humanize.IBytes(uint64(n)) }
