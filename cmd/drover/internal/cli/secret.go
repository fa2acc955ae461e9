package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"example.com/drover/cmd/drover/internal/app"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/spec"
)

const aboutSecrets = `Keep passwords and keys for jobs.

--secret NAME gives a job's commands and Go functions the variable NAME, with _
for - and . in it. No spec, status, log, reject, counter or error shows the value.`

type secretCommands struct {
	*app.App
	json  bool
	users []string
}

func secretCommand(a *app.App) *cobra.Command {
	s := &secretCommands{App: a}
	cmd := &cobra.Command{Use: "secret", Short: "Keep passwords and keys for jobs", Long: aboutSecrets}
	cmd.PersistentFlags().BoolVar(&s.json, "json", false, "print JSON")
	set := &cobra.Command{
		Use: "set NAME", Short: "Set a secret from standard input, less one line end", RunE: s.with(s.set),
		Example: "  drover secret set API_KEY\n  drover secret set DEPLOY_KEY --for analysts < key.pem",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("give the name alone: the value comes from standard input")
			}
			return spec.CheckSecretName("", args[0])
		},
	}
	set.Flags().StringSliceVar(&s.users, "for", nil, "the other `tokens` whose jobs may have it (default: as before)")
	cmd.AddCommand(set,
		&cobra.Command{Use: "ls", Short: "List secrets, without their values", Args: cobra.NoArgs, RunE: s.with(s.list)},
		&cobra.Command{Use: "rm NAME...", Short: "Remove secrets", Args: cobra.MinimumNArgs(1), RunE: s.with(s.remove)},
	)
	return cmd
}

// with gives a command the server's vault or, without one, the data folder's.
func (s *secretCommands) with(run func(context.Context, api.Vault, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if c, err := s.Client(); err != nil {
			return err
		} else if c != nil {
			return run(cmd.Context(), c, args)
		}
		n, err := s.Node()
		if err != nil {
			return err
		}
		return run(cmd.Context(), n.Secrets, args)
	}
}

func (s *secretCommands) set(ctx context.Context, vault api.Vault, args []string) error {
	value, err := s.read(ctx, args[0])
	if err != nil {
		return err
	} else if len(value) > api.MaxSecret {
		return app.Usage("the value is larger than %s", api.Size(api.MaxSecret))
	}
	set, err := vault.SetSecret(ctx, args[0], value, s.users)
	if err != nil || !s.json {
		return err
	}
	return s.JSON(set)
}

// read returns the value on standard input, which a terminal does not echo.
func (s *secretCommands) read(ctx context.Context, name string) (string, error) {
	read := func() ([]byte, error) { return io.ReadAll(io.LimitReader(os.Stdin, 2*api.MaxSecret)) }
	if fd := int(os.Stdin.Fd()); term.IsTerminal(fd) {
		state, err := term.GetState(fd)
		if err != nil {
			return "", err
		}
		defer s.Say("")
		defer func() { _ = term.Restore(fd, state) }() // after Ctrl-C
		_, _ = fmt.Fprintf(s.Stderr, "Value of %s: ", name)
		read = func() ([]byte, error) { return term.ReadPassword(fd) }
	}
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return api.Chomp(string(data)), err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func (s *secretCommands) list(ctx context.Context, vault api.Vault, _ []string) error {
	secrets, err := vault.Secrets(ctx)
	if err != nil {
		return err
	} else if s.json {
		return s.JSON(secrets)
	}
	rows := []string{"NAME\tSET\tOWNER\tFOR"}
	for _, one := range secrets {
		rows = append(rows, fmt.Sprintf("%s\t%s\t%s\t%s", one.Name, one.Set.Local().Format(time.DateTime), one.Owner, app.Printable(strings.Join(one.For, ","))))
	}
	return table(s.Stdout, rows)
}

func (s *secretCommands) remove(ctx context.Context, vault api.Vault, names []string) (err error) {
	removed := []api.Secret{}
	for _, name := range names {
		if gone, failure := vault.RemoveSecret(ctx, name); failure == nil {
			removed = append(removed, gone)
		} else {
			err = errors.Join(err, failure)
		}
	}
	if s.json {
		err = errors.Join(err, s.JSON(removed))
	}
	return err
}
