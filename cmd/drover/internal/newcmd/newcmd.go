// Package newcmd is "drover new".
package newcmd

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"example.com/drover/cmd/drover/internal/app"
	"example.com/drover/infra/gofunc"
)

// Command returns "drover new".
func Command() *cobra.Command {
	return &cobra.Command{
		Use:   "new DIR",
		Short: "Start a function in Go",
		Long: `Start a function in Go: a word count with a test, to change as you like.

DIR becomes a Go module with its own copy of the SDK, so go test and editors work
with no network. Run it again on the same DIR to renew that copy and nothing else.`,
		Example: "  drover new myjob\n  drover run ./myjob books/ -o counts",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := filepath.Clean(args[0])
			renewed, err := gofunc.Create(dir)
			if errors.Is(err, gofunc.ErrOccupied) {
				return app.Usage("%w", err)
			}
			if err != nil {
				return err
			}
			if !filepath.IsAbs(dir) && dir != "." && !strings.HasPrefix(dir, "../") {
				dir = "./" + dir
			}
			message := "Wrote %s/function.go and its test. Next:\n  go test -C %[1]s\n  drover run %[1]s INPUT -o OUTPUT\n"
			if renewed {
				message = "Renewed the SDK in %s; your own files are unchanged.\n"
			}
			_, err = fmt.Fprintf(cmd.ErrOrStderr(), message, dir)
			return err
		},
	}
}
