package clustercmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"

	"example.com/drover/cmd/drover/internal/app"
	"example.com/drover/coordinator/api"
)

// diskPatience is how long a server may count before the rest is shown without it.
const diskPatience = 10 * time.Second

// glance returns a server's account if that comes at once. The count also brings
// up to date what the server says that each store holds.
func glance(ctx context.Context, a *app.App) *api.Disk {
	server, _ := a.Client()
	if server == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if d, err := server.Disk(ctx); err == nil {
		return &d
	}
	return nil
}

// account returns the account of the disk, or says why there is none.
func account(ctx context.Context, a *app.App) *api.Disk {
	if server, _ := a.Client(); server != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, diskPatience)
		defer cancel()
	}
	keeper, _ := a.Housekeeper() // the cluster has been shown
	d, err := keeper.Disk(ctx)
	switch {
	case err == nil:
		return &d
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		a.Say("the server is still counting the disk; ask again for that")
	default:
		a.Say("cannot account for the disk: %v", err)
	}
	return nil
}

func showDisk(out io.Writer, d *api.Disk) error {
	if d == nil {
		return nil
	}
	rows := []string{"", "DISK\tSIZE\tHOLDS\tFREED BY"}
	for _, p := range d.Parts {
		rows = append(rows, fmt.Sprintf("%s\t%s\t%s\t%s", app.Printable(p.Name), api.Size(p.Bytes), app.Printable(p.Holds), app.Printable(p.FreedBy)))
	}
	total := "total\t" + api.Size(d.Bytes).String()
	if len(d.Skipped) > 0 {
		total += "\twithout " + app.Printable(strings.Join(d.Skipped, ", "))
	} else if time.Since(d.Counted) > time.Minute {
		total += "\tcounted " + humanize.Time(d.Counted)
	}
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(w, strings.Join(append(rows, total), "\n")) // Flush reports it
	return w.Flush()
}
