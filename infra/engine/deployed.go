package engine

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"example.com/drover/coordinator/api"
	"example.com/drover/coordinator/deploy"
	"example.com/drover/coordinator/spec"
	"example.com/drover/coordinator/tokens"
	"example.com/drover/infra/internal/queue"
	"example.com/drover/infra/settings"
)

// ownFlags lists the flags of "drover run" that no function's option can take the place of.
func ownFlags() []string {
	names := []string{"output", "json", "help"}
	settings.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
	return names
}

func (n *Node) catalogConfig() deploy.Config {
	return deploy.Config{Access: n.Access, Builtins: Functions, Flags: ownFlags, AllowSecrets: n.Secrets.Allow, NewID: NewJobID, Now: time.Now}
}

// functionRunner returns the deployed functions of a server, and their runner.
func (n *Node) functionRunner(keyring *tokens.Keyring) *deploy.Runner {
	return &deploy.Runner{Catalog: deploy.NewCatalog(n.catalogConfig()), Caller: keyring.Caller, Secrets: n.Secrets.Values, After: time.After, Log: n.Log}
}

// shareCommits has a standby tell the leader's runner of its commits until ctx ends, since it takes uploads too.
func (n *Node) shareCommits(ctx context.Context, conn *queue.Conn, runner *deploy.Runner) (err error) {
	if runner.Elsewhere, err = conn.Commits(ctx); err != nil {
		return err
	}
	go func() {
		for next := n.Access.Namespace.Committed(); ; {
			select {
			case <-next:
				if next = n.Access.Namespace.Committed(); !n.leading.Load() {
					conn.TellCommit()
				}
			case <-ctx.Done():
				return
			}
		}
	}()
	return nil
}

// Expander returns one for a new job of the data folder.
func (e *Embedded) Expander() *spec.Expander { return e.Catalog().Expander(NewJobID()) }

// Catalog returns the deployed functions of the data folder.
func (e *Embedded) Catalog() *deploy.Catalog {
	cfg := e.node.catalogConfig()
	cfg.Local = true
	cfg.Jobs = func(ctx context.Context, function string, _ time.Time, limit int) ([]api.Job, error) {
		list, err := e.Find(ctx, api.Filter{}, api.Page{Limit: 1000})
		jobs := slices.DeleteFunc(list.Items, func(j api.Job) bool { return j.Function != function })
		return jobs[:min(len(jobs), limit)], err
	}
	return deploy.NewCatalog(cfg)
}
