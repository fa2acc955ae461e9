package cli

import (
	"fmt"
	"net"

	"github.com/spf13/cobra"

	"example.com/drover/blocks/object"
	"example.com/drover/cmd/drover/internal/app"
	"example.com/drover/coordinator/dashboard"
	"example.com/drover/infra/engine"
	"example.com/drover/infra/settings"
)

// serverCommand returns a command that needs some settings, named by their flags.
func serverCommand(a *app.App, name, short string, needs []string, run func(*cobra.Command, *settings.Settings) error) *cobra.Command {
	return &cobra.Command{
		Use: name, Short: short, Long: short + ".\n\nFor its settings, see: drover help settings", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := a.Settings()
			if err != nil {
				return err
			}
			given := map[string]string{"nats-url": s.NATSURL, "stores": s.Stores, "token": s.Token}
			for _, flag := range needs {
				if given[flag] == "" {
					return app.Usage("%s needs %s or --%s; on one machine, drover serve needs no settings", name, settings.Variable(flag), flag)
				}
			}
			cmd.SetContext(object.WithPatience(cmd.Context(), object.Patience{})) // each piece of a server's work has its own
			return run(cmd, s)
		},
	}
}

func serveCommand(a *app.App) *cobra.Command {
	return serverCommand(a, "serve", "Run the whole service on this machine", nil, func(cmd *cobra.Command, s *settings.Settings) (err error) {
		signIn := "" // a token that the operator chose is never printed
		if s.Token == "" {
			if s.Token, err = engine.MakeToken(s); err != nil {
				return err
			}
			signIn = s.Token
		}
		return engine.Serve(cmd.Context(), s, true, func(addr net.Addr) {
			url := serverURL(s, addr)
			link := url + "/"
			if signIn != "" {
				link = dashboard.Link(url, signIn)
			}
			_, _ = fmt.Fprintf(a.Stdout, "export DROVER_URL=%s\n# dashboard: %s\n", url, link)
		})
	})
}

func coordinatorCommand(a *app.App) *cobra.Command {
	needs := []string{"nats-url", "stores", "token"}
	return serverCommand(a, "coordinator", "Run a cluster's coordinator, or a standby", needs, func(cmd *cobra.Command, s *settings.Settings) error {
		return engine.Serve(cmd.Context(), s, false, func(addr net.Addr) { s.Logger().Info("listening", "url", serverURL(s, addr)) })
	})
}

func workerCommand(a *app.App) *cobra.Command {
	needs := []string{"nats-url", "stores"}
	return serverCommand(a, "worker", "Run a cluster's worker; SIGTERM drains it", needs, func(cmd *cobra.Command, s *settings.Settings) error {
		n, conn, err := engine.Join(s, s.Logger())
		if err != nil {
			return err
		}
		defer conn.Close()
		return n.Work(cmd.Context(), conn, s.DrainTimeout, s.ExitIdle)
	})
}

func serverURL(s *settings.Settings, addr net.Addr) string {
	tcp := *addr.(*net.TCPAddr)
	if tcp.IP.IsUnspecified() {
		tcp.IP = net.IPv4(127, 0, 0, 1)
	}
	if s.TLSCert != "" {
		return "https://" + tcp.String()
	}
	return "http://" + tcp.String()
}
