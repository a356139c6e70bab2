package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/client"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/service"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/service/core"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/service/instance"
	"github.com/bobbin-cluster/bobbin/internal/frameworks/service/spec"
	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/remote"
	"github.com/bobbin-cluster/bobbin/internal/storage"
	"github.com/bobbin-cluster/bobbin/internal/text"
)

// serviceCall is one use of a service command.
type serviceCall struct {
	service.Control
	cmd    *cobra.Command
	asJSON bool
	wait   time.Duration
	name   string
}

func newService() *cobra.Command {
	c := &serviceCall{}
	cmd := &cobra.Command{
		Use:   "service",
		Short: "Keep long-lived programs running, from a Yarnfile",
		Example: `  bobbin service launch --wait examples/services/web/Yarnfile
  bobbin service flex hello web=5
  bobbin service destroy hello`,
		Args: exactArgs(0),
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.PersistentFlags().BoolVar(&c.asJSON, "json", false, "print JSON")
	cmd.AddCommand(
		c.command("launch FILE", "Define a service and start it", exactArgs(1), c.launch, c.waits, c.renames),
		c.command("start NAME", "Start a stopped service again", exactArgs(1), c.start, c.waits),
		c.command("stop NAME", "Stop a service, and keep its definition", exactArgs(1), c.stop, c.forOthers),
		c.command("destroy NAME", "Stop a service and forget it", exactArgs(1), c.destroy, c.forOthers),
		c.command("flex NAME COMPONENT=N...", "Set how many instances components have; +N and -N add and remove", argsFrom(2, -1), c.flex, c.waits, c.forOthers),
		c.upgradeCommand(),
		c.command("status NAME", "Show a service's instances", exactArgs(1), c.status, c.waits, c.forOthers),
		c.command("list", "List services", exactArgs(0), c.list, c.forOthers),
		c.command("lookup COMPONENT [PORT]", "Print the addresses of a component's ready instances", argsFrom(1, 2), c.lookup, c.within, c.forOthers),
	)
	return cmd
}

// argsFrom is exactArgs for a range, which has no end if most is negative.
func argsFrom(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if most >= 0 && len(args) > most {
			return exactArgs(most)(cmd, args)
		}
		return exactArgs(max(least, len(args)))(cmd, args)
	}
}

func (c *serviceCall) command(use, short string, args cobra.PositionalArgs, act func(context.Context, []string) error, flags ...func(*cobra.Command)) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: args, RunE: func(cmd *cobra.Command, args []string) error {
		dir, err := remote.FindConfDir(confDir(cmd))
		if err != nil {
			return err
		}
		config, err := conf.Load(dir)
		if err != nil {
			return err
		}
		c.cmd, c.Files = cmd, &service.Files{Mounts: storage.NewMounts(config, remote.UserName())}
		defer c.Files.Mounts.Close()
		// In an instance there is the service's own token, which only reads.
		if c.Cluster, err = client.Open(client.Config{ConfDir: dir, AsApp: os.Getenv(instance.ServiceVariable) != ""}); err != nil {
			return err
		}
		defer c.Cluster.Close()
		return act(cmd.Context(), args)
	}}
	for _, add := range flags {
		add(cmd)
	}
	return cmd
}

func (c *serviceCall) waits(cmd *cobra.Command) {
	cmd.Flags().DurationVar(&c.wait, "wait", 0, "wait until the service is stable, and fail if it is not in time")
	cmd.Flag("wait").NoOptDefVal = "10m"
}

func (c *serviceCall) renames(cmd *cobra.Command) {
	cmd.Flags().StringVar(&c.name, "name", "", "name of the service, in place of the file's")
}

func (c *serviceCall) forOthers(cmd *cobra.Command) {
	cmd.Flags().StringVar(&c.User, "user", "", "whose service it is, if not yours; for administrators")
}

func (c *serviceCall) load(ctx context.Context, path string) (spec.Service, error) {
	s, warnings, err := c.Files.Load(ctx, path)
	for _, warning := range warnings {
		fmt.Fprintln(os.Stderr, "bobbin: warning:", text.Line(warning))
	}
	if err == nil && c.name != "" {
		s.Name, err = c.name, spec.CheckName(c.name)
	}
	return s, err
}

func (c *serviceCall) launch(ctx context.Context, args []string) error {
	s, err := c.load(ctx, args[0])
	if err == nil {
		err = c.Launch(ctx, s)
	}
	return c.conclude(ctx, s.Name, err)
}

func (c *serviceCall) start(ctx context.Context, args []string) error {
	return c.conclude(ctx, args[0], c.Start(ctx, args[0]))
}

func (c *serviceCall) stop(ctx context.Context, args []string) error {
	return c.conclude(ctx, args[0], c.Stop(ctx, args[0]))
}

func (c *serviceCall) destroy(ctx context.Context, args []string) error {
	if err := c.Destroy(ctx, args[0]); err != nil {
		return err
	}
	return c.print(map[string]string{"name": args[0]}, args[0]+" is destroyed\n")
}

func (c *serviceCall) flex(ctx context.Context, args []string) error {
	var resizes []service.Resize
	for _, arg := range args[1:] {
		component, number, _ := strings.Cut(arg, "=")
		count, err := strconv.ParseInt(number, 10, 32)
		if err != nil {
			return usageErrorf(c.cmd, "%q: write a component and a number, as in web=3, web=+2 or web=-1", arg)
		}
		resizes = append(resizes, service.Resize{Component: component, Count: int(count), Relative: strings.ContainsAny(number, "+-")})
	}
	return c.conclude(ctx, args[0], c.Flex(ctx, args[0], resizes))
}

func (c *serviceCall) upgradeCommand() *cobra.Command {
	var cancel bool
	cmd := c.command("upgrade {FILE | --cancel NAME}", "Roll out a new version, one instance at a time", exactArgs(1), func(ctx context.Context, args []string) error {
		if cancel {
			return c.conclude(ctx, args[0], c.CancelUpgrade(ctx, args[0]))
		}
		s, err := c.load(ctx, args[0])
		if err == nil {
			err = c.Upgrade(ctx, s)
		}
		return c.conclude(ctx, s.Name, err)
	}, c.waits, c.renames)
	cmd.Flags().BoolVar(&cancel, "cancel", false, "go back to the version before, whether or not the upgrade has finished")
	return cmd
}

// conclude follows a change: it waits if it was asked to, and says how the service stands.
func (c *serviceCall) conclude(ctx context.Context, name string, err error) error {
	if err != nil {
		return err
	}
	return c.show(ctx, name, c.wait > 0)
}

func (c *serviceCall) status(ctx context.Context, args []string) error {
	return c.show(ctx, args[0], true)
}

func (c *serviceCall) show(ctx context.Context, name string, inFull bool) error {
	if c.wait > 0 {
		patience, cancel := context.WithTimeout(ctx, c.wait)
		defer cancel()
		if report, err := c.Await(patience, name); err == nil {
			return c.showOutcome(report)
		} else if patience.Err() == nil {
			return err
		}
	}
	report, err := c.Report(ctx, name)
	switch {
	case err != nil:
		return err
	case c.wait > 0:
		return c.showOutcome(report)
	case inFull:
		return c.print(report, describeService(report))
	default:
		return c.print(report, headline(report))
	}
}

func (c *serviceCall) showOutcome(report service.Report) error {
	err := c.print(report, describeService(report))
	if report.State != core.Stable && report.State != core.Succeeded {
		err = errors.Join(err, fmt.Errorf("%s is %s, not %s", report.Name, report.State, core.Stable))
	}
	return err
}
