package cli

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"example.com/drover/cmd/drover/internal/app"
	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/tokens"
)

const aboutTokens = `Make a token that reaches only the prefixes named, and print it. It is not shown again.

A PREFIX is dfs:///FOLDER, s3://BUCKET/PREFIX, table://NAME, or table:// for every table.
Without --code, the token runs only SQL, built-ins that run no command, and deployed functions.
With it, its jobs can reach all that a worker can.`

type tokenCommands struct {
	*app.App
	json bool
}

func tokenCommand(a *app.App) *cobra.Command {
	t := &tokenCommands{App: a}
	cmd := &cobra.Command{Use: "token", Short: "Make, list and revoke tokens for teams"}
	cmd.PersistentFlags().BoolVar(&t.json, "json", false, "print JSON")

	var grant api.Grant
	create := &cobra.Command{Use: "create NAME", Short: "Make a token, and print it", Long: aboutTokens, Args: cobra.ExactArgs(1)}
	create.Flags().StringArrayVar(&grant.Read, "read", nil, "a `PREFIX` that it may read; may be repeated")
	create.Flags().StringArrayVar(&grant.Write, "write", nil, "a `PREFIX` that it may read and write; may be repeated")
	create.Flags().BoolVar(&grant.Code, "code", false, "let it run commands and Go functions")
	create.Flags().StringVar(&grant.Expires, "expires", "", "how long it lasts, a `TIME` such as 12h or 90d (default: until revoked)")
	create.Flags().BoolVar(&grant.Replace, "replace", false, "end the token that has this name; the jobs that the new one allows go on")
	create.RunE = t.with(func(cmd *cobra.Command, k api.Keyring, args []string) error {
		grant.Name = args[0]
		made, err := k.CreateToken(cmd.Context(), grant)
		if err != nil {
			return err
		} else if t.json {
			return t.JSON(made)
		}
		_, err = fmt.Fprintln(t.Stdout, made.Token)
		return err
	})
	cmd.AddCommand(create,
		&cobra.Command{Use: "ls", Short: "List the tokens, and what each may do", Args: cobra.NoArgs, RunE: t.with(t.list)},
		&cobra.Command{Use: "revoke NAME", Short: "End a token, and cancel its jobs", Args: cobra.ExactArgs(1), RunE: t.with(t.revoke)})
	return cmd
}

// with gives a command the server's tokens or, without one, those of the data folder, which serve uses.
func (t *tokenCommands) with(run func(*cobra.Command, api.Keyring, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if c, err := t.Client(); err != nil {
			return err
		} else if c != nil {
			return run(cmd, c, args)
		}
		n, err := t.Node()
		if err != nil {
			return err
		}
		return run(cmd, tokens.New(n.Access.Namespace), args)
	}
}

func (t *tokenCommands) list(cmd *cobra.Command, k api.Keyring, _ []string) error {
	list, err := k.Tokens(cmd.Context())
	if err != nil {
		return err
	} else if t.json {
		return t.JSON(list)
	}
	prefixes := func(list []string) string { return cmp.Or(app.Printable(strings.Join(list, " ")), "-") }
	table := tabwriter.NewWriter(t.Stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "NAME\tSTATE\tCODE\tEXPIRES\tREAD\tWRITE")
	for _, token := range list {
		code, expires := "no", "never"
		if token.Code {
			code = "yes"
		}
		if !token.Expires.IsZero() {
			expires = token.Expires.Local().Format(time.DateTime)
		}
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", token.Name, token.State, code, expires, prefixes(token.Read), prefixes(token.Write))
	}
	return table.Flush()
}

func (t *tokenCommands) revoke(cmd *cobra.Command, k api.Keyring, args []string) error {
	revoked, err := k.RevokeToken(cmd.Context(), args[0])
	if err != nil {
		return err
	} else if t.json {
		return t.JSON(revoked)
	}
	t.Say("revoked %s; to see its jobs: drover job ls --owner %[1]s", revoked.Name)
	return nil
}
