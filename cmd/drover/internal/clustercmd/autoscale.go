package clustercmd

import (
	"context"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/drover/cmd/drover/internal/app"
	"example.com/drover/coordinator/autoscale"
	"example.com/drover/infra/settings"
)

const aboutAutoscale = `Keep as many workers as the backlog calls for.

By default they are processes on this machine, which share its cores and memory
unless DROVER_SLOTS and DROVER_MEMORY are set, and which end with this command.
With --command, that runs at each change instead, with {n} replaced by the count.`

type scaling struct {
	*app.App
	governor  autoscale.Governor
	command   string
	storeless bool
}

// Autoscale returns "drover autoscale".
func Autoscale(a *app.App) *cobra.Command {
	o := &scaling{App: a}
	cmd := &cobra.Command{
		Use: "autoscale --max N", Short: "Keep as many workers as the backlog calls for", Long: aboutAutoscale, Args: cobra.NoArgs,
		Example: "  drover autoscale --min 0 --max 8\n  drover autoscale --max 8 --storeless --command 'docker compose up -d --no-recreate --scale worker={n} worker'",
		RunE:    func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context()) },
	}
	flags := cmd.Flags()
	flags.IntVar(&o.governor.Min, "min", 0, "the fewest workers")
	flags.IntVar(&o.governor.Max, "max", 0, "the most workers")
	flags.DurationVar(&o.governor.Hold, "hold", time.Minute, "how long demand must stay low before the fleet shrinks")
	flags.StringVar(&o.command, "command", "", "a shell command that sets the number of workers to {n}")
	flags.BoolVar(&o.storeless, "storeless", false, "the command scales only the workers on hosts with no store")
	return cmd
}

func (o *scaling) check(s *settings.Settings) error {
	switch g := o.governor; {
	case g.Max < 1:
		return app.Usage("autoscale needs --max, the most workers to run")
	case g.Min < 0 || g.Min > g.Max:
		return app.Usage("--min must be from 0 to --max")
	case s.URL == "":
		return app.Usage("autoscale needs DROVER_URL or --url, the coordinator's address")
	case o.command == "" && o.storeless:
		return app.Usage("--storeless goes with --command; local workers are told from the others without it")
	case o.command == "" && (s.NATSURL == "" || s.Stores == ""):
		return app.Usage("local workers need DROVER_NATS_URL and DROVER_STORES; or give --command")
	}
	return nil
}

func (o *scaling) run(ctx context.Context) error {
	s, err := o.Settings()
	if err != nil {
		return err
	}
	if err := o.check(s); err != nil {
		return err
	}
	server, err := o.Client()
	if err != nil {
		return err
	}
	scaler := autoscale.Scaler{Cluster: server.Cluster, Governor: o.governor, Log: s.Logger()}
	if o.command != "" {
		scaler.Fleet = &autoscale.Command{Line: o.command, Output: o.Stderr}
		if o.storeless {
			scaler.Pool.Has = autoscale.Storeless
		}
		if o.given("slots") {
			scaler.Pool.Slots = s.Slots
		}
		return scaler.Run(ctx)
	}

	self, err := os.Executable()
	if err != nil {
		return err
	}
	slots, memory := s.Slots, s.Memory
	if !o.given("slots") {
		slots = max(slots/o.governor.Max, 1)
	}
	if !o.given("memory") {
		memory = settings.DefaultMemory(slots, o.governor.Max)
	}
	fleet := &autoscale.Local{
		Args:   []string{self, "worker", "--slots", strconv.Itoa(slots), "--memory", strconv.FormatInt(int64(memory), 10)},
		Env:    o.workerEnv(),
		Output: o.Stderr, Grace: s.DrainTimeout + 10*time.Second,
	}
	defer fleet.Close()
	scaler.Fleet, scaler.Pool = fleet, autoscale.Pool{Has: fleet.Has, Slots: slots}
	return scaler.Run(ctx)
}

func (o *scaling) given(flag string) bool {
	return o.Flags.Changed(flag) || os.Getenv(settings.Variable(flag)) != ""
}

// workerEnv passes on the settings, but for the tokens, which workers do not
// need. Flags become variables, because anyone can read a process's arguments.
func (o *scaling) workerEnv() []string {
	env := os.Environ()
	o.Flags.VisitAll(func(f *pflag.Flag) {
		if f.Changed {
			env = append(env, settings.Variable(f.Name)+"="+f.Value.String())
		}
	})
	return slices.DeleteFunc(env, func(pair string) bool {
		return strings.HasPrefix(pair, "DROVER_TOKEN=") || strings.HasPrefix(pair, "DROVER_READ_TOKEN=")
	})
}
