package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/bobbin-cluster/bobbin/internal/hadoop/conf"
	"github.com/bobbin-cluster/bobbin/internal/manager/queueconf"
	"github.com/bobbin-cluster/bobbin/internal/resource"
	"github.com/bobbin-cluster/bobbin/internal/scheduler"
	"github.com/bobbin-cluster/bobbin/internal/sim/replay"
	"github.com/bobbin-cluster/bobbin/internal/sim/report"
	"github.com/bobbin-cluster/bobbin/internal/sim/workload"
	"github.com/bobbin-cluster/bobbin/internal/text"
)

const maxCandidates = 12

// simulation is the simulate command's flags.
type simulation struct {
	workload.Options
	dirs, policies []string
	page           string
	json, all      bool
}

// candidate is a configuration to compare.
type candidate struct {
	name   string
	config scheduler.Config
}

func newSimulate() *cobra.Command {
	var s simulation
	cmd := &cobra.Command{
		Use:   "simulate WORKLOAD",
		Short: "Try configurations on a workload, without a cluster",
		Long: `Run the real scheduler over a workload on a virtual clock, once for each
configuration, and compare waits, run times, utilisation, locality and preemptions.

WORKLOAD is a YAML file of nodes and applications, or a trace in the JSON of
Hadoop's Scheduler Load Simulator (SLS). The smallest is:

  nodes: {count: 4, memory: 8g}
  applications:
    - {name: etl, submit: 0s, tasks: [{count: 100, duration: 1m}]}

With both --conf and --scheduler, each folder is run under each policy.`,
		Example: "  bobbin simulate day.yaml --conf /etc/hadoop/conf --conf proposed --html day.html",
		Args:    exactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := s.check(cmd, args[0]); err != nil {
				return usageErrorf(cmd, "%w", err)
			}
			return s.run(cmd, args[0])
		},
	}
	f := cmd.Flags()
	f.StringArrayVar(&s.dirs, confFlag, nil, "`folder` of Hadoop configuration files; repeat it to compare (default Hadoop's defaults)")
	f.StringSliceVar(&s.policies, "scheduler", nil, "`policy`: fifo, capacity or fair; repeat it to compare (default that of --conf)")
	f.IntVar(&s.Nodes, "nodes", 0, "number of nodes, in place of the workload's")
	f.IntVar(&s.Racks, "racks", 0, "number of racks to spread the nodes over")
	f.Var((*megabytes)(&s.NodeMemoryMB), "node-memory", "memory that each node offers")
	f.Lookup("node-memory").DefValue = "0" // which the help leaves out
	f.Int64Var(&s.NodeVCores, "node-vcores", 0, "vcores that each node offers")
	f.StringVar(&s.NodesFile, "nodes-file", "", "`file` of racks and nodes in SLS's format, in place of the workload's")
	f.StringVar(&s.page, "html", "", "write a page with charts to this `file`")
	f.BoolVar(&s.json, "json", false, "print every figure as JSON")
	f.BoolVar(&s.all, "all", false, "list every application, queue and reason, however many")
	return cmd
}

func (s *simulation) check(cmd *cobra.Command, path string) error {
	for name, n := range map[string]int64{"nodes": int64(s.Nodes), "racks": int64(s.Racks), "node-vcores": s.NodeVCores} {
		if cmd.Flags().Changed(name) && (n < 1 || n > workload.MaxNodes) {
			return fmt.Errorf("--%s must be from 1 to %d", name, workload.MaxNodes)
		}
	}
	for _, policy := range s.policies {
		if !slices.Contains([]string{"fifo", "capacity", "fair"}, policy) {
			return fmt.Errorf("there is no scheduler named %q: use fifo, capacity or fair", policy)
		}
	}
	if slices.Contains(s.dirs, "") {
		return errors.New("--conf is empty: name a folder")
	}
	if n := max(len(s.dirs), 1) * max(len(s.policies), 1); n > maxCandidates {
		return fmt.Errorf("that makes %d configurations: compare at most %d at a time", n, maxCandidates)
	}
	page, _ := os.Stat(s.page)
	for _, input := range []string{path, s.NodesFile} {
		if info, err := os.Stat(input); err == nil && os.SameFile(info, page) {
			return fmt.Errorf("--html would overwrite %s: name another file", input)
		}
	}
	return nil
}

func (s *simulation) run(cmd *cobra.Command, path string) error {
	warned := map[string]bool{}
	warn := func(warning string) {
		if !warned[warning] {
			warned[warning] = true
			fmt.Fprintln(cmd.ErrOrStderr(), "bobbin: warning:", text.Line(warning))
		}
	}
	candidates, err := s.candidates(warn)
	if err != nil {
		return err
	}
	for _, c := range candidates {
		for i := resource.VCores + 1; i < c.config.Types.Len(); i++ {
			s.Resources = append(s.Resources, c.config.Types.At(i).Name)
		}
	}
	w, err := workload.Load(path, s.Options)
	if err != nil {
		return err
	}
	for _, warning := range w.Warnings {
		warn(warning)
	}

	results, errs := make([]*replay.Result, len(candidates)), make([]error, len(candidates))
	var running sync.WaitGroup
	for i, c := range candidates {
		running.Go(func() {
			if results[i], errs[i] = replay.Run(w, c.config); errs[i] == nil {
				results[i].Name = c.name
			}
		})
	}
	running.Wait()
	if err := errors.Join(errs...); err != nil {
		return err
	}
	return s.print(cmd, report.New(filepath.Base(path), w, results))
}

func (s *simulation) print(cmd *cobra.Command, r *report.Report) (err error) {
	if r.Everything = s.all; s.json {
		err = writeJSON(cmd.OutOrStdout(), r)
	} else {
		err = r.WriteText(cmd.OutOrStdout())
	}
	if err != nil || s.page == "" {
		return err
	}
	if err := os.WriteFile(s.page, r.HTML(), 0o666); err != nil {
		return fmt.Errorf("cannot write the page: %w", err)
	}
	return nil
}

// candidates loads each folder under each policy, as the manager would.
func (s *simulation) candidates(warn func(string)) ([]candidate, error) {
	orDefault := func(list []string) []string {
		if len(list) == 0 {
			return []string{""}
		}
		return list
	}
	var candidates []candidate
	for _, dir := range orDefault(s.dirs) {
		for _, policy := range orDefault(s.policies) {
			config, err := loadScheduler(dir, policy, warn)
			if err != nil {
				return nil, err
			}
			var name []string
			if dir != "" {
				name = append(name, s.shortName(dir))
			}
			if dir == "" || policy != "" {
				name = append(name, strings.ToLower(config.Policy.String()))
			}
			candidates = append(candidates, candidate{strings.Join(name, ":"), config})
		}
	}
	return candidates, nil
}

// shortName returns a folder's last name, unless another folder has the same.
func (s *simulation) shortName(dir string) string {
	if slices.ContainsFunc(s.dirs, func(other string) bool { return other != dir && filepath.Base(other) == filepath.Base(dir) }) {
		return dir
	}
	return filepath.Base(dir)
}

func loadScheduler(dir, policy string, warn func(string)) (_ scheduler.Config, err error) {
	site := conf.New()
	if dir != "" {
		if site, err = conf.Load(dir); err != nil {
			return scheduler.Config{}, err
		}
	}
	if policy != "" {
		site.Set("yarn.resourcemanager.scheduler.class", policy+"Scheduler")
	}
	config, _, warnings, err := queueconf.Load(site)
	for _, w := range slices.Concat(site.Warnings(), warnings) {
		warn(w.String())
	}
	return config, err
}
