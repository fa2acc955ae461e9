// Package clustercmd has the commands that show and scale a cluster.
package clustercmd

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"example.com/drover/cmd/drover/internal/app"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/autoscale"
)

// Cluster returns "drover cluster".
func Cluster(a *app.App) *cobra.Command {
	cmd := &cobra.Command{Use: "cluster", Short: "Show the stores, the workers, the queue and what fills the disk", Args: cobra.NoArgs}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		jobs, err := a.Jobs()
		if err != nil {
			return err
		}
		counted := glance(cmd.Context(), a)
		disk := func() *api.Disk {
			if counted != nil {
				return counted
			}
			return account(cmd.Context(), a)
		}
		c, err := jobs.Cluster(cmd.Context())
		if err != nil {
			return err
		}
		if *asJSON {
			return a.JSON(struct {
				api.Cluster
				Disk *api.Disk `json:"disk,omitempty"`
			}{c, disk()})
		}
		if server, _ := a.Client(); server == nil {
			a.Say("DROVER_URL is not set, so this is the data folder, which has no workers or queue of its own")
		}
		if err := show(a.Stdout, c); err != nil {
			return err
		}
		return showDisk(a.Stdout, disk())
	}
	return cmd
}

const damagedShown = 10

func show(out io.Writer, c api.Cluster) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	row := func(cells ...string) {
		for i, cell := range cells {
			cells[i] = app.Printable(cmp.Or(cell, "-"))
		}
		_, _ = fmt.Fprintln(w, strings.Join(cells, "\t")) // Flush reports it
	}
	row("STORE", "HOST", "RACK", "STATE", "HOLDS", "FREE")
	for _, s := range c.Stores {
		free := ""
		if s.Free > 0 || s.Full {
			free = api.Size(s.Free).String()
		}
		row(s.Name, s.Host, s.Rack, s.State(), api.Size(s.Bytes).String(), free)
	}
	row()
	for _, s := range c.Stores {
		if s.Problem != "" {
			row(fmt.Sprintf("store %s: %s", s.Name, s.Problem))
		} else if s.Full {
			row(fmt.Sprintf("store %s is full; %s", s.Name, app.MakeRoom))
		}
	}
	if c.Damage.Files > 0 {
		row(fmt.Sprintf("%v; drover fs fsck names them all", c.Damage))
		for _, f := range c.Damage.Named[:min(len(c.Damage.Named), damagedShown)] {
			row("  " + f.String())
		}
		row()
	}
	if len(c.Workers)+len(c.Lost) > 0 {
		row("WORKER", "HOST", "PLATFORM", "STATE", "TASKS", "MEMORY")
		slices.SortFunc(c.Workers, func(a, b api.Worker) int { return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.ID, b.ID)) })
		for _, k := range slices.Concat(c.Workers, c.Lost) {
			row(k.ID, k.Host, k.Platform, k.State, fmt.Sprintf("%d/%d", k.Running, k.Slots), api.Size(k.Memory).String())
		}
		row()
		for _, k := range c.Workers {
			if k.Reason != "" {
				row(fmt.Sprintf("%s is %s: %s", k.ID, k.State, k.Reason))
			}
		}
	}
	row(queueLine(c))
	for _, u := range c.Upkeep {
		row(u.String())
	}
	if c.Queue.Trouble != "" {
		row("trouble with the queue: " + c.Queue.Trouble)
	}
	return w.Flush()
}

func queueLine(c api.Cluster) string {
	d := autoscale.Want(c, autoscale.Pool{})
	line := fmt.Sprintf("%s; %s waiting, %d running", english.Plural(d.Jobs, "active job", ""), english.Plural(d.Waiting, "task", ""), d.Running)
	if d.Running > 0 {
		line += fmt.Sprintf(", about %s each", time.Duration(d.TaskSeconds*float64(time.Second)).Round(time.Millisecond))
	}
	return fmt.Sprintf("%s; %s, %d wanted", line, english.Plural(d.Live, "worker", ""), d.Wanted)
}
